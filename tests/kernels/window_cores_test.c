// The cores of convolution and pooling against plain loops, on random descriptions.
#include "runtime/kernels/cores/planes.h"
#include "runtime/tensor/convert.h"
#include "tests/kernels/cores.h"
#include "tests/support/tensors.h"

#include <float.h>
#include <math.h>

static void each_fit_counts_and_pads_its_windows(void **state) {
    (void)state;
    static const struct {
        enum window_fit fit;
        int64_t in;
        struct window_request request;
        int64_t out, before, after;
    } cases[] = {
        {FIT_INSIDE, 6, {3, 2, 1}, 2, 0, 0},
        {FIT_INSIDE, 6, {3, 1, 2, 1, 2}, 5, 1, 2},
        {FIT_OVERHANG, 6, {3, 2, 1}, 3, 0, 0},
        {FIT_OVERHANG, 7, {3, 2, 1}, 3, 0, 0},
        {FIT_OVERHANG, 2, {3, 2, 1}, 1, 0, 0},
        {FIT_OVERHANG, 2, {1, 2, 1}, 1, 0, 0},       // the second would start past the image
        {FIT_OVERHANG, 2, {3, 3, 1, 1, 1}, 1, 1, 1}, // and here in the padding
        {FIT_SAME, 6, {3, 2, 1}, 3, 0, 1},
        {FIT_SAME_LOWER, 6, {3, 2, 1}, 3, 1, 0},
        {FIT_SAME_LOWER, 5, {2, 1, 3}, 5, 2, 1},
        {FIT_GIVEN, 6, {3, 2, 1, 1, 0, 7}, 7, 1, 0},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct window_plan plan = window_plan_of(3, true);
        plan.fit = cases[i].fit;
        *window_plan_axis(&plan, 0) = cases[i].request;
        struct windows windows;
        assert_ok(windows_place(&plan, SHAPE(2, 4, cases[i].in), 5, &windows));
        assert_true(shape_equal(&windows.out_shape, SHAPE(2, 5, cases[i].out)));
        assert_int_equal(windows.axes[AXIS_WIDTH].before, cases[i].before);
        assert_int_equal(windows.after[AXIS_WIDTH], cases[i].after);
    }
}

// Lines are shorter and longer than a vector, and one time in six each window is a pixel.
static struct windows random_windows(bool channels_first, int channels, int out_channels, int longest, bool dilates) {
    int rank = random_from(3, 5);
    bool is_pointwise = random_from(0, 5) == 0;
    struct window_plan plan = window_plan_of(rank, channels_first);
    struct shape images = {rank, {random_from(1, 2), channels, channels, channels, channels}};
    plan.fit = is_pointwise ? FIT_INSIDE : (enum window_fit)random_from(FIT_INSIDE, FIT_GIVEN);
    for (int i = 0; i < rank - 2; i++) {
        int size = random_from(1, rank == 5 ? 2 : 4), dilation = dilates && random_from(0, 1) ? random_from(2, 3) : 1;
        int in = (size - 1) * dilation + random_from(1, i == rank - 3 && random_from(0, 1) ? longest : 5);
        images.dims[i + 1 + channels_first] = in;
        if (is_pointwise) continue;
        *window_plan_axis(&plan, i) = (struct window_request){size,
                                                              random_from(0, 1) ? 1 : random_from(2, 3),
                                                              dilation,
                                                              random_from(0, size - 1),
                                                              random_from(0, size - 1),
                                                              random_from(1, in)};
    }
    struct windows windows;
    assert_ok(windows_place(&plan, &images, out_channels, &windows));
    return windows;
}

enum { IN_PADDING = -1, PAST_PADDING = -2 };

// The pixel of an image that a window has under a tap.
static int64_t pixel_under(const struct windows *windows, size_t window, size_t tap) {
    int64_t pixel = 0, step = 1, outside = 0;
    for (int i = SPATIAL_AXES - 1; i >= 0; i--) {
        struct window_axis axis = windows->axes[i];
        int64_t at = (int64_t)window % axis.out * axis.stride + (int64_t)tap % axis.size * axis.dilation - axis.before;
        if (at < 0 || at >= axis.in)
            outside = MIN(outside, at >= axis.in + windows->after[i] ? PAST_PADDING : IN_PADDING);
        pixel += at * step;
        step *= axis.in;
        window /= (size_t)axis.out;
        tap /= (size_t)axis.size;
    }
    return outside ? outside : pixel;
}

struct image_element {
    size_t image, channel, pixel;
};

static size_t index_in_images(const struct windows *windows, struct image_element at) {
    if (windows->channels_first) return (at.image * windows->channels + at.channel) * windows->in_pixels + at.pixel;
    return (at.image * windows->in_pixels + at.pixel) * windows->channels + at.channel;
}

static struct image_element result_at(const struct windows *windows, size_t index) {
    size_t channels = windows->out_channels, pixels = windows->out_pixels, image = index / channels / pixels;
    if (windows->channels_first) return (struct image_element){image, index / pixels % channels, index % pixels};
    return (struct image_element){image, index % channels, index / channels % pixels};
}

// Convolution.

static struct shape filter_shape(const struct conv *conv) {
    const struct windows *windows = &conv->windows;
    int spatial = windows->in_shape.rank - 2;
    bool is_hwio = conv->filter_order == FILTER_HWIO;
    struct shape shape = {spatial + 2};
    for (int i = 0; i < spatial; i++) shape.dims[is_hwio ? i : i + 2] = windows->axes[SPATIAL_AXES - spatial + i].size;
    shape.dims[is_hwio ? spatial + 1 : 0] = (int64_t)windows->out_channels;
    shape.dims[is_hwio ? spatial : 1] = (int64_t)(windows->channels / conv->groups);
    return shape;
}

static gdbg_tensor *goal_of(const struct conv *conv) {
    return conv->goal == GOAL_RESULTS ? conv->results : conv->goal == GOAL_IMAGES ? conv->images : conv->filter;
}

static void make_operands(struct rig *rig, enum dtype dtype, struct conv *conv) {
    const struct windows *windows = &conv->windows;
    struct shape filter = filter_shape(conv);
    conv->images = (conv->goal == GOAL_IMAGES ? rig_output : rig_random)(rig, dtype, &windows->in_shape);
    conv->filter = (conv->goal == GOAL_FILTER ? rig_output : rig_random)(rig, dtype, &filter);
    conv->results = (conv->goal == GOAL_RESULTS ? rig_output : rig_random)(rig, dtype, &windows->out_shape);
    if (conv->goal != GOAL_FILTER && random_from(0, 1)) {
        size_t channels = conv->goal == GOAL_IMAGES ? windows->channels : windows->out_channels;
        conv->bias = rig_random(rig, dtype, SHAPE((int64_t)channels));
    }
    if (conv->goal == GOAL_RESULTS && random_from(0, 2) == 0)
        plant_specials(random_from(0, 1) ? conv->images : conv->filter);
}

// Adds the terms that one result takes part in.
static void convolve_window(const struct conv *conv, size_t result, double *want) {
    const struct windows *windows = &conv->windows;
    size_t taps = windows_taps(windows, 0), depth = windows->channels / conv->groups;
    struct image_element at = result_at(windows, result);
    size_t first = at.channel / (windows->out_channels / conv->groups) * depth;
    for (size_t tap = 0; tap < taps; tap++) {
        int64_t pixel = pixel_under(windows, at.pixel, tap);
        for (size_t i = 0; i < depth; i++) {
            size_t weight = conv->filter_order == FILTER_HWIO ? (tap * depth + i) * windows->out_channels + at.channel
                                                              : (at.channel * depth + i) * taps + tap;
            size_t source = index_in_images(windows, (struct image_element){at.image, first + i, (size_t)pixel});
            if (conv->goal == GOAL_RESULTS)
                want[result] +=
                    (pixel < 0 ? 0 : tensor_double_at(conv->images, source)) * tensor_double_at(conv->filter, weight);
            else if (pixel >= 0 && conv->goal == GOAL_IMAGES)
                want[source] += tensor_double_at(conv->results, result) * tensor_double_at(conv->filter, weight);
            else if (pixel >= 0)
                want[weight] += tensor_double_at(conv->results, result) * tensor_double_at(conv->images, source);
        }
    }
}

static double *convolve(struct rig *rig, const struct conv *conv) {
    const gdbg_tensor *goal = goal_of(conv);
    double *want = rig_doubles(rig, goal);
    size_t inner = conv->windows.channels_first ? shape_span(&goal->shape, 2, goal->shape.rank) : 1;
    for (size_t i = 0; conv->bias && i < goal->count; i++)
        want[i] = tensor_double_at(conv->bias, i / inner % conv->bias->count);
    for (size_t result = 0; result < conv->results->count; result++) convolve_window(conv, result, want);
    return want;
}

static void convolutions_and_their_gradients_agree_with_plain_loops(void **state) {
    struct rig *rig = *state;
    for (int trial = 0; trial < (rig->env.device ? 150 : 600); trial++) {
        int groups = random_from(1, 3), depth = random_from(1, 3);
        struct conv conv = {(enum conv_goal)random_from(GOAL_RESULTS, GOAL_FILTER),
                            (enum filter_order)random_from(0, 1), (size_t)groups};
        conv.windows = random_windows(random_from(0, 1), groups * depth, groups * random_from(1, 6), 20, true);
        conv.depthwise = depth == 1 && conv.windows.in_shape.rank < 5 && random_from(0, 1);
        make_operands(rig, random_float_dtype(), &conv);
        assert_ok(conv_run(&rig->env, &conv));
        assert_near(goal_of(&conv), convolve(rig, &conv), trial);
        rig_clear(rig);
    }
}

static void a_convolution_of_no_channels_is_its_bias(void **state) {
    struct rig *rig = *state;
    struct conv conv = {GOAL_RESULTS, FILTER_OIHW, 1, .windows = random_windows(true, 0, 3, 5, true)};
    make_operands(rig, DT_FLOAT32, &conv);
    conv.bias = rig_random(rig, DT_FLOAT32, SHAPE(3));
    assert_ok(conv_run(&rig->env, &conv));
    assert_near(conv.results, convolve(rig, &conv), 0);
    rig_clear(rig);
}

enum plane_way { MULTIPLY, WEIGH, WEIGH_3X3 };

// Three threads and one must give the same bits. So must each instruction set, but for the tails of a product.
static void check_plane_convolution(struct rig *rig, struct conv conv, enum plane_way way, int trial) {
    make_operands(rig, DT_FLOAT32, &conv);
    const double *want = convolve(rig, &conv);
    const gdbg_tensor *first = NULL;
    for (size_t i = 0; plane_loops_usable(i / 2); i++) {
        const struct plane_loops *loops = plane_loops_usable(i / 2);
        plane_conv_fn *const ways[] = {loops->multiply, loops->weigh, loops->weigh_3x3};
        conv.results = rig_output(rig, DT_FLOAT32, &conv.windows.out_shape);
        assert_ok(ways[way](&(struct core_env){i % 2 ? NULL : rig->env.pool, &rig->scratch}, &conv));
        assert_near(conv.results, want, trial);
        if (first && (i % 2 || way != MULTIPLY)) assert_tensor_equal(conv.results, first);
        first = conv.results;
    }
    rig_clear(rig);
}

static void planes_are_convolved_alike_by_every_instruction_set_and_pool(void **state) {
    struct rig *rig = *state;
    if (rig->env.device) skip();
    for (int trial = 0; trial < 300; trial++) {
        bool weighs = trial % 2;
        int groups = random_from(1, weighs ? 12 : 2), depth = weighs ? 1 : random_from(1, 4);
        struct conv conv = {GOAL_RESULTS, (enum filter_order)random_from(0, 1), (size_t)groups};
        conv.windows = random_windows(true, groups * depth, groups * random_from(1, weighs ? 2 : 15), 70, true);
        check_plane_convolution(rig, conv, weighs && conv.windows.axes[AXIS_WIDTH].stride <= 2 ? WEIGH : MULTIPLY,
                                trial);
    }
}

static void the_loop_for_3x3_windows_takes_any_padding_and_size(void **state) {
    struct rig *rig = *state;
    if (rig->env.device) skip();
    for (int trial = 0; trial < 60; trial++) {
        int channels = random_from(1, 3), stride = random_from(1, 2);
        struct window_plan plan = window_plan_of(4, true);
        for (int i = 0; i < 2; i++)
            *window_plan_axis(&plan, i) = (struct window_request){3, stride, 1, random_from(0, 3), random_from(0, 3)};
        struct conv conv = {GOAL_RESULTS, (enum filter_order)random_from(0, 1), (size_t)channels};
        const struct shape *images =
            trial % 10 ? SHAPE(2, channels, random_from(3, 9), random_from(3, 40)) : SHAPE(1, channels, 40, 300);
        assert_ok(windows_place(&plan, images, (int64_t)channels * random_from(1, 2), &conv.windows));
        check_plane_convolution(rig, conv, WEIGH_3X3, trial);
    }
}

static void planes_large_enough_for_many_blocks_and_tiles_are_convolved(void **state) {
    static const struct {
        int64_t channels, out_channels, groups, side, size, stride;
    } cases[] = {{131, 103, 1, 7, 3, 1}, {1200, 7, 1, 13, 1, 1}, {7, 7, 1, 50, 3, 1},   {2, 1, 1, 9, 32, 1},
                 {3, 13, 1, 67, 5, 2},   {70, 70, 70, 37, 3, 1}, {70, 11, 1, 14, 1, 1}, {5, 31, 1, 36, 1, 1},
                 {1160, 2, 1, 4, 1, 1},  {9, 5, 1, 9, 3, 2},     {65, 2, 1, 2, 1, 1}};
    struct rig *rig = *state;
    if (rig->env.device) skip();
    for (size_t i = 0; i < 2 * ARRAY_SIZE(cases); i++) {
        __typeof__(cases[0]) sizes = cases[i / 2];
        struct window_plan plan = window_plan_of(4, true);
        plan.fit = FIT_SAME;
        plan.axes[AXIS_HEIGHT] = plan.axes[AXIS_WIDTH] = (struct window_request){sizes.size, sizes.stride, 1};
        struct conv conv = {GOAL_RESULTS, (enum filter_order)(i % 2), (size_t)sizes.groups};
        assert_ok(
            windows_place(&plan, SHAPE(1, sizes.channels, sizes.side, sizes.side), sizes.out_channels, &conv.windows));
        check_plane_convolution(rig, conv, sizes.groups > 1 ? WEIGH : MULTIPLY, (int)i);
    }
}

// Pooling.

static double pool_in(enum pool_kind kind, double kept, double value, bool is_first) {
    switch (kind) {
    case POOL_AVERAGE: return kept + value;
    case POOL_MAX: return isnan(value) || value > kept ? value : kept;
    case POOL_MAX_FROM_FIRST: return is_first || value > kept ? value : kept;
    case POOL_MAX_TO_LAST: return kept > value ? kept : value;
    default: return value > kept ? value : kept;
    }
}

// `*winner` is the first element that has the result's value, or -1 if the window has no pixels.
static double pool_window(const struct pooling *pooling, size_t result, int64_t *winner) {
    const struct windows *windows = &pooling->windows;
    struct image_element at = result_at(windows, result);
    double kept = pooling->kind == POOL_AVERAGE ? 0 : -INFINITY, count = 0;
    if (pooling->kind == POOL_MAX_OF_NUMBERS) kept = pooling->images->dtype == DT_FLOAT32 ? -FLT_MAX : -DBL_MAX;
    *winner = -1;
    for (size_t tap = 0; tap < windows_taps(windows, 0); tap++) {
        int64_t pixel = pixel_under(windows, at.pixel, tap);
        count += pixel >= 0 || (pixel == IN_PADDING && pooling->counts_padding);
        if (pixel < 0) continue;
        size_t source = index_in_images(windows, (struct image_element){at.image, at.channel, (size_t)pixel});
        double value = tensor_double_at(pooling->images, source),
               next = pool_in(pooling->kind, kept, value, *winner < 0);
        if (*winner < 0 || value > kept) *winner = (int64_t)source;
        kept = next;
    }
    return pooling->kind == POOL_AVERAGE ? kept / count : kept;
}

static void check_pooling(struct rig *rig, struct pooling pooling, int trial) {
    double *want = rig_doubles(rig, pooling.results);
    int64_t *winners = NULL;
    assert_ok(ARENA_NEW(&rig->scratch, winners, pooling.results->count));
    bool lacks_pixels = false;
    for (size_t i = 0; i < pooling.results->count; i++) {
        want[i] = pool_window(&pooling, i, &winners[i]);
        lacks_pixels |= winners[i] < 0;
    }
    if (pooling.kind == POOL_MAX_FROM_FIRST && lacks_pixels) {
        assert_fails(pooling_run(&rig->env, &pooling), GDBG_INVALID_ARGUMENT, "a window has no pixel");
        return;
    }
    assert_ok(pooling_run(&rig->env, &pooling));
    assert_near(pooling.results, want, trial);
    if (pooling.argmax) assert_memory_equal(pooling.argmax, winners, pooling.results->count * sizeof *winners);
    if (!plane_pooling_for(&rig->env, &pooling)) return;
    for (size_t i = 0; plane_loops_usable(i); i++) {
        pooling.results = rig_output(rig, DT_FLOAT32, &pooling.windows.out_shape);
        assert_ok(plane_loops_usable(i)->pool(&rig->env, &pooling));
        assert_near(pooling.results, want, trial);
    }
}

static void pooling_agrees_with_plain_loops(void **state) {
    struct rig *rig = *state;
    for (int trial = 0; trial < 800; trial++) {
        int channels = random_from(1, 18);
        enum dtype dtype = random_float_dtype();
        struct pooling pooling = {(enum pool_kind)random_from(0, POOL_KINDS - 1), random_from(0, 1)};
        if (pooling.kind == POOL_MAX_TO_LAST && rig->env.device) continue;
        pooling.windows = random_windows(random_from(0, 2), channels, channels, 40, true);
        pooling.images = rig_random(rig, dtype, &pooling.windows.in_shape);
        pooling.results = rig_output(rig, dtype, &pooling.windows.out_shape);
        plant_specials(pooling.images);
        if (pooling.kind == POOL_MAX_FROM_FIRST && !rig->env.device && random_from(0, 1))
            assert_ok(ARENA_NEW(&rig->scratch, pooling.argmax, pooling.results->count));
        check_pooling(rig, pooling, trial);
        rig_clear(rig);
    }
}

static void the_gradient_of_a_maximum_goes_to_its_winner(void **state) {
    struct rig *rig = *state;
    for (int trial = 0; trial < 100; trial++) {
        int channels = random_from(1, 18);
        struct pooling pooling = {POOL_MAX_FROM_FIRST,
                                  .windows = random_windows(trial % 2, channels, channels, 20, false)};
        pooling.images = rig_random(rig, DT_FLOAT32, &pooling.windows.in_shape);
        gdbg_tensor *incoming = rig_random(rig, DT_FLOAT32, &pooling.windows.out_shape);
        gdbg_tensor *gradient = rig_output(rig, DT_FLOAT32, &pooling.windows.in_shape);
        double *want = rig_doubles(rig, gradient);
        int64_t winner = 0;
        for (size_t i = 0; i < incoming->count && winner >= 0; i++) {
            pool_window(&pooling, i, &winner);
            if (winner >= 0) want[winner] += tensor_double_at(incoming, i);
        }
        if (winner >= 0) {
            assert_ok(pooling_gradient(&rig->env, &pooling, incoming, gradient));
            assert_near(gradient, want, trial);
        }
        rig_clear(rig);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_fit_counts_and_pads_its_windows),
        cmocka_unit_test(convolutions_and_their_gradients_agree_with_plain_loops),
        cmocka_unit_test(a_convolution_of_no_channels_is_its_bias),
        cmocka_unit_test(planes_are_convolved_alike_by_every_instruction_set_and_pool),
        cmocka_unit_test(the_loop_for_3x3_windows_takes_any_padding_and_size),
        cmocka_unit_test(planes_large_enough_for_many_blocks_and_tiles_are_convolved),
        cmocka_unit_test(pooling_agrees_with_plain_loops),
        cmocka_unit_test(the_gradient_of_a_maximum_goes_to_its_winner),
    };
    return cmocka_run_group_tests(tests, rig_open, rig_close);
}
