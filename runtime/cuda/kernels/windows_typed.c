// Pooling, and the convolutions that cuDNN is not given. A gradient is gathered for each element, where scattering it
// would add in no fixed order.
#include "runtime/cuda/kernels/define.h"
#include "runtime/elements/elem.h"

// Geometry

// A pixel of one image, or a tap of a window.
struct window_point {
    int64_t z, y, x;
};

struct window_element {
    size_t image, channel;
    struct window_point at;
};

#define SIZES(axes, field) ((struct window_point){(axes)[0].field, (axes)[1].field, (axes)[2].field})

FORMULA size_t volume(struct window_point sizes) { return (size_t)(sizes.z * sizes.y * sizes.x); }

// Takes the innermost coordinate off an index.
FORMULA size_t peel(size_t *index, size_t size) {
    size_t coordinate = *index % size;
    *index /= size;
    return coordinate;
}

FORMULA struct window_element element_at(size_t index, struct window_point sizes, size_t channels) {
    struct window_element element;
    element.channel = peel(&index, channels);
    element.at.x = (int64_t)peel(&index, (size_t)sizes.x);
    element.at.y = (int64_t)peel(&index, (size_t)sizes.y);
    element.at.z = (int64_t)peel(&index, (size_t)sizes.z);
    element.image = index;
    return element;
}

FORMULA size_t pixel_index(size_t image, struct window_point at, struct window_point sizes) {
    return (size_t)((((int64_t)image * sizes.z + at.z) * sizes.y + at.y) * sizes.x + at.x);
}

struct window_box {
    struct interval z, y, x;
};

#define FOR_POINTS(point_, box)                                                                \
    for (struct window_point point_ = {(box).z.begin}; (point_).z < (box).z.end; (point_).z++) \
        for ((point_).y = (box).y.begin; (point_).y < (box).y.end; (point_).y++)               \
            for ((point_).x = (box).x.begin; (point_).x < (box).x.end; (point_).x++)

FORMULA struct window_box all_taps(const struct window_axis *axes) {
    return (struct window_box){{0, axes[0].size}, {0, axes[1].size}, {0, axes[2].size}};
}

FORMULA struct window_box taps_inside(const struct window_axis *axes, struct window_point window) {
    return (struct window_box){window_taps(axes, window.z), window_taps(axes + 1, window.y),
                               window_taps(axes + 2, window.x)};
}

FORMULA struct window_point position_of(const struct window_axis *axes, struct window_point window,
                                        struct window_point tap) {
    return (struct window_point){window_position(axes, window.z, tap.z), window_position(axes + 1, window.y, tap.y),
                                 window_position(axes + 2, window.x, tap.x)};
}

// Those that cover a position, if they are not dilated.
FORMULA struct interval windows_around(const struct window_axis *axis, int64_t position) {
    return steps_within(axis->size - 1 - position - axis->before, axis->stride, axis->out, axis->size);
}

FORMULA struct window_box windows_over(const struct window_axis *axes, struct window_point pixel) {
    return (struct window_box){windows_around(axes, pixel.z), windows_around(axes + 1, pixel.y),
                               windows_around(axes + 2, pixel.x)};
}

// Pooling

FORMULA size_t pooled_index(const struct pool_job *pool, struct window_element window, struct window_point tap) {
    struct window_point pixel = position_of(pool->axes, window.at, tap);
    return pixel_index(window.image, pixel, SIZES(pool->axes, in)) * pool->channels + window.channel;
}

FORMULA elem pixel_count(struct window_box taps) {
    return (elem)((taps.z.end - taps.z.begin) * (taps.y.end - taps.y.begin) * (taps.x.end - taps.x.begin));
}

FORMULA elem padded_pixel_count(const struct pool_job *pool, struct window_point window) {
    return (elem)((double)window_padded_taps(pool->axes, pool->after[0], window.z) *
                  (double)window_padded_taps(pool->axes + 1, pool->after[1], window.y) *
                  (double)window_padded_taps(pool->axes + 2, pool->after[2], window.x));
}

// The first pixel wins until a greater one comes. The window has pixels.
FORMULA size_t find_winner(const struct pool_job *pool, struct window_element window) {
    const elem *images = (const elem *)pool->images;
    struct window_box taps = taps_inside(pool->axes, window.at);
    size_t winner = pooled_index(pool, window, (struct window_point){taps.z.begin, taps.y.begin, taps.x.begin});
    FOR_POINTS(tap, taps) {
        size_t index = pooled_index(pool, window, tap);
        if (images[index] > images[winner]) winner = index;
    }
    return winner;
}

FORMULA elem pool_window(const struct pool_job *pool, struct window_element window) {
    const elem *images = (const elem *)pool->images;
    if (pool->kind == POOL_MAX_FROM_FIRST) return images[find_winner(pool, window)];
    struct window_box taps = taps_inside(pool->axes, window.at);
    elem sum = 0, best = pool->kind == POOL_MAX ? -INFINITY : pool->lowest < 0 ? (elem)pool->lowest : ELEM_LOWEST;
    FOR_POINTS(tap, taps) {
        elem value = images[pooled_index(pool, window, tap)];
        sum += value;
        best = value > best || (pool->kind == POOL_MAX && elem_is_nan(value)) ? value : best;
    }
    if (pool->kind != POOL_AVERAGE) return best;
    return sum / (pool->counts_padding ? padded_pixel_count(pool, window.at) : pixel_count(taps));
}

FORMULA void pool_element(const struct device_job *job, size_t index) {
    const struct pool_job *pool = &job->pool;
    ((elem *)pool->out)[index] = pool_window(pool, element_at(index, SIZES(pool->axes, out), pool->channels));
}
DEFINE_KERNEL(TYPED(pool), pool_element, 1)

FORMULA void pool_grad_element(const struct device_job *job, size_t index) {
    const struct pool_job *pool = &job->pool;
    struct window_element pixel = element_at(index, SIZES(pool->axes, in), pool->channels);
    struct window_box windows = windows_over(pool->axes, pixel.at);
    elem sum = 0;
    FOR_POINTS(window, windows) {
        size_t result = pixel_index(pixel.image, window, SIZES(pool->axes, out)) * pool->channels + pixel.channel;
        elem gradient = ((const elem *)pool->results_grad)[result];
        if (pool->kind == POOL_AVERAGE)
            sum += gradient * (1 / pixel_count(taps_inside(pool->axes, window)));
        else if (find_winner(pool, (struct window_element){pixel.image, pixel.channel, window}) == index)
            sum += gradient;
    }
    ((elem *)pool->out)[index] = sum;
}
DEFINE_KERNEL(TYPED(pool_grad), pool_grad_element, 1)

// Convolutions

// A pixel's channels; NULL in the padding.
FORMULA const elem *image_pixel(const struct conv_job *conv, size_t image, struct window_point window,
                                struct window_point tap) {
    const struct window_axis *axes = conv->axes;
    struct window_point at = position_of(axes, window, tap);
    if (!window_is_inside(axes, at.z) || !window_is_inside(axes + 1, at.y) || !window_is_inside(axes + 2, at.x))
        return NULL;
    return (const elem *)conv->images + pixel_index(image, at, SIZES(axes, in)) * conv->channels;
}

// A tap's [channels / groups, out_channels].
FORMULA const elem *filter_tap(const struct conv_job *conv, struct window_point tap, size_t depth) {
    return (const elem *)conv->filter + pixel_index(0, tap, SIZES(conv->axes, size)) * depth * conv->out_channels;
}

FORMULA void conv_element(const struct device_job *job, size_t index) {
    const struct conv_job *conv = &job->conv;
    struct window_element result = element_at(index, SIZES(conv->axes, out), conv->out_channels);
    size_t depth = conv->channels / conv->groups, first = result.channel / (conv->out_channels / conv->groups) * depth;
    struct window_box taps = all_taps(conv->axes);
    elem sum = 0;
    FOR_POINTS(tap, taps) {
        const elem *pixel = image_pixel(conv, result.image, result.at, tap);
        const elem *weights = filter_tap(conv, tap, depth) + result.channel;
        for (size_t i = 0; i < depth; i++) sum += (pixel ? pixel[first + i] : 0) * weights[i * conv->out_channels];
    }
    ((elem *)conv->results)[index] = sum;
}
DEFINE_KERNEL(TYPED(conv), conv_element, 1)

// The window that has this tap on `position`; negative if none has.
FORMULA int64_t window_with(const struct window_axis *axis, int64_t tap, int64_t position) {
    int64_t distance = position - window_position(axis, 0, tap), window = distance / axis->stride;
    return window * axis->stride == distance && window < axis->out ? window : -1;
}

FORMULA void images_grad_element(const struct device_job *job, size_t index) {
    const struct conv_job *conv = &job->conv;
    const struct window_axis *axes = conv->axes;
    struct window_element pixel = element_at(index, SIZES(axes, in), conv->channels);
    size_t depth = conv->channels / conv->groups, width = conv->out_channels / conv->groups;
    size_t first = pixel.channel / depth * width;
    struct window_box taps = all_taps(axes);
    elem sum = 0;
    FOR_POINTS(tap, taps) {
        struct window_point window = {window_with(axes, tap.z, pixel.at.z), window_with(axes + 1, tap.y, pixel.at.y),
                                      window_with(axes + 2, tap.x, pixel.at.x)};
        bool exists = window.z >= 0 && window.y >= 0 && window.x >= 0;
        if (!exists && !conv->depthwise) continue;
        const elem *weights = filter_tap(conv, tap, depth) + pixel.channel % depth * conv->out_channels;
        size_t result = pixel_index(pixel.image, window, SIZES(axes, out)) * conv->out_channels;
        for (size_t i = first; i < first + width; i++)
            sum += (exists ? ((const elem *)conv->results)[result + i] : 0) * weights[i];
    }
    ((elem *)conv->images)[index] = sum;
}
DEFINE_KERNEL(TYPED(conv_images_grad), images_grad_element, 1)

// Fills [shares, filter], where each share has the terms of some of the windows. Neighbouring threads read neighbouring
// channels. A thread may have many terms, so it adds them as doubles.
FORMULA void filter_grad_element(const struct device_job *job, size_t index) {
    const struct conv_job *conv = &job->conv;
    size_t depth = conv->channels / conv->groups, out_channel = index % conv->out_channels;
    struct window_element tap = element_at(index / conv->out_channels, SIZES(conv->axes, size), depth);
    size_t channel = out_channel / (conv->out_channels / conv->groups) * depth + tap.channel;
    size_t shares = job->count / (volume(SIZES(conv->axes, size)) * depth * conv->out_channels);
    size_t width = (size_t)conv->axes[AXIS_WIDTH].out, windows = conv->batch * volume(SIZES(conv->axes, out));
    size_t each = CEIL_DIV(windows, shares), first = tap.image * each;
    struct window_element window = element_at(first, SIZES(conv->axes, out), 1);
    double sum = 0;
    for (size_t i = first; i < MIN(first + each, windows); i++, window.at.x++) {
        if ((size_t)window.at.x == width) window = element_at(i, SIZES(conv->axes, out), 1);
        const elem *pixel = image_pixel(conv, window.image, window.at, tap.at);
        sum += (pixel ? pixel[channel] : 0) * ((const elem *)conv->results)[i * conv->out_channels + out_channel];
    }
    ((elem *)conv->filter)[index] = (elem)sum;
}
DEFINE_KERNEL(TYPED(conv_filter_grad), filter_grad_element, 1)
