// RoiAlign and MaxRoiPool, which pool each region of an image into a fixed number of bins. A region whose corners are
// not finite gives NaN.
#include "runtime/elements/elem.h"
#include "runtime/kernels/device/launch.h"
#include "runtime/kernels/onnx/signal_image/choices.h"

#include <inttypes.h>

enum { Y, X }; // the axes; a region's corners come as x, y, x, y
enum { STRIP = 16, MOST_SAMPLES = 1024 };

struct region_attrs {
    int64_t bins[2], samples; // the latter along each axis of a bin, or 0 for one to a pixel
    float scale;
    int takes_max, shifts;
};

static gdbg_status *align_prepare(struct kernel_setup *setup) {
    const struct node *node = setup->node;
    struct region_attrs *attrs = NULL;
    TRY(KERNEL_PARAMS(setup, attrs));
    *attrs = (struct region_attrs){{attr_int(node, "output_height"), attr_int(node, "output_width")},
                                   attr_int(node, "sampling_ratio"),
                                   attr_float(node, "spatial_scale")};
    if (attrs->samples < 0 || attrs->samples > MOST_SAMPLES)
        return INVALID("sampling_ratio is %" PRId64 ", not from 0 to %d", attrs->samples, MOST_SAMPLES);
    TRY(READ_CHOICE(node, "mode", &attrs->takes_max, "avg", "max"));
    return READ_CHOICE(node, "coordinate_transformation_mode", &attrs->shifts, "output_half_pixel", "half_pixel");
}

static gdbg_status *pool_prepare(struct kernel_setup *setup) {
    const struct attr *bins = attr_list(setup->node, "pooled_shape", ATTR_INT);
    struct region_attrs *attrs = NULL;
    if (bins->count != 2) return INVALID("pooled_shape has length %d, not 2", bins->count);
    TRY(KERNEL_PARAMS(setup, attrs));
    *attrs = (struct region_attrs){{bins->ints[Y], bins->ints[X]}, .scale = attr_float(setup->node, "spatial_scale")};
    return NULL;
}

// One bin, for up to STRIP channels.
struct region_bin {
    const struct region_attrs *attrs;
    const elem *planes, *corners;
    size_t channels;
    int64_t size[2], at[2]; // of a plane, and which bin it is
};

typedef void bin_fn(const struct region_bin *bin, elem *results);

// The samples of a bin along one axis. Only those from `begin` to `end` can be on the image.
struct bin_samples {
    elem start, length, count;
    int64_t begin, end;
};

static struct bin_samples samples_of(const struct region_bin *bin, int axis) {
    const struct region_attrs *attrs = bin->attrs;
    elem shift = attrs->shifts ? (elem)0.5 : 0, start = bin->corners[1 - axis] * attrs->scale - shift;
    elem extent = bin->corners[3 - axis] * attrs->scale - shift - start;
    elem length = (attrs->shifts ? extent : MAX(extent, 1)) / (elem)attrs->bins[axis];
    struct bin_samples samples = {start + (elem)bin->at[axis] * length, length, (elem)attrs->samples, 0,
                                  attrs->samples};
    if (attrs->samples || !(length > 0 && length < (elem)0x1p62)) return samples;
    samples.count = MATH(ceil)(length);
    double step = length / samples.count; // above a half, unless there is one sample
    samples.begin = (int64_t)fmin(fmax((-2 - samples.start) / step - 1, 0), samples.count);
    samples.end = MIN((int64_t)samples.count, samples.begin + 2 * bin->size[axis] + 12);
    return samples;
}

struct pixel_pair {
    int64_t pixels[2];
    elem weights[2];
};

// Returns false for a sample that is off the image.
static bool find_neighbours(const struct bin_samples *samples, int64_t index, int64_t size, struct pixel_pair *out) {
    elem position = samples->start + ((elem)index + (elem)0.5) * samples->length / samples->count;
    if (!(position >= -1 && position <= (elem)size) || size == 0) return false;
    position = MIN(MAX(position, 0), (elem)(size - 1));
    int64_t lower = MIN((int64_t)position, size - 1);
    elem fraction = position - (elem)lower;
    *out = (struct pixel_pair){{lower, MIN(lower + 1, size - 1)}, {1 - fraction, fraction}};
    return true;
}

// ONNX's maximum is over the weighted pixels, and not over the samples that they add up to.
static void add_sample(const struct region_bin *bin, const struct pixel_pair *y, const struct pixel_pair *x,
                       elem *results) {
    size_t plane = (size_t)(bin->size[Y] * bin->size[X]);
    for (int corner = 0; corner < 4; corner++) {
        const elem *pixel = bin->planes + y->pixels[corner / 2] * bin->size[X] + x->pixels[corner % 2];
        elem weight = y->weights[corner / 2] * x->weights[corner % 2];
        for (size_t i = 0; i < bin->channels; i++)
            results[i] = bin->attrs->takes_max ? elem_max(results[i], weight * pixel[i * plane])
                                               : results[i] + weight * pixel[i * plane];
    }
}

static void align_bin(const struct region_bin *bin, elem *results) {
    struct bin_samples rows = samples_of(bin, Y), columns = samples_of(bin, X);
    struct pixel_pair y, x;
    double count = fmax((double)rows.count * columns.count, 1), taken = 0;
    for (size_t i = 0; i < bin->channels; i++) results[i] = bin->attrs->takes_max ? -INFINITY : 0;
    for (int64_t row = rows.begin; row < rows.end; row++) {
        if (!find_neighbours(&rows, row, bin->size[Y], &y)) continue;
        for (int64_t column = columns.begin; column < columns.end; column++) {
            if (!find_neighbours(&columns, column, bin->size[X], &x)) continue;
            add_sample(bin, &y, &x, results);
            taken++;
        }
    }
    for (size_t i = 0; i < bin->channels; i++) {
        if (!bin->attrs->takes_max)
            results[i] /= (elem)count;
        else if (taken < count)
            results[i] = elem_max(results[i], 0); // which a sample off the image counts as
    }
}

static void pool_bin(const struct region_bin *bin, elem *results) {
    int64_t begin[2], end[2];
    for (int axis = Y; axis <= X; axis++) {
        elem start = MATH(round)(bin->corners[1 - axis] * bin->attrs->scale), size = (elem)bin->size[axis];
        elem extent = MATH(round)(bin->corners[3 - axis] * bin->attrs->scale) - start + 1;
        elem length = MAX(extent, 1) / (elem)bin->attrs->bins[axis], at = (elem)bin->at[axis];
        begin[axis] = (int64_t)fmin(fmax(MATH(floor)(at * length) + start, 0), size);
        end[axis] = MIN((int64_t)fmin(fmax(MATH(ceil)((at + 1) * length) + start, 0), size), bin->size[axis]);
    }
    for (size_t i = 0; i < bin->channels; i++) {
        const elem *plane = bin->planes + i * (size_t)(bin->size[Y] * bin->size[X]);
        results[i] = begin[Y] < end[Y] && begin[X] < end[X] ? -INFINITY : 0;
        for (int64_t y = begin[Y]; y < end[Y]; y++) {
            for (int64_t x = begin[X]; x < end[X]; x++) results[i] = elem_max(results[i], plane[y * bin->size[X] + x]);
        }
    }
}

struct region_walk {
    const struct kernel_call *call;
    bin_fn *pool;
    size_t *images; // of each region
    size_t channels, strips, bins;
};

static void walk_regions(void *context, struct tile tile) {
    const struct region_walk *walk = context;
    const gdbg_tensor *x = walk->call->in[0], *regions = walk->call->in[1];
    struct region_bin bin = {walk->call->params, .size = {x->shape.dims[2], x->shape.dims[3]}};
    for (size_t item = tile.begin; item < tile.end; item++) {
        size_t region = item / walk->strips, first = item % walk->strips * STRIP;
        bin.corners = tensor_element(regions, (region + 1) * (size_t)regions->shape.dims[1] - 4);
        bin.planes = tensor_element(x, (walk->images[region] * walk->channels + first) * shape_span(&x->shape, 2, 4));
        bin.channels = MIN(walk->channels - first, STRIP);
        bool finite = true;
        for (int i = 0; i < 4; i++) finite = finite && isfinite(bin.corners[i]);
        elem *out = tensor_element(walk->call->out[0], (region * walk->channels + first) * walk->bins), results[STRIP];
        for (size_t at = 0; at < walk->bins; at++) {
            bin.at[Y] = (int64_t)at / bin.attrs->bins[X], bin.at[X] = (int64_t)at % bin.attrs->bins[X];
            if (finite) walk->pool(&bin, results);
            for (size_t i = 0; i < bin.channels; i++) out[i * walk->bins + at] = finite ? results[i] : NAN;
        }
    }
}

// On a device, each bin is a blend of pixels that the host lists.
struct listed_taps {
    VEC(int64_t) starts, sources;
    VEC(double) weights;
};

static void listed_taps_free(struct listed_taps *taps) {
    free(taps->starts.items);
    free(taps->sources.items);
    free(taps->weights.items);
}

static gdbg_status *list_tap(struct listed_taps *taps, int64_t source, double weight) {
    TRY(VEC_PUSH(&taps->sources, source));
    return VEC_PUSH(&taps->weights, weight);
}

// `first` is the first element of the bin's image.
static gdbg_status *list_bin(const struct region_bin *bin, int64_t first, struct listed_taps *taps) {
    for (int i = 0; i < 4; i++) {
        if (!isfinite(bin->corners[i])) return list_tap(taps, 0, NAN);
    }
    struct bin_samples rows = samples_of(bin, Y), columns = samples_of(bin, X);
    struct pixel_pair y, x;
    double count = fmax((double)rows.count * columns.count, 1);
    for (int64_t row = rows.begin; row < rows.end; row++) {
        if (!find_neighbours(&rows, row, bin->size[Y], &y)) continue;
        for (int64_t column = columns.begin; column < columns.end; column++) {
            if (!find_neighbours(&columns, column, bin->size[X], &x)) continue;
            for (int corner = 0; corner < 4; corner++)
                TRY(list_tap(taps, first + y.pixels[corner / 2] * bin->size[X] + x.pixels[corner % 2],
                             y.weights[corner / 2] * x.weights[corner % 2] / count));
        }
    }
    return NULL;
}

static gdbg_status *launch_align(struct kernel_call *call, const struct region_walk *walk) {
    const gdbg_tensor *x = call->in[0], *regions = call->in[1];
    int64_t count = regions->shape.dims[0], channels = (int64_t)walk->channels, bins = (int64_t)walk->bins;
    size_t plane = shape_span(&x->shape, 2, 4);
    if (call->out[0]->count == 0) return NULL;
    TRY(tensor_fetch(regions));
    SCOPED(listed_taps) taps = {0};
    struct region_bin bin = {call->params, .size = {x->shape.dims[2], x->shape.dims[3]}};
    TRY(VEC_PUSH(&taps.starts, 0));
    for (int64_t at = 0; at < count * bins; at++) {
        bin.corners = tensor_element(regions, (size_t)(at / bins * 4));
        bin.at[Y] = at % bins / bin.attrs->bins[X], bin.at[X] = at % bin.attrs->bins[X];
        TRY(list_bin(&bin, (int64_t)(walk->images[at / bins] * walk->channels * plane), &taps));
        TRY(VEC_PUSH(&taps.starts, (int64_t)taps.sources.count));
    }
    AUTO(gdbg_tensor) by_channel = NULL;
    TRY(tensor_new_on(call->device, ELEM_DTYPE, SHAPE(channels, count, bins), &by_channel));
    // Of an empty image there are only the taps that weigh NaN, for which any element will do.
    TRY(launch_blend(call->device, by_channel, plane ? x : regions,
                     (struct blend_job){plane, (size_t)(count * bins), 1, taps.starts.items, taps.sources.items,
                                        taps.weights.items}));
    struct strided_box box = {3, {{count, channels * bins, bins}, {channels, bins, count * bins}, {bins, 1, 1}}};
    return transfer_box(call->device, call->out[0], 0, by_channel, 0, &box);
}

// A region's image is given by the third input, or else by a column before its corners.
static gdbg_status *pool_regions(struct kernel_call *call, bin_fn *pool) {
    const struct region_attrs *attrs = call->params;
    const struct shape *x = &call->in[0]->shape;
    bool has_indices = call->in_count == 3;
    TRY(kernel_expect_rank(call, 0, 4));
    TRY(kernel_expect_rank(call, 1, 2));
    int64_t count = call->in[1]->shape.dims[0];
    TRY(kernel_expect_shape(call, 1, SHAPE(count, has_indices ? 4 : 5)));
    if (has_indices) TRY(kernel_expect_shape(call, 2, SHAPE(count)));
    struct region_walk walk = {call, pool, .channels = (size_t)x->dims[1], CEIL_DIV((size_t)x->dims[1], STRIP)};
    TRY(SCRATCH(call, walk.images, count));
    for (int64_t i = 0; i < count; i++) {
        double image =
            has_indices ? (double)((const int64_t *)call->in[2]->data)[i] : ((const elem *)call->in[1]->data)[5 * i];
        if (!(image >= 0 && image < (double)x->dims[0]))
            return INVALID("region %" PRId64 " is for image %g, but X has shape %s", i, image, SHAPE_TEXT(x));
        walk.images[i] = (size_t)image;
    }
    TRY(kernel_output(call, 0, SHAPE(count, x->dims[1], attrs->bins[Y], attrs->bins[X])));
    walk.bins = shape_span(&call->out[0]->shape, 2, 4);
    if (call->device) return launch_align(call, &walk);
    return parallel_try(call->pool, (size_t)count * walk.strips, parallel_grain(walk.bins * 16 * STRIP), walk_regions,
                        &walk);
}

static gdbg_status *align_compute(struct kernel_call *call) { return pool_regions(call, align_bin); }
static gdbg_status *pool_compute(struct kernel_call *call) { return pool_regions(call, pool_bin); }

static bool device_aligns(const struct node *node, struct kernel_choice choice) {
    return device_computes(node, choice) && bytes_is(attr_string(node, "mode"), "avg");
}

const struct kernel_def TYPED(onnx_region_kernels)[] = {
    {"MaxRoiPool", ELEM_DTYPE, pool_compute, pool_prepare, ALL_OPSETS},
    {"RoiAlign", ELEM_DTYPE, align_compute, align_prepare, ALL_OPSETS, ON_DEVICE(device_aligns)},
    {0},
};
