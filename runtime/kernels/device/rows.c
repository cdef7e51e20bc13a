// Ops on a device that take whole rows, some by indices that have been checked on the host: gathers, softmax and the
// cross entropies.
#include "runtime/kernels/device/launch.h"
#include "runtime/kernels/nn/softmax_shapes.h"

// Replaces `*indices`, which are on the host, with a copy on the device that lasts as long as `*holder`.
static gdbg_status *send_indices(const struct kernel_call *call, const int64_t **indices, size_t count,
                                 gdbg_tensor **holder) {
    TRY(tensor_from(DT_INT64, SHAPE((int64_t)count), *indices, holder));
    return ADDRESS(call, *holder, *indices);
}

gdbg_status *launch_gather(const struct kernel_call *call, const gdbg_tensor *params, struct gather_job gather,
                           size_t count) {
    AUTO(gdbg_tensor) positions = NULL;
    TRY(send_indices(call, &gather.positions, count, &positions));
    TRY(ADDRESS(call, params, gather.from));
    TRY(ADDRESS(call, call->out[0], gather.to));
    return device_launch(call->device,
                         &(struct device_job){JOB_GATHER, params->dtype, call->out[0]->count, .gather = gather});
}

static gdbg_status *launch_rows(const struct kernel_call *call, const gdbg_tensor *logits, const gdbg_tensor *out,
                                struct softmax_job softmax) {
    int last = logits->shape.rank - 1;
    softmax.classes = (size_t)logits->shape.dims[last];
    TRY(ADDRESS(call, logits, softmax.logits));
    TRY(ADDRESS(call, out, softmax.out));
    struct device_job job = {JOB_SOFTMAX, logits->dtype, shape_span(&logits->shape, 0, last), .softmax = softmax};
    return logits->count || softmax.losses ? device_launch(call->device, &job) : NULL;
}

gdbg_status *launch_softmax(struct kernel_call *call) {
    TRY(kernel_expect_min_rank(call, 0, 1));
    TRY(kernel_output(call, 0, &call->in[0]->shape));
    return launch_rows(call, call->in[0], call->out[0], (struct softmax_job){.is_log = call->device_kernel->variant});
}

static gdbg_status *launch_cross_entropy(struct kernel_call *call, const gdbg_tensor *logits,
                                         struct softmax_job softmax) {
    TRY(cross_entropy_outputs(call, logits));
    TRY(ADDRESS(call, call->out[0], softmax.losses));
    return launch_rows(call, logits, call->out[1], softmax);
}

gdbg_status *launch_dense_cross_entropy(struct kernel_call *call) {
    AUTO(gdbg_tensor) logits = NULL;
    AUTO(gdbg_tensor) labels = NULL;
    TRY(cross_entropy_dense_operands(call, &logits, &labels));
    struct softmax_job softmax = {0};
    TRY(ADDRESS(call, labels, softmax.weights));
    return launch_cross_entropy(call, logits, softmax);
}

gdbg_status *launch_sparse_cross_entropy(struct kernel_call *call) {
    struct softmax_job softmax = {0};
    TRY(cross_entropy_sparse_labels(call, &softmax.indices));
    AUTO(gdbg_tensor) labels = NULL;
    TRY(send_indices(call, &softmax.indices, call->in[1]->count, &labels));
    return launch_cross_entropy(call, call->in[0], softmax);
}
