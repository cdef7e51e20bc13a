// Fractional pooling and its gradients.
#include "runtime/elements/elem.h"
#include "runtime/kernels/nn/fractional.h"
#include "runtime/tensor/convert.h"

enum { TAKE_MAXIMUM, TAKE_AVERAGE };

// The elements of the images that make one result.
struct fractional_window {
    size_t first, count;
    size_t width, row_step, column_step;
};

static struct fractional_window window_of(const struct fractional_cells *cells, size_t result) {
    struct shape at = shape_coordinates(&cells->out_shape, result);
    struct interval rows = fractional_cell(cells, 0, at.dims[1]), columns = fractional_cell(cells, 1, at.dims[2]);
    const int64_t *dims = cells->in_shape.dims, width = columns.end - columns.begin;
    int64_t first = ((at.dims[0] * dims[1] + rows.begin) * dims[2] + columns.begin) * dims[3] + at.dims[3];
    return (struct fractional_window){(size_t)first, (size_t)((rows.end - rows.begin) * width), (size_t)width,
                                      (size_t)(dims[2] * dims[3]), (size_t)dims[3]};
}

static size_t place_in(struct fractional_window window, size_t i) {
    return window.first + i / window.width * window.row_step + i % window.width * window.column_step;
}

static gdbg_status *forward_compute(struct kernel_call *call) {
    struct fractional_cells cells;
    TRY(fractional_draw(call, &cells));
    const elem *images = call->in[0]->data;
    elem *out = call->out[0]->data;
    bool averages = call->def->variant == TAKE_AVERAGE;
    for (size_t at = 0; at < call->out[0]->count; at++) {
        struct fractional_window window = window_of(&cells, at);
        elem result = averages ? 0 : ELEM_LOWEST;
        for (size_t i = 0; i < window.count; i++) {
            elem value = images[place_in(window, i)];
            result = averages ? result + value : MAX(value, result);
        }
        out[at] = averages ? result / (elem)MAX(window.count, 1) : result;
    }
    return NULL;
}

// The first of the largest pixels gets the gradient.
static gdbg_status *maximum_gradient_compute(struct kernel_call *call) {
    struct fractional_cells cells;
    TRY(kernel_expect_rank(call, 0, 4));
    TRY(fractional_read(call, &call->in[0]->shape, &cells));
    TRY(kernel_expect_same_shape(call, 1, 2));
    TRY(kernel_output_zeros(call, 0, &cells.in_shape));
    const elem *images = call->in[0]->data, *gradient = call->in[2]->data;
    for (size_t at = 0; at < call->in[2]->count; at++) {
        struct fractional_window window = window_of(&cells, at);
        size_t best = window.first;
        for (size_t i = 1; i < window.count; i++) {
            if (images[place_in(window, i)] > images[best]) best = place_in(window, i);
        }
        ((elem *)call->out[0]->data)[best] += gradient[at];
    }
    return NULL;
}

static gdbg_status *average_gradient_compute(struct kernel_call *call) {
    struct fractional_cells cells;
    struct shape images;
    double *sums = NULL;
    TRY(kernel_expect_shape(call, 0, SHAPE(4)));
    TRY(kernel_shape(call, 0, &images));
    TRY(fractional_read(call, &images, &cells));
    TRY(kernel_output(call, 0, &images));
    TRY(SCRATCH_ZEROED(call, sums, call->out[0]->count));
    for (size_t at = 0; at < call->in[1]->count; at++) {
        struct fractional_window window = window_of(&cells, at);
        double share = (double)((const elem *)call->in[1]->data)[at] / (double)window.count;
        for (size_t i = 0; i < window.count; i++) sums[place_in(window, i)] += share;
    }
    convert_elements(call->out[0]->data, ELEM_DTYPE, sums, DT_FLOAT64, call->out[0]->count);
    return NULL;
}

const struct kernel_def TYPED(fractional_kernels)[] = {
    {"FractionalMaxPool", ELEM_DTYPE, forward_compute, fractional_prepare, .variant = TAKE_MAXIMUM},
    {"FractionalAvgPool", ELEM_DTYPE, forward_compute, fractional_prepare, .variant = TAKE_AVERAGE},
    {"FractionalMaxPoolGrad", ELEM_DTYPE, maximum_gradient_compute, fractional_prepare},
    {"FractionalAvgPoolGrad", ELEM_DTYPE, average_gradient_compute, fractional_prepare},
    {0},
};
