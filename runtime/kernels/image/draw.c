// DrawBoundingBoxes: the outline of each box, one pixel wide, as far as it lies in the image.
#include "runtime/kernels/kernel.h"

#include <inttypes.h>
#include <math.h>

enum { RGBA = 4 };

static const float usual_colours[][RGBA] = {{1, 1, 0, 1},       {0, 0, 1, 1},       {1, 0, 0, 1},    {0, 1, 0, 1},
                                            {0.5F, 0, 0.5F, 1}, {0.5F, 0.5F, 0, 1}, {0.5F, 0, 0, 1}, {0, 0, 0.5F, 1},
                                            {0, 1, 1, 1},       {1, 0, 1, 1}};

// `size` is the height, the width and the channels.
static void draw_box(float *image, const int64_t size[3], const float corners[4], const float *colour) {
    int64_t edges[4]; // top, left, bottom, right
    for (int i = 0; i < 4; i++)
        edges[i] = (int64_t)fmaxf(fminf(corners[i] * (float)(size[i % 2] - 1), 0x1p62F), -0x1p62F);
    for (int64_t y = MAX(edges[0], 0); y <= MIN(edges[2], size[0] - 1); y++) {
        for (int64_t x = MAX(edges[1], 0); x <= MIN(edges[3], size[1] - 1); x++) {
            if (y == edges[0] || y == edges[2] || x == edges[1] || x == edges[3])
                memcpy(image + (y * size[1] + x) * size[2], colour, (size_t)size[2] * sizeof *colour);
        }
    }
}

static gdbg_status *draw_compute(struct kernel_call *call) {
    const gdbg_tensor *images = call->in[0], *boxes = call->in[1];
    const int64_t *dims = images->shape.dims;
    const float *colours = usual_colours[0];
    size_t colour_count = ARRAY_SIZE(usual_colours), colour_step = RGBA;
    TRY(kernel_expect_rank(call, 0, 4));
    TRY(kernel_expect_rank(call, 1, 3));
    TRY(kernel_expect_shape(call, 1, SHAPE(dims[0], boxes->shape.dims[1], 4)));
    if (dims[3] != 1 && dims[3] != 3 && dims[3] != RGBA)
        return INVALID("images must have 1, 3 or 4 channels, not %" PRId64, dims[3]);
    if (call->in_count > 2) {
        const gdbg_tensor *given = call->in[2];
        TRY(kernel_expect_rank(call, 2, 2));
        if (given->shape.dims[1] < dims[3]) TRY(kernel_expect_shape(call, 2, SHAPE(given->shape.dims[0], dims[3])));
        if (given->count) {
            colours = given->data;
            colour_count = (size_t)given->shape.dims[0];
            colour_step = (size_t)given->shape.dims[1];
        }
    }
    TRY(kernel_output_copy(call, 0, 0));
    for (size_t i = 0, each = (size_t)boxes->shape.dims[1]; i < boxes->count / 4 && images->count; i++) {
        draw_box(tensor_element(call->out[0], i / each * shape_span(&images->shape, 1, 4)), dims + 1,
                 tensor_element(boxes, 4 * i), colours + i % each % colour_count * colour_step);
    }
    return NULL;
}

const struct kernel_def image_draw_kernels[] = {
    {"DrawBoundingBoxes", DT_FLOAT32, draw_compute},
    {"DrawBoundingBoxesV2", DT_FLOAT32, draw_compute},
    {0},
};
