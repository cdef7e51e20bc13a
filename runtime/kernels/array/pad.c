#include "runtime/kernels/array/pad.h"

#include "runtime/kernels/array/strided_slice.h"
#include "runtime/kernels/combine.h"
#include "runtime/kernels/device/support.h"
#include "runtime/kernels/move.h"

#include <inttypes.h>

gdbg_status *margins_read(struct kernel_call *call, int input, int count, struct margin margins[MAX_RANK]) {
    const int64_t *values = NULL;
    TRY(kernel_expect_shape(call, input, SHAPE(count, 2)));
    TRY(kernel_ints(call, input, &values));
    for (int i = 0; i < count; i++, values += 2) {
        margins[i] = (struct margin){values[0], values[1]};
        if (MIN(values[0], values[1]) < 0 || MAX(values[0], values[1]) > INT64_MAX / 4) {
            return INVALID("%s[%d] is [%" PRId64 ",%" PRId64 "], which is negative or too large",
                           kernel_input_name(call, input), i, values[0], values[1]);
        }
    }
    return NULL;
}

static gdbg_status *read_padding(struct kernel_call *call, struct padding *padding) {
    *padding = (struct padding){call->in[0]->shape, call->in[0]->shape};
    TRY(margins_read(call, 1, padding->inner.rank, padding->margins));
    for (int i = 0; i < padding->inner.rank; i++) {
        padding->outer.dims[i] += padding->margins[i].before + padding->margins[i].after;
    }
    return NULL;
}

static void interior_box(const struct padding *padding, struct slice_box *box) {
    slice_box_whole(&padding->outer, box);
    box->shape = padding->inner;
    for (int i = 0; i < box->shape.rank; i++) box->offset += padding->margins[i].before * box->steps[i];
}

// Fills `width` elements along `axis`, before or after `filled`: the part of `out` that is done. A margin that is wider
// than what it copies is filled in pieces, each from the one before.
static gdbg_status *fill_margin(const struct kernel_call *call, gdbg_tensor *out, const struct slice_box *filled,
                                int axis, bool before, int64_t width, struct pad_filler filler) {
    struct strided_box box;
    box.rank = filled->shape.rank;
    for (int i = 0; i < box.rank; i++)
        box.axes[i] =
            (struct strided_axis){filled->shape.dims[i], filled->steps[i], filler.constant ? 0 : filled->steps[i]};
    int64_t size = filled->shape.dims[axis], step = filled->steps[axis];
    bool repeats = filler.constant || filler.pattern == PAD_EDGE || size == 1;
    int64_t most = repeats ? width : size - filler.skipped;
    for (int64_t done = 0; done < width; done += most) {
        int64_t piece = MIN(most, width - done), to = before ? -done - piece : size + done;
        int64_t from = before ? 0 : size - 1, direction = 0;
        if (!repeats && filler.pattern == PAD_WRAP) {
            from = before ? to + size : to - size;
            direction = 1;
        } else if (!repeats) {
            from = before ? to + 2 * piece - 1 + filler.skipped : to - 1 - filler.skipped;
            direction = -1;
        }
        box.axes[axis] = (struct strided_axis){piece, step, direction * step};
        struct place source = {filler.constant};
        if (!filler.constant) source = (struct place){out, (size_t)(filled->offset + from * step)};
        TRY(move_box(call, out, (size_t)(filled->offset + to * step), source, &box));
    }
    return NULL;
}

// The interior grows to the whole an axis at a time, so each element is written once.
gdbg_status *pad_output(struct kernel_call *call, gdbg_tensor *in, const struct padding *padding,
                        struct pad_filler filler) {
    if (shape_equal(&padding->inner, &padding->outer)) return kernel_output_reshaped(call, 0, in, &padding->outer);
    if (in->count == 0) {
        if (filler.constant) TRY(tensor_fetch(filler.constant));
        return move_output_filled(call, 0, &padding->outer, filler.constant ? filler.constant->data : NULL);
    }
    TRY(kernel_output(call, 0, &padding->outer));
    struct slice_box filled;
    interior_box(padding, &filled);
    TRY(slice_box_assign(call, call->out[0], &filled, in));
    for (int axis = filled.shape.rank - 1; axis >= 0; axis--) {
        TRY(fill_margin(call, call->out[0], &filled, axis, true, padding->margins[axis].before, filler));
        TRY(fill_margin(call, call->out[0], &filled, axis, false, padding->margins[axis].after, filler));
        filled.offset -= padding->margins[axis].before * filled.steps[axis];
        filled.shape.dims[axis] = padding->outer.dims[axis];
    }
    return NULL;
}

static gdbg_status *pad_compute(struct kernel_call *call) {
    struct padding padding;
    TRY(read_padding(call, &padding));
    if (call->in_count > 2) TRY(kernel_expect_rank(call, 2, 0));
    AUTO(gdbg_tensor) zero = NULL;
    if (call->in_count <= 2) TRY(tensor_zeros(call->in[0]->dtype, SCALAR_SHAPE, &zero));
    return pad_output(call, call->in[0], &padding, (struct pad_filler){zero ? zero : call->in[2]});
}

static gdbg_status *mirror_prepare(struct kernel_setup *setup) {
    struct pad_filler *filler = NULL;
    TRY(KERNEL_PARAMS(setup, filler));
    filler->skipped = bytes_is(attr_string(setup->node, "mode"), "REFLECT");
    return NULL;
}

static gdbg_status *check_reflection(const struct padding *padding, const struct pad_filler *filler) {
    for (int i = 0; i < padding->inner.rank; i++) {
        int64_t widest = MAX(padding->margins[i].before, padding->margins[i].after);
        if (widest > padding->inner.dims[i] - filler->skipped) {
            return INVALID("axis %d has size %" PRId64 ", too small to mirror a padding of %" PRId64, i,
                           padding->inner.dims[i], widest);
        }
    }
    return NULL;
}

static gdbg_status *mirror_pad_compute(struct kernel_call *call) {
    const struct pad_filler *filler = call->params;
    struct padding padding;
    TRY(read_padding(call, &padding));
    TRY(check_reflection(&padding, filler));
    return pad_output(call, call->in[0], &padding, *filler);
}

// Adds the margins of `axis` to the elements that they mirror.
static void fold_margins(gdbg_tensor *sums, int axis, struct margin margin, size_t skipped) {
    size_t row = shape_span(&sums->shape, axis + 1, sums->shape.rank), size = (size_t)sums->shape.dims[axis];
    for (size_t start = 0; start < sums->count; start += size * row) {
        size_t first = start + (size_t)margin.before * row, last = start + (size - (size_t)margin.after - 1) * row;
        for (size_t i = 0; i < (size_t)margin.before; i++) {
            combine_elements(COMBINE_ADD, sums->dtype, tensor_element(sums, first + (i + skipped) * row),
                             tensor_element(sums, first - (i + 1) * row), row);
        }
        for (size_t i = 0; i < (size_t)margin.after; i++) {
            combine_elements(COMBINE_ADD, sums->dtype, tensor_element(sums, last - (i + skipped) * row),
                             tensor_element(sums, last + (i + 1) * row), row);
        }
    }
}

static gdbg_status *mirror_pad_grad_compute(struct kernel_call *call) {
    const struct pad_filler *filler = call->params;
    const gdbg_tensor *in = call->in[0];
    struct padding padding = {in->shape, in->shape};
    TRY(combine_check(COMBINE_ADD, in->dtype));
    TRY(margins_read(call, 1, in->shape.rank, padding.margins));
    for (int i = 0; i < in->shape.rank; i++)
        padding.inner.dims[i] -= padding.margins[i].before + padding.margins[i].after;
    TRY(check_reflection(&padding, filler));
    AUTO(gdbg_tensor) sums = NULL;
    TRY(tensor_from(in->dtype, &in->shape, in->data, &sums));
    for (int i = 0; i < in->shape.rank; i++) fold_margins(sums, i, padding.margins[i], (size_t)filler->skipped);
    struct slice_box interior;
    interior_box(&padding, &interior);
    return slice_box_output(call, 0, sums, &interior);
}

const struct kernel_def array_pad_kernels[] = {
    {"Pad", DT_ANY, pad_compute, DEVICE_MOVES},
    {"PadV2", DT_ANY, pad_compute, DEVICE_MOVES},
    {"MirrorPad", DT_ANY, mirror_pad_compute, mirror_prepare, DEVICE_MOVES},
    {"MirrorPadGrad", DT_ANY, mirror_pad_grad_compute, mirror_prepare},
    {0},
};
