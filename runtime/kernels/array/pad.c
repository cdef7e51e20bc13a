// Padding with a constant or with a reflection.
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

struct padding {
    struct shape inner, outer;
    struct margin margins[MAX_RANK];
};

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

// What goes in the margins: `constant`, or if that is NULL a reflection that leaves out `skipped` elements at the edge.
struct pad_filler {
    const gdbg_tensor *constant;
    int64_t skipped;
};

// Fills both margins of `axis`, beside `filled`: the part of `out` that is done.
static gdbg_status *fill_margins(const struct kernel_call *call, gdbg_tensor *out, const struct slice_box *filled,
                                 int axis, struct margin margin, struct pad_filler filler) {
    struct strided_box box;
    box.rank = filled->shape.rank;
    for (int i = 0; i < box.rank; i++) {
        int64_t to_step = filled->steps[i], mirrored_step = i == axis ? -to_step : to_step;
        box.axes[i] = (struct strided_axis){filled->shape.dims[i], to_step, filler.constant ? 0 : mirrored_step};
    }
    int64_t size = filled->shape.dims[axis], step = filled->steps[axis];
    const struct {
        int64_t size, to, from;
    } sides[] = {
        {margin.before, -margin.before, margin.before - 1 + filler.skipped},
        {margin.after, size, size - 1 - filler.skipped},
    };
    for (size_t i = 0; i < ARRAY_SIZE(sides); i++) {
        if (sides[i].size == 0) continue;
        box.axes[axis].size = sides[i].size;
        struct place from = {filler.constant};
        if (!filler.constant) from = (struct place){out, (size_t)(filled->offset + sides[i].from * step)};
        TRY(move_box(call, out, (size_t)(filled->offset + sides[i].to * step), from, &box));
    }
    return NULL;
}

// The interior grows to the whole an axis at a time, so each element is written once.
static gdbg_status *output_padded(struct kernel_call *call, const struct padding *padding, struct pad_filler filler) {
    if (shape_equal(&padding->inner, &padding->outer))
        return kernel_output_reshaped(call, 0, call->in[0], &padding->outer);
    if (call->in[0]->count == 0) {
        if (filler.constant) TRY(tensor_fetch(filler.constant));
        return move_output_filled(call, 0, &padding->outer, filler.constant ? filler.constant->data : NULL);
    }
    TRY(kernel_output(call, 0, &padding->outer));
    struct slice_box filled;
    interior_box(padding, &filled);
    TRY(slice_box_assign(call, call->out[0], &filled, call->in[0]));
    for (int axis = filled.shape.rank - 1; axis >= 0; axis--) {
        TRY(fill_margins(call, call->out[0], &filled, axis, padding->margins[axis], filler));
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
    return output_padded(call, &padding, (struct pad_filler){zero ? zero : call->in[2]});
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
    return output_padded(call, &padding, *filler);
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
