// Translating axis numbers and lists for each axis from one layout to another, such as NHWC to NCHW.
#include "runtime/kernels/kernel.h"

enum { MOST_AXES = 5 };

struct layout_pair {
    struct bytes from, to;
};

static int64_t place_of(struct bytes layout, char axis) {
    const char *found = memchr(layout.data, axis, layout.size);
    return found ? found - layout.data : -1;
}

static gdbg_status *layouts_prepare(struct kernel_setup *setup) {
    struct layout_pair *layouts = NULL;
    TRY(KERNEL_PARAMS(setup, layouts));
    struct bytes from = attr_string(setup->node, "src_format"), to = attr_string(setup->node, "dst_format");
    *layouts = (struct layout_pair){from, to};
    bool valid = from.size == to.size && (from.size == MOST_AXES - 1 || from.size == MOST_AXES);
    for (size_t i = 0; valid && i < from.size; i++)
        valid = place_of(from, from.data[i]) == (int64_t)i && place_of(to, from.data[i]) >= 0;
    if (valid) return NULL;
    return INVALID("'%.*s' and '%.*s' must name the same 4 or 5 axes, once each", BYTES_ARGS(from), BYTES_ARGS(to));
}

static gdbg_status *map_axes_compute(struct kernel_call *call) {
    const struct layout_pair *layouts = call->params;
    const int64_t *axes = NULL, rank = (int64_t)layouts->from.size;
    int64_t *mapped = NULL;
    TRY(kernel_ints(call, 0, &axes));
    TRY(SCRATCH(call, mapped, call->in[0]->count));
    for (size_t i = 0; i < call->in[0]->count; i++)
        mapped[i] = place_of(layouts->to, layouts->from.data[(axes[i] % rank + rank) % rank]);
    return kernel_output_ints(call, 0, &call->in[0]->shape, mapped);
}

static struct bytes spatial_axes(struct bytes layout, char kept[MOST_AXES]) {
    size_t count = 0;
    for (size_t i = 0; i < layout.size; i++) {
        if (layout.data[i] == 'H' || layout.data[i] == 'W' || (layout.data[i] == 'D' && layout.size == MOST_AXES))
            kept[count++] = layout.data[i];
    }
    return (struct bytes){kept, count};
}

// The list has an element or a pair for each axis, or for each spatial one.
static gdbg_status *permute_compute(struct kernel_call *call) {
    struct layout_pair layouts = *(const struct layout_pair *)call->params;
    const gdbg_tensor *in = call->in[0];
    char kept[2][MOST_AXES];
    if (in->shape.rank != 2) TRY(kernel_expect_rank(call, 0, 1));
    if (in->shape.dims[0] == (int64_t)layouts.from.size - 2)
        layouts = (struct layout_pair){spatial_axes(layouts.from, kept[0]), spatial_axes(layouts.to, kept[1])};
    int64_t count = (int64_t)layouts.from.size;
    TRY(kernel_expect_shape(call, 0, in->shape.rank == 1 ? SHAPE(count) : SHAPE(count, 2)));
    TRY(kernel_output(call, 0, &in->shape));
    for (size_t i = 0, width = (size_t)in->shape.rank; i < (size_t)count; i++) {
        memcpy(tensor_element(call->out[0], (size_t)place_of(layouts.to, layouts.from.data[i]) * width),
               tensor_element(in, i * width), width * dtype_size(in->dtype));
    }
    return NULL;
}

const struct kernel_def array_data_format_kernels[] = {
    {"DataFormatDimMap", DT_ANY, map_axes_compute, layouts_prepare},
    {"DataFormatVecPermute", DT_ANY, permute_compute, layouts_prepare},
    {0},
};
