// Col2Im: adds blocks, each given as a column, into the image that they slide over.
#include "runtime/kernels/combine.h"
#include "runtime/kernels/onnx/nn/window_attrs.h"

struct block_sum {
    const gdbg_tensor *columns, *images;
    int rank; // of an image
    struct window_axis axes[MAX_RANK];
    struct shape block, places;
};

// Adds what one tap of every block holds. `from` and `to` are positions along the axes before `index`.
static void add_tap(const struct block_sum *sum, const int64_t *tap, int index, size_t from, size_t to) {
    const struct window_axis *axis = &sum->axes[index];
    struct interval inside = steps_within(window_position(axis, 0, tap[index]), axis->stride, axis->out, axis->in);
    bool last = index == sum->rank - 1;
    int64_t run = last && axis->stride == 1 ? inside.end - inside.begin : 1;
    for (int64_t at = inside.begin; at < inside.end; at += run) {
        size_t source = from * (size_t)axis->out + (size_t)at;
        size_t target = to * (size_t)axis->in + (size_t)window_position(axis, at, tap[index]);
        if (last) {
            combine_elements(COMBINE_ADD, sum->images->dtype, tensor_element(sum->images, target),
                             tensor_element(sum->columns, source), (size_t)run);
        } else {
            add_tap(sum, tap, index + 1, source, target);
        }
    }
}

static void add_planes(void *context, struct tile tile) {
    const struct block_sum *sum = context;
    size_t taps = shape_span(&sum->block, 0, sum->rank);
    for (size_t row = tile.begin * taps; row < tile.end * taps; row++) {
        struct shape tap = shape_coordinates(&sum->block, row % taps);
        add_tap(sum, tap.dims, 0, row, row / taps);
    }
}

static gdbg_status *place_blocks(const struct onnx_windows *attrs, const struct shape *image, struct block_sum *sum) {
    sum->rank = sum->places.rank = image->rank;
    TRY(onnx_windows_check(attrs, image->rank));
    for (int i = 0; i < image->rank; i++) {
        int64_t in = image->dims[i], size = sum->block.dims[i];
        bool usable = in >= 0 && in <= INT32_MAX && size >= 1 && size <= INT32_MAX;
        struct window_request request = onnx_window_request(attrs, image->rank, i, size);
        int64_t room = usable ? in + request.before + request.after - (size - 1) * request.dilation - 1 : -1;
        if (room < 0)
            return INVALID("blocks of shape %s do not fit in an image of shape %s", SHAPE_TEXT(&sum->block),
                           SHAPE_TEXT(image));
        sum->places.dims[i] = room / request.stride + 1;
        sum->axes[i] =
            (struct window_axis){in, sum->places.dims[i], size, request.stride, request.dilation, request.before};
    }
    return NULL;
}

static gdbg_status *col2im_compute(struct kernel_call *call) {
    struct block_sum sum = {call->in[0]};
    const struct shape *columns = &sum.columns->shape;
    struct shape image;
    size_t taps = 0, places = 0;
    TRY(combine_check(COMBINE_ADD, sum.columns->dtype));
    TRY(kernel_expect_rank(call, 0, 3));
    TRY(kernel_expect_same_shape(call, 2, 1));
    TRY(kernel_shape(call, 1, &image));
    TRY(kernel_shape(call, 2, &sum.block));
    if (image.rank == 0) return INVALID("image_shape is empty");
    TRY(place_blocks(call->params, &image, &sum));
    TRY(shape_count(&sum.block, &taps));
    TRY(shape_count(&sum.places, &places));
    if ((size_t)columns->dims[1] % taps || (size_t)columns->dims[2] != places)
        return INVALID("input has shape %s, but these blocks need [batch, channels * %zu, %zu]", SHAPE_TEXT(columns),
                       taps, places);
    struct shape shape = {2, {columns->dims[0], columns->dims[1] / (int64_t)taps}};
    TRY(shape_append_span(&shape, &image, 0, image.rank));
    TRY(kernel_output_zeros(call, 0, &shape));
    sum.images = call->out[0];
    parallel_for(call->pool, shape_span(&shape, 0, 2), parallel_grain(taps * places), add_planes, &sum);
    return NULL;
}

const struct kernel_def onnx_col2im_kernels[] = {{"Col2Im", DT_ANY, col2im_compute, onnx_windows_prepare, ALL_OPSETS},
                                                 {0}};
