// Non-maximum suppression, with the picks of kernels/image/suppression.c. A warp deals out the boxes of one class, and
// no thread touches the scratch space of another's boxes. A box is in the running while its standing is above the least
// score.
#include "runtime/cuda/kernels/define.h"
#include "runtime/device/bounding_box.h"

#include <math.h>

#define FOR_MY_BOXES(i) for (size_t i = lane(); (i) < nms->boxes; (i) += warpSize)

FORMULA struct bounding_box box_at(const struct suppression_job *nms, size_t row, size_t index) {
    const float *given = nms->corners + (row / nms->classes * nms->boxes + index) * 4;
    if (!nms->is_centred) return box_of(given);
    float corners[4];
    corners_of_centred(given, corners);
    return box_of(corners);
}

// The first of the boxes that stand highest, or -1 if all are out. Every thread gets it.
FORMULA int64_t find_leader(const struct suppression_job *nms, const float *standings) {
    float best = nms->least_score;
    double place = -1;
    FOR_MY_BOXES(i) {
        if (standings[i] > best) best = standings[i], place = (double)i;
    }
    for (int distance = warpSize / 2; distance; distance /= 2) {
        float other = __shfl_xor_sync(0xffffffffU, best, distance);
        double other_place = __shfl_xor_sync(0xffffffffU, place, distance);
        if (other > best || (other == best && other_place < place)) best = other, place = other_place;
    }
    return (int64_t)place;
}

// A leader whose overlap with a pick was NaN has its score multiplied by 0, and goes back in line if that changes it.
FORMULA bool confirm_leader(float *standings, const bool *has_met_nan, size_t leader) {
    int is_picked = 0;
    if (leader % warpSize == lane()) {
        float score = has_met_nan[leader] ? standings[leader] * 0 : standings[leader];
        is_picked = score == standings[leader];
        standings[leader] = is_picked ? -INFINITY : score;
    }
    for (int distance = warpSize / 2; distance; distance /= 2)
        is_picked |= __shfl_xor_sync(0xffffffffU, is_picked, distance);
    return is_picked;
}

FORMULA void suppress_in_class(const struct device_job *job, size_t row) {
    const struct suppression_job *nms = &job->suppression;
    float *standings = nms->standings + row * nms->boxes;
    bool *has_met_nan = nms->has_met_nan + row * nms->boxes;
    int64_t *picks = nms->picks + row * nms->most;
    FOR_MY_BOXES(i) standings[i] = nms->scores[row * nms->boxes + i], has_met_nan[i] = false;
    size_t count = 0;
    while (count < nms->most) {
        int64_t leader = find_leader(nms, standings);
        if (leader < 0) break;
        if (!confirm_leader(standings, has_met_nan, (size_t)leader)) continue;
        if (lane() == 0) picks[count] = leader;
        count++;
        struct bounding_box picked = box_at(nms, row, (size_t)leader);
        FOR_MY_BOXES(i) {
            if (!(standings[i] > nms->least_score)) continue;
            struct bounding_box box = box_at(nms, row, i);
            float overlap = intersection_over_union(&box, &picked);
            if (overlap > nms->most_overlap) standings[i] = -INFINITY;
            if (isnan(overlap)) has_met_nan[i] = true;
        }
    }
    for (size_t i = count + lane(); i < nms->most; i += warpSize) picks[i] = -1;
}
DEFINE_KERNEL(suppress_by_warp, suppress_in_class, warpSize)
