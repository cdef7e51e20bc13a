// Depthwise convolution and its gradients, vectorised over the channels. As in TensorFlow, a tap that has no pixel is
// multiplied as a zero, so an infinite weight or gradient gives NaN there.
#include "runtime/elements/elem.h"
#include "runtime/kernels/cores/conv_loops.h"
#include "runtime/tensor/strided.h"

typedef elem lanes __attribute__((vector_size(32), aligned(sizeof(elem)), may_alias));

enum { LANES = sizeof(lanes) / sizeof(elem), MOST_VECTORS = 4, MOST_PARTIAL_SUMS = 16, NO_SOURCE = -1 };

// Each pixel of the target meets, for each tap, one pixel of the source or none. Both have `channels` channels.
struct meeting {
    const elem *source, *filter, *gradient;
    elem *out;
    size_t channels, taps;
    struct meeting_axis {
        size_t source_size, target_size, taps;
        int64_t *offsets; // [target position][tap]: into a source image, in elements, or NO_SOURCE
    } height, width;
    size_t source_image_size;
    size_t grain; // in lines of the target
    const elem *zeros;
    const elem **pixels; // [worker][tap], spaced by pixels_stride
    size_t pixels_stride;
};

// Backwards, the target is the image and the source is the gradient of the result.
static gdbg_status *map_axis(const struct core_env *env, const struct window_axis *axis, bool backwards, size_t step,
                             struct meeting_axis *out) {
    *out = (struct meeting_axis){(size_t)(backwards ? axis->out : axis->in), (size_t)(backwards ? axis->in : axis->out),
                                 (size_t)axis->size};
    TRY(ALLOCATED(out->offsets = arena_alloc(env->scratch, out->target_size, out->taps * sizeof *out->offsets)));
    for (size_t i = 0; i < out->target_size * out->taps; i++) out->offsets[i] = NO_SOURCE;
    for (int64_t window = 0; window < axis->out; window++) {
        struct interval taps = window_taps(axis, window);
        for (int64_t tap = taps.begin; tap < taps.end; tap++) {
            int64_t position = window_position(axis, window, tap);
            out->offsets[(backwards ? position : window) * axis->size + tap] =
                (backwards ? window : position) * (int64_t)step;
        }
    }
    return NULL;
}

static gdbg_status *meeting_init(const struct core_env *env, const struct conv_task *conv, bool backwards,
                                 struct meeting *job) {
    job->channels = conv->windows->out_channels;
    job->taps = conv->taps;
    TRY(map_axis(env, &conv->windows->axes[AXIS_WIDTH], backwards, job->channels, &job->width));
    size_t line_size = job->width.source_size * job->channels;
    TRY(map_axis(env, &conv->windows->axes[AXIS_HEIGHT], backwards, line_size, &job->height));
    job->source_image_size = job->height.source_size * line_size;
    job->grain = parallel_grain(job->width.target_size * job->channels * job->taps / LANES);
    job->pixels_stride = job->taps + 32; // workers share no cache line
    TRY(SCRATCH_ZEROED(env, job->zeros, job->channels));
    return SCRATCH(env, job->pixels, (size_t)thread_pool_size(env->pool) * job->pixels_stride);
}

// Finds the source pixel of each tap. `lines` and `columns` are the target pixel's offsets.
static ALWAYS_INLINE void find_pixels(const struct meeting *job, const elem *image, const int64_t *lines,
                                      const int64_t *columns, const elem **pixels) {
    for (size_t i = 0; i < job->height.taps; i++) {
        for (size_t j = 0; j < job->width.taps; j++)
            *pixels++ = lines[i] == NO_SOURCE || columns[j] == NO_SOURCE ? job->zeros : image + lines[i] + columns[j];
    }
}

// `vectors` is a constant.
static ALWAYS_INLINE void weigh_vectors(const struct meeting *job, const elem *const *pixels, size_t channel,
                                        size_t vectors, elem *out) {
    lanes sums[MOST_VECTORS] = {0};
    const elem *weights = job->filter + channel;
    for (size_t tap = 0; tap < job->taps; tap++, weights += job->channels) {
        const lanes *values = (const lanes *)(pixels[tap] + channel);
        for (size_t i = 0; i < vectors; i++) sums[i] += values[i] * ((const lanes *)weights)[i];
    }
    for (size_t i = 0; i < vectors; i++) ((lanes *)(out + channel))[i] = sums[i];
}

static ALWAYS_INLINE void weigh_pixel(const struct meeting *job, const elem *const *pixels, elem *out) {
    size_t channel = 0, wide = (size_t)MOST_VECTORS * LANES;
    for (; channel + wide <= job->channels; channel += wide) weigh_vectors(job, pixels, channel, MOST_VECTORS, out);
    for (; channel + LANES <= job->channels; channel += LANES) weigh_vectors(job, pixels, channel, 1, out);
    for (; channel < job->channels; channel++) {
        elem sum = 0;
        for (size_t tap = 0; tap < job->taps; tap++)
            sum += pixels[tap][channel] * job->filter[tap * job->channels + channel];
        out[channel] = sum;
    }
}

static ALWAYS_INLINE void correlate_pixel(const struct meeting *job, const elem *const *pixels, const elem *gradient,
                                          elem *restrict sums) {
    for (size_t tap = 0; tap < job->taps; tap++, sums += job->channels) {
        const elem *values = pixels[tap];
        for (size_t i = 0; i < job->channels; i++) sums[i] += values[i] * gradient[i];
    }
}

// With a gradient, adds to the tile's own sums for the filter; with a filter, weighs the source into the target.
CPU_CLONES static void meet_lines(void *context, struct tile tile) {
    const struct meeting job = *(const struct meeting *)context;
    const elem **pixels = job.pixels + (size_t)tile.worker * job.pixels_stride;
    size_t at = tile.begin * job.width.target_size * job.channels,
           sums_at = tile.begin / job.grain * job.taps * job.channels;
    for (size_t line = tile.begin; line < tile.end; line++) {
        const elem *image = job.source + line / job.height.target_size * job.source_image_size;
        const int64_t *lines = job.height.offsets + line % job.height.target_size * job.height.taps;
        for (size_t x = 0; x < job.width.target_size; x++, at += job.channels) {
            find_pixels(&job, image, lines, job.width.offsets + x * job.width.taps, pixels);
            if (job.gradient)
                correlate_pixel(&job, pixels, job.gradient + at, job.out + sums_at);
            else if (job.filter)
                weigh_pixel(&job, pixels, job.out + at);
        }
    }
}

// The images with each channel repeated for each output channel that it feeds.
static gdbg_status *repeat_channels(const struct core_env *env, const struct conv_task *conv, const elem **out) {
    const gdbg_tensor *images = conv->images;
    int64_t copies = (int64_t)conv->group_out_channels;
    *out = images->data;
    if (copies == 1) return NULL;
    elem *repeated = arena_alloc(env->scratch, images->count, (size_t)copies * sizeof(elem));
    TRY(ALLOCATED(repeated));
    struct strided_box box = {2, {{(int64_t)images->count, copies, 1}, {copies, 1, 0}}};
    strided_copy(env->pool, repeated, images->data, sizeof(elem), &box);
    *out = repeated;
    return NULL;
}

static gdbg_status *depthwise(const struct core_env *env, const struct conv_task *conv) {
    struct meeting job = {.filter = conv->filter->data, .out = conv->results->data};
    TRY(repeat_channels(env, conv, &job.source));
    TRY(meeting_init(env, conv, false, &job));
    parallel_for(env->pool, conv->windows->batch * job.height.target_size, job.grain, meet_lines, &job);
    return NULL;
}

static gdbg_status *depthwise_input_grad(const struct core_env *env, const struct conv_task *conv) {
    elem *out = conv->images->data;
    size_t count = conv->images->count, copies = conv->group_out_channels;
    struct meeting job = {.source = conv->results->data, .filter = conv->filter->data, .out = out};
    if (copies > 1) TRY(ALLOCATED(job.out = arena_alloc(env->scratch, count, copies * sizeof(elem))));
    TRY(meeting_init(env, conv, true, &job));
    parallel_for(env->pool, conv->windows->batch * job.height.target_size, job.grain, meet_lines, &job);
    for (size_t i = 0; copies > 1 && i < count; i++) {
        out[i] = 0;
        for (size_t j = 0; j < copies; j++) out[i] += job.out[i * copies + j];
    }
    return NULL;
}

static gdbg_status *depthwise_filter_grad(const struct core_env *env, const struct conv_task *conv) {
    struct meeting job = {.gradient = conv->results->data};
    TRY(repeat_channels(env, conv, &job.source));
    TRY(meeting_init(env, conv, false, &job));
    size_t lines = conv->windows->batch * job.height.target_size, count = conv->filter->count;
    job.grain = MAX(job.grain, CEIL_DIV(lines, MOST_PARTIAL_SUMS));
    size_t tiles = CEIL_DIV(lines, job.grain);
    TRY(SCRATCH_ZEROED(env, job.out, tiles * count));
    parallel_for(env->pool, lines, job.grain, meet_lines, &job);
    elem *out = conv->filter->data;
    memcpy(out, job.out, count * sizeof *out);
    for (size_t tile = 1; tile < tiles; tile++) {
        for (size_t i = 0; i < count; i++) out[i] += job.out[tile * count + i];
    }
    return NULL;
}

gdbg_status *TYPED(conv_depthwise)(const struct core_env *env, const struct conv_task *conv) {
    static conv_fn *const loops[] = {
        [GOAL_RESULTS] = depthwise, [GOAL_IMAGES] = depthwise_input_grad, [GOAL_FILTER] = depthwise_filter_grad};
    return loops[conv->goal](env, conv);
}
