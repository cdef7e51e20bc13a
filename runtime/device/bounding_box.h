// The geometry of non-maximum suppression, on the CPU and on a device alike.
#pragma once

#include "base/compiler.h"

struct bounding_box {
    float top, left, bottom, right, area;
};

// Any two opposite corners will do.
FORMULA struct bounding_box box_of(const float corners[4]) {
    struct bounding_box box = {MIN(corners[2], corners[0]), MIN(corners[3], corners[1]), MAX(corners[2], corners[0]),
                               MAX(corners[3], corners[1]), 0};
    box.area = (box.bottom - box.top) * (box.right - box.left);
    return box;
}

// Of a box that is given as a centre and two sides.
FORMULA void corners_of_centred(const float box[4], float corners[4]) {
    for (int i = 0; i < 2; i++) corners[i] = box[i] - box[i + 2] / 2, corners[i + 2] = box[i] + box[i + 2] / 2;
}

FORMULA float intersection_over_union(const struct bounding_box *a, const struct bounding_box *b) {
    if (a->area <= 0 || b->area <= 0) return 0;
    float height = MIN(b->bottom, a->bottom) - MAX(b->top, a->top),
          width = MIN(b->right, a->right) - MAX(b->left, a->left);
    float shared = MAX(0, height) * MAX(0, width);
    return shared / (a->area + b->area - shared);
}
