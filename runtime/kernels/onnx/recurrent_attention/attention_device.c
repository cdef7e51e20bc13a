// Attention on a device: two batches of products, and one job for all that happens to the scores in between.
#include "runtime/kernels/cores/matmul.h"
#include "runtime/kernels/device/launch.h"
#include "runtime/kernels/onnx/recurrent_attention/attention.h"

static bool lies_in_planes(const struct heads *heads) {
    return heads->position_step == heads->size && heads->head_step == heads->length * heads->size &&
           heads->batch_step == heads->count * heads->head_step;
}

static struct heads planes_of(const gdbg_tensor *matrices, const struct heads *like) {
    return heads_at(matrices, 0,
                    SHAPE((int64_t)like->batch, (int64_t)like->count, (int64_t)like->length, (int64_t)like->size));
}

// A matrix for each of `groups` groups of heads in each item: a view if they lie so, and otherwise undefined.
static gdbg_status *matrices_for(const struct core_env *env, const struct heads *heads, size_t groups,
                                 gdbg_tensor **out) {
    const struct shape *shape =
        SHAPE((int64_t)(heads->batch * groups), (int64_t)(heads->count / groups * heads->length), (int64_t)heads->size);
    if (!lies_in_planes(heads)) return tensor_new_on(env->device, heads->dtype, shape, out);
    return tensor_view((gdbg_tensor *)heads->tensor, heads->dtype, shape, heads->first * dtype_size(heads->dtype), out);
}

static gdbg_status *read_matrices(const struct core_env *env, const struct heads *heads, size_t groups,
                                  gdbg_tensor **out) {
    TRY(matrices_for(env, heads, groups, out));
    struct heads planes = planes_of(*out, heads);
    return lies_in_planes(heads) ? NULL : heads_copy(env, &planes, 0, heads);
}

// A bias that the host has made goes up as `*copy`.
static gdbg_status *locate_bias(const struct core_env *env, const struct attention *attention,
                                const struct score_bias *bias, struct attention_bias *out, gdbg_tensor **copy) {
    const gdbg_tensor *tensor = bias->tensor;
    *out = (struct attention_bias){
        bias->data, .width = attention->keys.length, {bias->batch_step, bias->head_step, bias->query_step}};
    if (!tensor) return bias->data ? UPLOAD(env, attention->queries.dtype, bias->count, out->values, copy) : NULL;
    out->is_mask = tensor->dtype == DT_BOOL;
    out->width = (size_t)tensor->shape.dims[tensor->shape.rank - 1];
    // An empty mask has no address, and bars every key. Any other address will do, since none of it is read.
    return ADDRESS(env, tensor->count ? tensor : attention->out.tensor, out->values);
}

static gdbg_status *weigh_keys(const struct core_env *env, const struct attention *attention, gdbg_tensor *scores) {
    const struct heads *queries = &attention->queries;
    if (scores->count == 0) return NULL;
    struct device_job job = {JOB_ATTENTION, scores->dtype, queries->batch * queries->count * queries->length,
                             .attention = {attention->causal, queries->count, queries->length, attention->keys.length,
                                           attention->spans->first_query, attention->scale, attention->softcap}};
    AUTO(gdbg_tensor) first = NULL;
    AUTO(gdbg_tensor) second = NULL;
    TRY(locate_bias(env, attention, &attention->biases[0], &job.attention.biases[0], &first));
    TRY(locate_bias(env, attention, &attention->biases[1], &job.attention.biases[1], &second));
    TRY(ADDRESS(env, scores, job.attention.scores));
    return device_launch(env->device, &job);
}

// The heads of queries that share their keys make one matrix.
gdbg_status *attention_launch(const struct core_env *env, const struct attention *attention) {
    size_t groups = attention->keys.count;
    AUTO(gdbg_tensor) queries = NULL;
    AUTO(gdbg_tensor) keys = NULL;
    AUTO(gdbg_tensor) values = NULL;
    AUTO(gdbg_tensor) scores = NULL;
    AUTO(gdbg_tensor) out = NULL;
    TRY(read_matrices(env, &attention->queries, groups, &queries));
    TRY(read_matrices(env, &attention->keys, groups, &keys));
    TRY(read_matrices(env, &attention->values, groups, &values));
    const int64_t *dims = queries->shape.dims;
    TRY(tensor_new_on(env->device, queries->dtype, SHAPE(dims[0], dims[1], keys->shape.dims[1]), &scores));
    TRY(matmul_run(env, &(struct matmul){queries, keys, .b_transposed = true}, scores));
    TRY(weigh_keys(env, attention, scores));
    TRY(matrices_for(env, &attention->out, groups, &out));
    TRY(matmul_run(env, &(struct matmul){scores, values}, out));
    struct heads planes = planes_of(out, &attention->out);
    return lies_in_planes(&attention->out) ? NULL : heads_copy(env, &attention->out, 0, &planes);
}
