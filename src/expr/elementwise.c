#include "src/expr/elementwise.h"

#include "runtime/tensor/convert.h"
#include "src/values/value.h"

struct expr_job {
    loop_fn *loop;
    size_t operand_count;
    const struct operand *operands;
    enum dtype loop_in[MOST_PARAMETERS], loop_out;
    gdbg_tensor *out;
};

static void repeat_element(void *to, const void *element, size_t size, size_t count) {
    memcpy(to, element, size);
    for (size_t done = 1; done < count; done *= 2) memcpy((char *)to + done * size, to, MIN(done, count - done) * size);
}

// Copies `count` elements, from position `begin` on, of `tensor` as if it were stretched to `shape`.
static void copy_stretched(char *to, const gdbg_tensor *tensor, const struct shape *shape, size_t begin, size_t count) {
    size_t size = dtype_size(tensor->dtype);
    int last = shape->rank - 1, added = shape->rank - tensor->shape.rank;
    struct shape at = shape_coordinates(shape, begin);
    while (count) {
        int64_t position = 0;
        for (int i = 0; i < tensor->shape.rank; i++) {
            if (tensor->shape.dims[i] != 1) position = position * tensor->shape.dims[i] + at.dims[added + i];
        }
        size_t run = MIN(count, (size_t)(shape->dims[last] - at.dims[last]));
        if (tensor->shape.dims[last - added] == 1) {
            repeat_element(to, tensor_element(tensor, (size_t)position), size, run);
        } else {
            memcpy(to, tensor_element(tensor, (size_t)position), run * size);
        }
        to += run * size;
        count -= run;
        at.dims[last] = 0;
        for (int i = last - 1; i >= 0 && ++at.dims[i] == shape->dims[i]; i--) at.dims[i] = 0;
    }
}

static void load_block(const struct expr_job *job, size_t operand, size_t begin, size_t count,
                       union value_block *block) {
    const gdbg_tensor *tensor = job->operands[operand].tensor;
    enum dtype dtype = job->loop_in[operand];
    if (tensor->count == job->out->count) {
        convert_elements(block, dtype, tensor_element(tensor, begin), tensor->dtype, count);
        return;
    }
    union value_block stored;
    if (tensor->count == 1) {
        convert_elements(&stored, dtype, tensor->data, tensor->dtype, 1);
        repeat_element(block, &stored, dtype_size(dtype), count);
    } else {
        copy_stretched((char *)&stored, tensor, &job->out->shape, begin, count);
        convert_elements(block, dtype, &stored, tensor->dtype, count);
    }
}

static void compute_tile(void *context, struct tile tile) {
    const struct expr_job *job = context;
    union value_block in[MOST_PARAMETERS], out;
    for (size_t at = tile.begin; at < tile.end; at += BLOCK) {
        size_t count = MIN(BLOCK, tile.end - at);
        for (size_t i = 0; i < job->operand_count; i++) {
            if (at == tile.begin || job->operands[i].tensor->count > 1) load_block(job, i, at, count, &in[i]);
        }
        job->loop(&out, in, count);
        convert_elements(tensor_element(job->out, at), job->out->dtype, &out, job->loop_out, count);
    }
}

static enum dtype computing_dtype(enum dtype common, int rules) {
    if (common != DT_BOOL && !dtype_is_integer(common)) return common;
    if (rules & COMPUTES_FLOAT64) return DT_FLOAT64;
    if (rules & COMPUTES_FLOAT) return dtype_promote(common, DT_FLOAT16);
    return rules & COMPUTES_NUMBER && common == DT_BOOL ? DT_INT8 : common;
}

// Gives a plain number the dtype in which it is used, so that a float32 of 0.1 equals 0.1. An integer that is only
// compared need not fit, and widens `*dtype` instead.
static gdbg_status *adapt_number(struct operand *number, int rules, enum dtype *dtype) {
    if (!dtype_is_integer(*dtype)) return operand_convert(number, *dtype);
    if (rules & GIVES_BOOL) {
        bool fits = *dtype == DT_UINT64 && tensor_double_at(number->tensor, 0) >= 0;
        if (!fits) *dtype = dtype_promote(*dtype, number->tensor->dtype);
        return NULL;
    }
    gdbg_tensor *cast = NULL;
    TRY(value_cast(number->tensor, *dtype, &cast));
    tensor_replace(&number->tensor, cast);
    return NULL;
}

static gdbg_status *choose_dtype(struct call *call, size_t count, enum dtype *dtype) {
    int rules = call->function->variant;
    size_t first = rules & SELECTS ? 1 : 0;
    for (size_t i = 0; i < (rules & TAKES_TRUTHS ? count : first); i++) TRY(operand_to_truth(&call->in[i]));
    TRY(operands_common_dtype(call->in + first, count - first, dtype));
    *dtype = computing_dtype(*dtype, rules);
    for (size_t i = first; i < count; i++) {
        if (call->in[i].form == FORM_NUMBER) TRY(adapt_number(&call->in[i], rules, dtype));
    }
    return NULL;
}

static gdbg_status *make_result(struct call *call, size_t count, enum dtype dtype) {
    struct shape shape = call->in[0].tensor->shape;
    for (size_t i = 1; i < count; i++) {
        if (call->in[i].tensor->shape.rank) TRY(shape_broadcast(&shape, &call->in[i].tensor->shape, &shape));
    }
    for (size_t i = 0; i < count; i++) {
        gdbg_tensor *tensor = call->in[i].tensor;
        if (tensor->dtype != dtype || !shape_equal(&tensor->shape, &shape) || !tensor_claim(tensor)) continue;
        call->out.tensor = tensor_retain(tensor);
        return NULL;
    }
    return tensor_new(dtype, &shape, &call->out.tensor);
}

gdbg_status *elementwise(struct call *call) {
    int rules = call->function->variant;
    struct expr_job job = {.operands = call->in, .operand_count = 1};
    while (job.operand_count < MOST_PARAMETERS && call->in[job.operand_count].tensor) job.operand_count++;
    enum dtype dtype = DT_INVALID;
    TRY(choose_dtype(call, job.operand_count, &dtype));
    enum lane lane = lane_of(dtype);
    job.loop = call->function->loops[lane];
    if (!job.loop) return call_refuse(call, dtype);
    for (size_t i = 0; i < job.operand_count; i++) job.loop_in[i] = lane_dtype(lane);
    if (rules & SELECTS) job.loop_in[0] = DT_BOOL;
    job.loop_out = rules & GIVES_BOOL ? DT_BOOL : lane_dtype(lane);
    if (rules & GIVES_REAL) dtype = dtype_real_part(dtype);
    TRY(make_result(call, job.operand_count, rules & GIVES_BOOL ? DT_BOOL : dtype));
    job.out = call->out.tensor;
    TRY(parallel_try(call->pool, job.out->count, parallel_grain(1), compute_tile, &job));
    return tensor_seal(job.out);
}
