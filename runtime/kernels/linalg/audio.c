// The front end of speech models: spectrograms, and mel-frequency cepstral coefficients. Both work in float64.
#include "runtime/kernels/kernel.h"
#include "runtime/kernels/linalg/fourier.h"

#include <inttypes.h>
#include <math.h>

static gdbg_status *read_size(int64_t value, const char *name, int64_t least, size_t *out) {
    if (value < least || value > INT32_MAX)
        return INVALID("%s must be from %" PRId64 " to %d, but is %" PRId64, name, least, INT32_MAX, value);
    *out = (size_t)value;
    return NULL;
}

struct spectrogram {
    const float *samples; // by time, then channel
    float *out;           // by channel, frame and bin
    const struct fourier *fourier;
    double *window;
    size_t window_size, stride, length, channels, frames;
    bool squared;
};

static void spectrogram_tile(void *context, struct tile tile) {
    const struct spectrogram *job = context;
    size_t bins = job->length / 2 + 1;
    double *frame = fourier_input(job->fourier, tile.worker);
    for (size_t row = tile.begin; row < tile.end; row++) {
        const float *samples = job->samples + row % job->frames * job->stride * job->channels + row / job->frames;
        for (size_t i = 0; i < job->window_size; i++) frame[i] = samples[i * job->channels] * job->window[i];
        memory_clear(frame + job->window_size, (job->length - job->window_size) * sizeof *frame);
        const double *pairs = fourier_run(job->fourier, tile.worker);
        for (size_t i = 0; i < bins; i++) {
            float power = (float)(pairs[2 * i] * pairs[2 * i] + pairs[2 * i + 1] * pairs[2 * i + 1]);
            job->out[row * bins + i] = job->squared ? power : sqrtf(power);
        }
    }
}

struct spectrogram_params {
    bool magnitude_squared;
    int64_t window_size, stride;
};

static gdbg_status *spectrogram_prepare(struct kernel_setup *setup) {
    struct spectrogram_params *params = NULL;
    TRY(KERNEL_PARAMS(setup, params));
    params->magnitude_squared = attr_bool(setup->node, "magnitude_squared");
    params->window_size = attr_int(setup->node, "window_size");
    params->stride = attr_int(setup->node, "stride");
    return NULL;
}

// Each frame is multiplied by a periodic Hann window, and padded with zeros to a power of two.
static gdbg_status *spectrogram_compute(struct kernel_call *call) {
    const struct spectrogram_params *params = call->params;
    SCOPED(fourier) fourier = {0};
    struct spectrogram job = {call->in[0]->data, .fourier = &fourier, .length = 2,
                              .squared = params->magnitude_squared};
    TRY(kernel_expect_rank(call, 0, 2));
    TRY(read_size(params->window_size, "window_size", 2, &job.window_size));
    TRY(read_size(params->stride, "stride", 1, &job.stride));
    size_t samples = (size_t)call->in[0]->shape.dims[0];
    job.channels = (size_t)call->in[0]->shape.dims[1];
    job.frames = samples < job.window_size ? 0 : (samples - job.window_size) / job.stride + 1;
    while (job.length < job.window_size) job.length *= 2;
    TRY(kernel_output(call, 0, SHAPE((int64_t)job.channels, (int64_t)job.frames, (int64_t)job.length / 2 + 1)));
    if (call->out[0]->count == 0) return NULL;
    job.out = call->out[0]->data;
    TRY(SCRATCH(call, job.window, job.window_size));
    for (size_t i = 0; i < job.window_size; i++)
        job.window[i] = 0.5 - 0.5 * cos(2 * M_PI * (double)i / (double)job.window_size);
    TRY(fourier_init(&fourier, call, FOURIER_FROM_REAL, SHAPE((int64_t)job.length), thread_pool_size(call->pool)));
    parallel_for(call->pool, job.channels * job.frames, parallel_grain(8 * job.length), spectrogram_tile, &job);
    return NULL;
}

// The filters are triangles, evenly spaced in mels, that each reach from the peak before to the peak after. So a bin is
// shared between two: `share` of it goes to the band `above` it, and the rest to the one below. Bands count from 1,
// with one at each end that is thrown away.
struct mel_bin {
    size_t above;
    double share;
};

struct mfcc {
    const float *powers;
    float *out;
    size_t bins, filters, coefficients;
    size_t first_bin, end_bin;
    struct mel_bin *mel_bins; // from first_bin to end_bin
    double *cosines;          // by coefficient, then filter
    double *bands;            // filters + 2 for each worker
};

static double mels(double hertz) { return 1127 * log1p(hertz / 700); }

static gdbg_status *make_filters(struct kernel_call *call, struct mfcc *job, double lowest, double highest,
                                 double bin_width) {
    job->first_bin = (size_t)MIN(1.5 + lowest / bin_width, (double)job->bins);
    job->end_bin = (size_t)(highest / bin_width) + 1;
    TRY(SCRATCH(call, job->mel_bins, job->bins));
    double spacing = (mels(highest) - mels(lowest)) / (double)(job->filters + 1);
    size_t above = 1;
    for (size_t i = job->first_bin; i < job->end_bin; i++) {
        double place = (mels((double)i * bin_width) - mels(lowest)) / spacing;
        while (above <= job->filters && (double)above < place) above++;
        job->mel_bins[i] = (struct mel_bin){above, place - (double)(above - 1)};
    }
    return NULL;
}

static gdbg_status *make_cosines(struct kernel_call *call, struct mfcc *job) {
    TRY(SCRATCH(call, job->cosines, job->coefficients * job->filters));
    double filters = (double)job->filters;
    for (size_t i = 0; i < job->coefficients; i++) {
        for (size_t j = 0; j < job->filters; j++)
            job->cosines[i * job->filters + j] =
                sqrt(2 / filters) * cos(M_PI / filters * (double)i * ((double)j + 0.5));
    }
    return NULL;
}

static void mfcc_tile(void *context, struct tile tile) {
    const struct mfcc *job = context;
    double *bands = job->bands + (size_t)tile.worker * (job->filters + 2);
    for (size_t row = tile.begin; row < tile.end; row++) {
        memory_clear(bands, (job->filters + 2) * sizeof *bands);
        for (size_t i = job->first_bin; i < job->end_bin; i++) {
            struct mel_bin bin = job->mel_bins[i];
            double magnitude = sqrt((double)job->powers[row * job->bins + i]), below = magnitude * (1 - bin.share);
            bands[bin.above - 1] += below;
            bands[bin.above] += magnitude - below;
        }
        for (size_t j = 1; j <= job->filters; j++) bands[j] = log(bands[j] < 1e-12 ? 1e-12 : bands[j]);
        for (size_t i = 0; i < job->coefficients; i++) {
            double sum = 0;
            for (size_t j = 0; j < job->filters; j++) sum += job->cosines[i * job->filters + j] * bands[j + 1];
            job->out[row * job->coefficients + i] = (float)sum;
        }
    }
}

struct mfcc_params {
    int64_t dct_coefficient_count, filterbank_channel_count;
    float lower_frequency_limit, upper_frequency_limit;
};

static gdbg_status *mfcc_prepare(struct kernel_setup *setup) {
    struct mfcc_params *params = NULL;
    TRY(KERNEL_PARAMS(setup, params));
    params->dct_coefficient_count = attr_int(setup->node, "dct_coefficient_count");
    params->filterbank_channel_count = attr_int(setup->node, "filterbank_channel_count");
    params->lower_frequency_limit = attr_float(setup->node, "lower_frequency_limit");
    params->upper_frequency_limit = attr_float(setup->node, "upper_frequency_limit");
    return NULL;
}

static gdbg_status *read_mfcc_sizes(const struct kernel_call *call, struct mfcc *job, int64_t *sample_rate) {
    const struct mfcc_params *params = call->params;
    TRY(kernel_expect_rank(call, 0, 3));
    TRY(kernel_expect_rank(call, 1, 0));
    TRY(kernel_int(call, 1, sample_rate));
    if (*sample_rate <= 0) return INVALID("sample_rate must be more than 0, but is %" PRId64, *sample_rate);
    job->bins = (size_t)call->in[0]->shape.dims[2];
    if (job->bins < 2) return INVALID("the spectrogram must have 2 bins or more, but has %zu", job->bins);
    TRY(read_size(params->dct_coefficient_count, "dct_coefficient_count", 1, &job->coefficients));
    return read_size(params->filterbank_channel_count, "filterbank_channel_count", (int64_t)job->coefficients,
                     &job->filters);
}

static gdbg_status *mfcc_compute(struct kernel_call *call) {
    const struct mfcc_params *params = call->params;
    const struct shape *input = &call->in[0]->shape;
    struct mfcc job = {call->in[0]->data};
    int64_t sample_rate = 0;
    TRY(read_mfcc_sizes(call, &job, &sample_rate));
    double lowest = params->lower_frequency_limit;
    double highest = params->upper_frequency_limit;
    if (!(lowest >= 0 && highest > lowest))
        return INVALID("the frequency limits must rise from 0 or more, but are %g and %g", lowest, highest);
    TRY(kernel_output_zeros(call, 0, SHAPE(input->dims[0], input->dims[1], (int64_t)job.coefficients)));
    double bin_width = 0.5 * (double)sample_rate / (double)(job.bins - 1);
    // TensorFlow gives zeros when the upper limit lies past the last bin.
    if (call->out[0]->count == 0 || highest / bin_width >= (double)job.bins) return NULL;
    job.out = call->out[0]->data;
    TRY(make_cosines(call, &job)); // first, so that an absurd number of filters fails before they are counted through
    TRY(make_filters(call, &job, lowest, highest, bin_width));
    TRY(SCRATCH(call, job.bands, (size_t)thread_pool_size(call->pool) * (job.filters + 2)));
    size_t cost = 8 * job.bins + job.filters * job.coefficients;
    parallel_for(call->pool, shape_span(input, 0, 2), parallel_grain(cost), mfcc_tile, &job);
    return NULL;
}

const struct kernel_def audio_kernels[] = {
    {"AudioSpectrogram", DT_ANY, spectrogram_compute, spectrogram_prepare},
    {"Mfcc", DT_ANY, mfcc_compute, mfcc_prepare},
    {0},
};
