// Ops that rank the elements along the last axis: TopK, NthElement and InTopK.
#include "runtime/kernels/reduce/top_k.h"

#include "base/interrupt.h"
#include "runtime/kernels/device/launch.h"
#include "runtime/kernels/move.h"
#include "runtime/kernels/reduce/kernels.h"
#include "runtime/tensor/convert.h"

#include <inttypes.h>
#include <math.h>

enum { KEY_BLOCK = 256 };
static const uint64_t sign_bit = (uint64_t)1 << 63;

static void float_keys(uint64_t *keys, const void *elements, enum dtype dtype, size_t count) {
    double values[KEY_BLOCK];
    convert_elements(values, DT_FLOAT64, elements, dtype, count);
    memcpy(keys, values, count * sizeof *keys);
    for (size_t i = 0; i < count; i++) {
        uint64_t magnitude = keys[i] & ~sign_bit;
        keys[i] = isnan(values[i]) ? UINT64_MAX : keys[i] & sign_bit ? sign_bit - magnitude : sign_bit + magnitude;
    }
}

void order_keys(uint64_t *keys, const void *elements, enum dtype dtype, size_t count) {
    if (dtype_is_float(dtype)) {
        for (size_t at = 0; at < count; at += KEY_BLOCK)
            float_keys(keys + at, (const char *)elements + at * dtype_size(dtype), dtype, MIN(KEY_BLOCK, count - at));
        return;
    }
    convert_elements(keys, DT_UINT64, elements, dtype, count);
    for (size_t i = 0; dtype_kind(dtype) == KIND_SIGNED && i < count; i++) keys[i] ^= sign_bit;
}

struct top_candidate {
    uint64_t key;
    int64_t position;
};

static bool is_worse(struct top_candidate a, struct top_candidate b) {
    return a.key < b.key || (a.key == b.key && a.position > b.position);
}

// Puts `item` in the hole at `at` of a heap whose root is its worst.
static void sift_down(struct top_candidate *heap, size_t count, size_t at, struct top_candidate item) {
    for (size_t child = 2 * at + 1; child < count; at = child, child = 2 * at + 1) {
        if (child + 1 < count && is_worse(heap[child + 1], heap[child])) child++;
        if (!is_worse(heap[child], item)) break;
        heap[at] = heap[child];
    }
    heap[at] = item;
}

struct top_selection {
    const struct kernel_call *call;
    const gdbg_tensor *in;
    size_t length, k;
    uint64_t flip; // all ones to select the least
    bool only_last;
    struct top_candidate *heaps; // k for each worker
};

// Leaves the best k of a row in `heap`.
static void select_best(const struct top_selection *job, const char *row, struct top_candidate *heap) {
    enum dtype dtype = job->in->dtype;
    // Placeholders that any element beats.
    for (size_t i = 0; i < job->k; i++) heap[i] = (struct top_candidate){0, INT64_MAX};
    for (size_t at = 0; at < job->length && !interrupt_is_pending(); at += KEY_BLOCK) {
        uint64_t keys[KEY_BLOCK];
        size_t count = MIN(KEY_BLOCK, job->length - at);
        order_keys(keys, row + at * dtype_size(dtype), dtype, count);
        for (size_t i = 0; i < count; i++) {
            struct top_candidate item = {keys[i] ^ job->flip, (int64_t)(at + i)};
            if (UNLIKELY(is_worse(heap[0], item))) sift_down(heap, job->k, 0, item);
        }
    }
}

static void select_tile(void *context, struct tile tile) {
    const struct top_selection *job = context;
    const gdbg_tensor *input = job->in;
    gdbg_tensor *const *out = job->call->out;
    size_t size = dtype_size(input->dtype), kept = job->only_last ? 1 : job->k;
    struct top_candidate *heap = job->heaps + (size_t)tile.worker * job->k;
    for (size_t index = tile.begin; index < tile.end; index++) {
        const char *row = tensor_element(input, index * job->length);
        select_best(job, row, heap);
        // The heap gives up its worst first, so results are written from the back.
        for (size_t left = kept; left-- > 0; sift_down(heap, left, 0, heap[left])) {
            if (interrupt_is_pending()) return; // so the heap may still hold placeholders
            size_t at = index * kept + left;
            memcpy(tensor_element(out[0], at), row + (size_t)heap[0].position * size, size);
            if (job->only_last) break;
            convert_elements(tensor_element(out[1], at), out[1]->dtype, &heap[0].position, DT_INT64, 1);
        }
    }
}

static gdbg_status *select_rows(const struct kernel_call *call, struct top_selection *job) {
    if (call->out[0]->count == 0) return NULL;
    size_t rows = job->in->count / job->length, grain = parallel_grain(4 * job->length);
    TRY(SCRATCH(call, job->heaps, job->k * (size_t)(rows > grain ? thread_pool_size(call->pool) : 1)));
    return parallel_try(call->pool, rows, grain, select_tile, job);
}

// Sorts positions, which are int64 held in float64 tensors, and gathers by them. They then come down.
static gdbg_status *launch_selection(const struct kernel_call *call, const struct top_selection *selection) {
    const gdbg_tensor *in = selection->in;
    gdbg_tensor *values = call->out[0], *indices = call->out[1];
    if (values->count == 0) return NULL;
    struct device_job job = {JOB_SORT, in->dtype, in->count,
                             .sort = {selection->flip != 0, selection->length, 1, selection->k}};
    struct sort_job *pass = &job.sort;
    TRY(ADDRESS(call, in, pass->in));
    AUTO(gdbg_tensor) positions = NULL;
    for (bool is_last = false; !is_last; pass->run *= 2, pass->from = pass->to) {
        AUTO(gdbg_tensor) previous = STEAL(positions);
        is_last = 2 * pass->run >= pass->length;
        pass->to_length = is_last ? pass->kept : pass->length;
        TRY(tensor_new_on(call->device, DT_FLOAT64, is_last ? &values->shape : &in->shape, &positions));
        TRY(ADDRESS(call, positions, pass->to));
        TRY(device_launch(call->device, &job));
    }
    struct gather_job gather = {
        NULL, pass->in, pass->to, .row = 1, .block_rows = pass->length, .picks = pass->kept, .batch_blocks = 1};
    TRY(ADDRESS(call, values, gather.to));
    TRY(device_launch(call->device, &(struct device_job){JOB_GATHER, in->dtype, values->count, .gather = gather}));
    TRY(tensor_fetch(positions));
    convert_elements(indices->data, indices->dtype, positions->data, DT_INT64, indices->count);
    return NULL;
}

gdbg_status *top_k_output(struct kernel_call *call, const gdbg_tensor *in, int64_t k, bool least) {
    struct shape shape = in->shape;
    struct top_selection job = {call, in, (size_t)shape.dims[shape.rank - 1], (size_t)k, least ? UINT64_MAX : 0};
    shape.dims[shape.rank - 1] = k;
    TRY(kernel_output(call, 0, &shape));
    TRY(kernel_output(call, 1, &shape));
    return call->device ? launch_selection(call, &job) : select_rows(call, &job);
}

// The length of input 0's last axis, which must be more than `rank`, counted from 0.
static gdbg_status *row_length(const struct kernel_call *call, int64_t rank, size_t *out) {
    const gdbg_tensor *input = call->in[0];
    if (!dtype_is_float(input->dtype) && !dtype_is_integer(input->dtype))
        return INVALID("cannot rank elements of %s", dtype_name(input->dtype));
    TRY(kernel_expect_min_rank(call, 0, 1));
    int64_t length = input->shape.dims[input->shape.rank - 1];
    if (length <= rank) {
        return INVALID("the last dimension of input must be at least %" PRIu64 ", but its shape is %s",
                       (uint64_t)rank + 1, SHAPE_TEXT(&input->shape));
    }
    *out = (size_t)length;
    return NULL;
}

struct selection_params {
    int64_t k;
    bool reverse;
};

static gdbg_status *selection_prepare(struct kernel_setup *setup) {
    struct selection_params *params = NULL;
    TRY(KERNEL_PARAMS(setup, params));
    params->k = attr_int(setup->node, "k");
    params->reverse = attr_bool(setup->node, "reverse");
    return NULL;
}

static gdbg_status *top_k_compute(struct kernel_call *call) {
    const struct selection_params *params = call->params;
    int64_t k = 0;
    if (call->in_count == 2)
        TRY(read_size(call, 1, &k));
    else if ((k = params->k) < 0)
        return INVALID("k must not be negative, but is %" PRId64, k);
    TRY(expect_index_output(call, 1));
    TRY(row_length(call, k - 1, &(size_t){0}));
    return top_k_output(call, call->in[0], k, false);
}

static gdbg_status *nth_element_compute(struct kernel_call *call) {
    const struct selection_params *params = call->params;
    int64_t n = 0;
    TRY(read_size(call, 1, &n));
    struct top_selection job = {call, call->in[0], .k = (size_t)n + 1, .flip = params->reverse ? 0 : UINT64_MAX,
                                .only_last = true};
    TRY(row_length(call, n, &job.length));
    struct shape shape = call->in[0]->shape;
    shape.rank--;
    TRY(kernel_output(call, 0, &shape));
    return select_rows(call, &job);
}

// Ties count as in. A target out of range is not in, nor is any in a row that is not all finite.
static bool is_in_top_k(const float *row, int64_t classes, int64_t target, int64_t k) {
    if (target < 0 || target >= classes) return false;
    int64_t better = 0, finite = 0;
    for (int64_t i = 0; i < classes; i++) {
        better += row[i] > row[target];
        finite += isfinite(row[i]) != 0;
    }
    return finite == classes && better < k;
}

static gdbg_status *in_top_k_compute(struct kernel_call *call) {
    const struct selection_params *params = call->params;
    int64_t k = 0;
    if (call->in_count == 3) {
        TRY(kernel_expect_rank(call, 2, 0));
        TRY(kernel_int(call, 2, &k));
    } else {
        k = params->k;
    }
    TRY(kernel_expect_rank(call, 0, 2));
    int64_t rows = call->in[0]->shape.dims[0], classes = call->in[0]->shape.dims[1];
    const int64_t *targets = NULL;
    TRY(kernel_expect_shape(call, 1, SHAPE(rows)));
    TRY(kernel_ints(call, 1, &targets));
    TRY(kernel_output(call, 0, SHAPE(rows)));
    const float *predictions = call->in[0]->data;
    uint8_t *out = call->out[0]->data;
    for (int64_t row = 0; row < rows; row++)
        out[row] = is_in_top_k(predictions + row * classes, classes, targets[row], k);
    return NULL;
}

const struct kernel_def top_k_kernels[] = {
    {"TopK", DT_ANY, top_k_compute, selection_prepare, DEVICE_MOVES},
    {"TopKV2", DT_ANY, top_k_compute, selection_prepare, DEVICE_MOVES},
    {"NthElement", DT_ANY, nth_element_compute, selection_prepare},
    {"InTopK", DT_ANY, in_top_k_compute, selection_prepare},
    {"InTopKV2", DT_ANY, in_top_k_compute, selection_prepare},
    {0},
};
