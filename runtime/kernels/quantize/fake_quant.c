// FakeQuant: rounding floats to the values that a quantized model could hold, and the gradients for training through
// it. A last bit can move a value by a whole step, so the arithmetic is TensorFlow's to the order of its operations.
#include "runtime/kernels/quantize/channels.h"

#include <inttypes.h>
#include <math.h>

enum range_source { FROM_ATTRIBUTES, FROM_SCALARS, FROM_VECTORS };

struct fake_quant_params {
    float lowest_code, highest_code;
    float min, max; // FROM_ATTRIBUTES
};

static gdbg_status *fake_quant_prepare(struct kernel_setup *setup) {
    struct fake_quant_params *params = NULL;
    TRY(KERNEL_PARAMS(setup, params));
    int64_t bits = attr_int(setup->node, "num_bits");
    if (bits < 2 || bits > 16) return INVALID("num_bits must be from 2 to 16, but is %" PRId64, bits);
    *params = (struct fake_quant_params){attr_bool(setup->node, "narrow_range") ? 1 : 0, (float)((1 << bits) - 1),
                                         attr_float(setup->node, "min"), attr_float(setup->node, "max")};
    if (setup->def->variant != FROM_ATTRIBUTES || params->min < params->max) return NULL;
    return INVALID("min (%g) must be below max (%g)", params->min, params->max);
}

// Evenly spaced values from `low` to `high`, one of which is exactly 0.
struct quantize_grid {
    float low, high, step, inverse_step, zero_code;
    bool unset;   // the range is [0, 0], as it is before training has seen any data
    bool divides; // by the step, rather than multiplying by its inverse
};

static struct quantize_grid grid_over(const struct fake_quant_params *params, float min, float max) {
    if (min == 0 && max == 0) return (struct quantize_grid){.unset = true};
    float steps = params->highest_code - params->lowest_code;
    struct quantize_grid grid = {.step = (max - min) / steps, .inverse_step = steps / (max - min)};
    float zero = params->lowest_code - min / grid.step;
    zero = roundf(CLAMP_TO_RANGE(zero, params->lowest_code, params->highest_code));
    grid.low = (params->lowest_code - zero) * grid.step;
    grid.high = (params->highest_code - zero) * grid.step;
    grid.zero_code = floorf(-grid.low * grid.inverse_step + 0.5F);
    return grid;
}

// The grid of each channel of input `values`. Any range inputs follow that one.
static gdbg_status *read_grids(struct kernel_call *call, int values, struct channels *channels,
                               struct quantize_grid **grids) {
    const struct fake_quant_params *params = call->params;
    enum range_source source = (enum range_source)call->def->variant;
    const struct shape *shape = &call->in[values]->shape;
    if (source == FROM_VECTORS) TRY(kernel_expect_min_rank(call, values, 1));
    int axis = source == FROM_VECTORS ? shape->rank - 1 : NO_CHANNEL_AXIS;
    TRY(channels_along(shape, axis, channels));
    const float *min = &params->min, *max = &params->max;
    if (source != FROM_ATTRIBUTES) {
        for (int i = 1; i <= 2 && source == FROM_SCALARS; i++) TRY(kernel_expect_rank(call, values + i, 0));
        TRY(channels_expect_ranges(call, values + 1, axis, *channels));
        min = call->in[values + 1]->data;
        max = call->in[values + 2]->data;
    }
    TRY(SCRATCH(call, *grids, channels->count));
    for (size_t i = 0; i < channels->count; i++) {
        (*grids)[i] = grid_over(params, min[i], max[i]);
        (*grids)[i].divides = source == FROM_SCALARS;
    }
    return NULL;
}

CPU_CLONES static void snap_to_grid(const void *record, const void *in, void *out, size_t count) {
    const struct quantize_grid grid = *(const struct quantize_grid *)record;
    const float *x = in;
    float *y = out;
    if (grid.unset) {
        memory_clear(y, count * sizeof *y);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        float height = CLAMP_TO_RANGE(x[i], grid.low, grid.high) - grid.low;
        float code = grid.divides ? height / grid.step : height * grid.inverse_step;
        y[i] = floorf(code - grid.zero_code + 0.5F) * grid.step;
    }
}

static gdbg_status *fake_quant_compute(struct kernel_call *call) {
    struct channels channels;
    struct quantize_grid *grids = NULL;
    TRY(read_grids(call, 0, &channels, &grids));
    TRY(kernel_output_in_place(call, 0, &call->in[0]->shape, 1));
    channels_map(call->pool, channels, snap_to_grid, grids, sizeof *grids, call->in[0], call->out[0]);
    return NULL;
}

// The gradients of the values beyond each end of a range.
struct clipped {
    double below, above;
};

// Masks multiply, so that a NaN gradient shows in all three results.
static void part_gradients(struct quantize_grid grid, const float *gradients, const float *x, float *inside,
                           size_t count, struct clipped *clipped) {
    if (grid.unset) {
        memory_copy(inside, gradients, count * sizeof *inside);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        inside[i] = gradients[i] * (x[i] >= grid.low && x[i] <= grid.high ? 1.0F : 0.0F);
        clipped->below += gradients[i] * (x[i] < grid.low ? 1.0F : 0.0F);
        clipped->above += gradients[i] * (x[i] > grid.high ? 1.0F : 0.0F);
    }
}

static gdbg_status *fake_quant_gradient_compute(struct kernel_call *call) {
    struct channels channels;
    struct quantize_grid *grids = NULL;
    struct clipped *clipped = NULL;
    TRY(kernel_expect_same_shape(call, 0, 1));
    TRY(read_grids(call, 1, &channels, &grids));
    TRY(SCRATCH_ZEROED(call, clipped, channels.count));
    TRY(kernel_output(call, 0, &call->in[0]->shape));
    const float *gradients = call->in[0]->data, *x = call->in[1]->data;
    float *inside = call->out[0]->data;
    for (size_t at = 0; at < call->in[0]->count;) {
        for (size_t i = 0; i < channels.count; i++, at += channels.run) {
            part_gradients(grids[i], gradients + at, x + at, inside + at, channels.run, &clipped[i]);
        }
    }
    for (int slot = 1; slot < call->out_count; slot++) {
        TRY(kernel_output(call, slot, &call->in[2]->shape));
        float *sums = call->out[slot]->data;
        for (size_t i = 0; i < channels.count; i++) sums[i] = (float)(slot == 1 ? clipped[i].below : clipped[i].above);
    }
    return NULL;
}

#define FAKE_QUANT_ROWS(op, source)                                                                 \
    {op, DT_ANY, fake_quant_compute, fake_quant_prepare, .variant = (source)}, {                    \
        op "Gradient", DT_ANY, fake_quant_gradient_compute, fake_quant_prepare, .variant = (source) \
    }

const struct kernel_def array_fake_quant_kernels[] = {
    FAKE_QUANT_ROWS("FakeQuantWithMinMaxArgs", FROM_ATTRIBUTES),
    FAKE_QUANT_ROWS("FakeQuantWithMinMaxVars", FROM_SCALARS),
    FAKE_QUANT_ROWS("FakeQuantWithMinMaxVarsPerChannel", FROM_VECTORS),
    {0},
};
