// Elements that are made of a few others, which indices name: scatters, segments and resampling.
#include "runtime/cuda/kernels/any_dtype.h"
#include "runtime/kernels/math/formulas.h"
#include "runtime/kernels/onnx/signal_image/taps.h"

FORMULA elem combined(enum combine how, elem old, elem update) {
    switch (how) {
    case COMBINE_ADD: return old + update;
    case COMBINE_SUB: return old - update;
    case COMBINE_MUL: return old * update;
    case COMBINE_DIV: return old / update;
    case COMBINE_MIN: return at_most(old, update);
    case COMBINE_MAX: return at_least(old, update);
    default: return update;
    }
}

// A 16-bit element is rounded after each update, as on the CPU.
FORMULA void scatter_element(const struct device_job *job, size_t index) {
    const struct scatter_job *scatter = &job->scatter;
    const struct row_groups *groups = &scatter->groups;
    size_t group = index / groups->row, column = index % groups->row;
    size_t to = (size_t)groups->targets[group] * groups->row + column;
    int64_t first = groups->starts[group], end = groups->starts[group + 1];
    elem result = load_element(scatter->out, job->dtype, to);
    for (int64_t i = first; i < end; i++) {
        size_t from = scatter->repeats ? 0 : (size_t)groups->sources[i] * groups->row + column;
        result = combined(scatter->how, result, load_element(scatter->in, job->dtype, from));
        if (job->dtype == ELEM_DTYPE) continue;
        store_element(scatter->out, job->dtype, to, result);
        result = load_element(scatter->out, job->dtype, to);
    }
    if (scatter->divisor == DIVIDE_BY_TERMS) result /= (elem)(end - first);
    if (scatter->divisor == DIVIDE_BY_ROOT) result /= MATH(sqrt)((elem)(end - first));
    store_element(scatter->out, job->dtype, to, result);
}
DEFINE_KERNEL(TYPED(scatter), scatter_element, 1)

FORMULA void blend_element(const struct device_job *job, size_t index) {
    const struct blend_job *blend = &job->blend;
    size_t line = index / blend->inner, pixel = line % blend->resized;
    const elem *in =
        (const elem *)blend->in + line / blend->resized * blend->original * blend->inner + index % blend->inner;
    double sum = 0;
    for (int64_t i = blend->starts[pixel]; i < blend->starts[pixel + 1]; i++)
        sum += blend->weights[i] * in[(size_t)blend->sources[i] * blend->inner];
    ((elem *)blend->out)[index] = (elem)sum;
}
DEFINE_KERNEL(TYPED(blend), blend_element, 1)

FORMULA void sample_grid(const struct device_job *job, size_t index) {
    const struct grid_job *grid = &job->grid;
    size_t plane = index / grid->out_pixels,
           sample = plane / grid->channels * grid->out_pixels + index % grid->out_pixels;
    struct grid_taps taps;
    grid_find_taps(&grid->attrs, grid->grid, ELEM_DTYPE, sample, grid->rank, grid->sizes, &taps);
    const elem *image = (const elem *)grid->images + plane * grid->in_pixels;
    double sum = 0;
    for (int i = 0; i < taps.count; i++) sum += taps.weights[i] * image[taps.pixels[i]];
    bool picks = grid->attrs.mode == GRID_NEAREST && taps.count;
    ((elem *)grid->out)[index] = picks ? image[taps.pixels[0]] : (elem)sum;
}
DEFINE_KERNEL(TYPED(grid), sample_grid, 1)
