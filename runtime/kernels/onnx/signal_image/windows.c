// The weights that go with a Fourier transform: windows for its input, and mel bands for its output.
#include "runtime/kernels/onnx/onnx.h"
#include "runtime/tensor/convert.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

static void set_weight(const gdbg_tensor *out, int64_t index, double weight) {
    convert_elements(tensor_element(out, (size_t)index), out->dtype, &weight, DT_FLOAT64, 1);
}

// A row's `data` is the factors of 1, cos(x) and cos(2x).
static gdbg_status *window_compute(struct kernel_call *call) {
    const double *factors = call->def->data;
    int64_t size = 0;
    TRY(kernel_int(call, 0, &size));
    TRY(kernel_output(call, 0, SHAPE(size)));
    double period = (double)(size - !attr_int(call->node, "periodic"));
    for (int64_t i = 0; i < size; i++) {
        double angle = 2 * M_PI * (double)i / period;
        set_weight(call->out[0], i, factors[0] + factors[1] * cos(angle) + factors[2] * cos(2 * angle));
    }
    return NULL;
}

static double mel_of(double hertz) { return 2595 * log10(1 + hertz / 700); }
static double hertz_of(double mel) { return 700 * (pow(10, mel / 2595) - 1); }

struct mel_bands {
    int64_t count, dft_length, sample_rate;
    double edges[2]; // in hertz
};

static double bin_of(const struct mel_bands *bands, double hertz) {
    return floor(((double)bands->dft_length + 1) * hertz / (double)bands->sample_rate);
}

static gdbg_status *read_bands(const struct kernel_call *call, struct mel_bands *bands) {
    int64_t *const sizes[] = {&bands->count, &bands->dft_length, &bands->sample_rate};
    for (int i = 0; i < 3; i++) {
        TRY(kernel_int(call, i, sizes[i]));
        if (*sizes[i] < (i > 0)) return INVALID("%s cannot be %" PRId64, kernel_input_name(call, i), *sizes[i]);
    }
    int64_t last_bin = bands->dft_length / 2;
    for (int i = 0; i < 2; i++) {
        TRY(kernel_double(call, 3 + i, &bands->edges[i]));
        if (!(bands->edges[i] >= 0 && bin_of(bands, bands->edges[i]) <= (double)last_bin))
            return INVALID("%s is %g, not from 0 to half the sample rate of %" PRId64, kernel_input_name(call, 3 + i),
                           bands->edges[i], bands->sample_rate);
    }
    if (bands->edges[0] <= bands->edges[1]) return NULL;
    return INVALID("lower_edge_hertz is %g, which is above the upper edge of %g", bands->edges[0], bands->edges[1]);
}

// Each band is a triangle over whole bins, from the peak of the band below to that of the band above.
static gdbg_status *mel_compute(struct kernel_call *call) {
    struct mel_bands bands;
    TRY(read_bands(call, &bands));
    int64_t last_bin = bands.dft_length / 2;
    TRY(kernel_output_zeros(call, 0, SHAPE(last_bin + 1, bands.count)));
    double lowest = mel_of(bands.edges[0]), step = (mel_of(bands.edges[1]) - lowest) / ((double)bands.count + 2);
    for (int64_t band = 0; band < bands.count; band++) {
        int64_t corners[3];
        for (int i = 0; i < 3; i++)
            corners[i] = (int64_t)fmin(bin_of(&bands, hertz_of(lowest + step * (double)(band + i))), (double)last_bin);
        for (int64_t bin = corners[0]; bin < MAX(corners[2], corners[1] + 1); bin++) {
            int64_t foot = corners[bin < corners[1] ? 0 : 2];
            set_weight(call->out[0], bin * bands.count + band,
                       bin == corners[1] ? 1 : (double)llabs(bin - foot) / (double)llabs(corners[1] - foot));
        }
    }
    return NULL;
}

const struct kernel_def onnx_window_kernels[] = {
    {"BlackmanWindow", DT_ANY, window_compute, ALL_OPSETS, .data = (const double[]){0.42, -0.5, 0.08}},
    {"HammingWindow", DT_ANY, window_compute, ALL_OPSETS, .data = (const double[]){25.0 / 46, -21.0 / 46, 0}},
    {"HannWindow", DT_ANY, window_compute, ALL_OPSETS, .data = (const double[]){0.5, -0.5, 0}},
    {"MelWeightMatrix", DT_ANY, mel_compute, ALL_OPSETS},
    {0},
};
