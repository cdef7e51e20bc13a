// Histograms, isotonic regression and nearest neighbours.
#include "base/interrupt.h"
#include "runtime/kernels/kernel.h"
#include "runtime/tensor/convert.h"

#include <inttypes.h>
#include <math.h>

static gdbg_status *expect_real(enum dtype dtype) {
    bool is_real = dtype_is_float(dtype) || dtype_is_integer(dtype);
    return is_real ? NULL : INVALID("the values are %s, not real numbers", dtype_name(dtype));
}

// Values beyond the range count in the bins at its ends.
static gdbg_status *histogram_compute(struct kernel_call *call) {
    const gdbg_tensor *values = call->in[0];
    int64_t bins = 0, *counts = NULL;
    TRY(expect_real(values->dtype));
    TRY(kernel_expect_shape(call, 1, SHAPE(2)));
    TRY(kernel_expect_rank(call, 2, 0));
    TRY(kernel_int(call, 2, &bins));
    double low = tensor_double_at(call->in[1], 0), high = tensor_double_at(call->in[1], 1);
    if (!(low < high)) return INVALID("value_range must rise, but is from %g to %g", low, high);
    if (bins <= 0) return INVALID("nbins must be positive, but is %" PRId64, bins);
    TRY(SCRATCH_ZEROED(call, counts, bins));
    double width = high / (double)bins - low / (double)bins;
    for (size_t i = 0; i < values->count; i++) {
        double value = tensor_double_at(values, i);
        if (isnan(value)) {
            struct shape at = shape_coordinates(&values->shape, i);
            return INVALID("the values have a NaN at %s", SHAPE_TEXT(&at));
        }
        counts[(size_t)fmin((fmax(value, low) - low) / width, (double)(bins - 1))]++;
    }
    return kernel_output_ints(call, 0, SHAPE(bins), counts);
}

// Neighbouring elements that the fit gives one value, their mean.
struct tied_run {
    double sum;
    size_t size;
};

static double run_mean(struct tied_run run) { return run.sum / (double)run.size; }

// The closest row that never rises, by pooling adjacent violators.
static gdbg_status *isotonic_compute(struct kernel_call *call) {
    const gdbg_tensor *in = call->in[0];
    struct tied_run *runs = NULL;
    TRY(expect_real(in->dtype));
    TRY(expect_real(call->out_ports[0].dtype));
    TRY(kernel_expect_min_rank(call, 0, 1));
    for (int slot = 0; slot < 2; slot++) TRY(kernel_output(call, slot, &in->shape));
    size_t length = MIN((size_t)in->shape.dims[in->shape.rank - 1], in->count);
    TRY(SCRATCH(call, runs, length));
    for (size_t at = 0; at < in->count;) {
        size_t count = 0;
        for (size_t i = 0; i < length; i++) {
            struct tied_run run = {tensor_double_at(in, at + i), 1};
            for (; count && run_mean(run) > run_mean(runs[count - 1]); count--)
                run = (struct tied_run){run.sum + runs[count - 1].sum, run.size + runs[count - 1].size};
            runs[count++] = run;
        }
        for (size_t i = 0; i < count; i++) {
            double mean = run_mean(runs[i]);
            for (size_t end = at + runs[i].size; at < end; at++) {
                convert_elements(tensor_element(call->out[0], at), call->out[0]->dtype, &mean, DT_FLOAT64, 1);
                ((int32_t *)call->out[1]->data)[at] = (int32_t)i;
            }
        }
    }
    return NULL;
}

static float squared_distance(const float *a, const float *b, size_t count) {
    float sum = 0;
    for (size_t i = 0; i < count; i++) sum += (a[i] - b[i]) * (a[i] - b[i]);
    return sum;
}

// For each point, the `k` nearest centres in order, and their squared distances.
static gdbg_status *neighbours_compute(struct kernel_call *call) {
    const gdbg_tensor *points = call->in[0], *centres = call->in[1];
    int64_t wanted = 0;
    for (int i = 0; i < 3; i++) TRY(kernel_expect_rank(call, i, i < 2 ? 2 : 0));
    TRY(kernel_expect_shape(call, 1, SHAPE(centres->shape.dims[0], points->shape.dims[1])));
    TRY(kernel_int(call, 2, &wanted));
    if (wanted < 0) return INVALID("k must not be negative, but is %" PRId64, wanted);
    size_t k = (size_t)MIN(wanted, centres->shape.dims[0]), depth = (size_t)points->shape.dims[1];
    for (int slot = 0; slot < 2; slot++) TRY(kernel_output(call, slot, SHAPE(points->shape.dims[0], (int64_t)k)));
    for (size_t point = 0; point * k < call->out[0]->count; point++) {
        int64_t *indices = tensor_element(call->out[0], point * k);
        float *distances = tensor_element(call->out[1], point * k);
        TRY(interrupt_check());
        for (size_t centre = 0; centre < (depth ? (size_t)centres->shape.dims[0] : k); centre++) {
            float distance =
                squared_distance(tensor_element(points, point * depth), tensor_element(centres, centre * depth), depth);
            if (centre >= k && !(distance < distances[k - 1])) continue;
            size_t at = MIN(centre, k - 1);
            for (; at > 0 && distance < distances[at - 1]; at--) {
                distances[at] = distances[at - 1];
                indices[at] = indices[at - 1];
            }
            distances[at] = distance;
            indices[at] = (int64_t)centre;
        }
    }
    return NULL;
}

const struct kernel_def statistics_kernels[] = {
    {"HistogramFixedWidth", DT_ANY, histogram_compute},
    {"IsotonicRegression", DT_ANY, isotonic_compute},
    {"NearestNeighbors", DT_ANY, neighbours_compute},
    {0},
};
