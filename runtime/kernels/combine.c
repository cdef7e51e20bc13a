#include "runtime/kernels/combine.h"

#include "runtime/kernels/move.h"
#include "runtime/tensor/convert.h"

static combine_fn *const loops[DT_COUNT] = {
    [DT_FLOAT32] = combine_f32,     [DT_FLOAT64] = combine_f64, [DT_COMPLEX64] = combine_c64,
    [DT_COMPLEX128] = combine_c128, [DT_INT32] = combine_i32,   [DT_INT64] = combine_i64,
    [DT_UINT64] = combine_u64,
};

gdbg_status *combine_check(enum combine how, enum dtype dtype) {
    if (how != COMBINE_ASSIGN && !dtype_is_numeric(dtype)) return INVALID("%s has no arithmetic", dtype_name(dtype));
    if ((how == COMBINE_MIN || how == COMBINE_MAX) && dtype_is_complex(dtype)) {
        return INVALID("%s has no order", dtype_name(dtype));
    }
    return NULL;
}

static void combine_widened(enum combine how, enum dtype dtype, char *to, const char *from, size_t count) {
    enum { BLOCK = 256 };
    enum dtype wide = dtype_is_float(dtype) ? DT_FLOAT32 : DT_INT64;
    union {
        float floats[BLOCK];
        int64_t ints[BLOCK];
    } left, right;
    for (size_t done = 0; done < count; done += BLOCK) {
        size_t part = MIN(count - done, BLOCK), offset = done * dtype_size(dtype);
        convert_elements(&left, wide, to + offset, dtype, part);
        convert_elements(&right, wide, from + offset, dtype, part);
        loops[wide](how, &left, &right, part);
        convert_elements(to + offset, dtype, &left, wide, part);
    }
}

void combine_elements(enum combine how, enum dtype dtype, void *to, const void *from, size_t count) {
    if (how == COMBINE_ASSIGN)
        move_row(to, from, count * dtype_size(dtype));
    else if (loops[dtype])
        loops[dtype](how, to, from, count);
    else
        combine_widened(how, dtype, to, from, count);
}

struct combination {
    enum combine how;
    gdbg_tensor *to;
    const gdbg_tensor *from;
};

static void combine_tile(void *context, struct tile tile) {
    const struct combination *job = context;
    combine_elements(job->how, job->to->dtype, tensor_element(job->to, tile.begin),
                     tensor_element(job->from, tile.begin), tile.end - tile.begin);
}

void combine_tensors(struct thread_pool *pool, enum combine how, gdbg_tensor *to, const gdbg_tensor *from) {
    parallel_for(pool, to->count, parallel_grain(1), combine_tile, &(struct combination){how, to, from});
}
