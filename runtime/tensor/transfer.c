#include "runtime/tensor/transfer.h"

#include "runtime/device/device.h"
#include "runtime/device/jobs.h"

_Static_assert((int)JOB_MOST_AXES == MAX_RANK, "a job has room for any shape");

static gdbg_status *address_of(const gdbg_tensor *tensor, size_t offset, struct device *device, char **out) {
    void *first = NULL;
    TRY(tensor_address(tensor, device, &first));
    *out = (char *)first + offset * dtype_size(tensor->dtype);
    return NULL;
}

gdbg_status *transfer_box(struct device *device, gdbg_tensor *to, size_t to_offset, const gdbg_tensor *from,
                          size_t from_offset, const struct strided_box *box) {
    struct device_job job = {JOB_COPY, to->dtype, 1, .copy.element_size = dtype_size(to->dtype)};
    for (int i = 0; i < box->rank; i++) job.count *= (size_t)box->axes[i].size;
    if (job.count == 0) return NULL;
    struct strided_box simple;
    strided_simplify(box, (int64_t)job.copy.element_size, &simple);
    for (const struct strided_axis *axis = simple.axes; axis < simple.axes + simple.rank; axis++) {
        if (axis->size == 1) continue;
        job.copy.sizes[job.copy.rank] = axis->size;
        job.copy.to_steps[job.copy.rank] = axis->to_step;
        job.copy.from_steps[job.copy.rank++] = axis->from_step;
    }
    char *source = NULL;
    TRY(address_of(from, from_offset, device, &source));
    TRY(address_of(to, to_offset, device, &job.copy.to));
    job.copy.from = source;
    return device_launch(device, &job);
}

gdbg_status *transfer_fill(struct device *device, gdbg_tensor *to, size_t offset, size_t count, const void *element) {
    if (count == 0) return NULL;
    size_t size = dtype_size(to->dtype);
    struct device_job job = {JOB_COPY, to->dtype, count,
                             .copy = {.element_size = size, .rank = 1, {(int64_t)count}, {(int64_t)size}}};
    if (element) memcpy(&job.copy.value, element, size);
    TRY(address_of(to, offset, device, &job.copy.to));
    return device_launch(device, &job);
}

gdbg_status *transfer_copy(struct device *device, const gdbg_tensor *tensor, gdbg_tensor **out) {
    AUTO(gdbg_tensor) copy = NULL;
    TRY(tensor_new_on(device, tensor->dtype, &tensor->shape, &copy));
    TRY(transfer_box(device, copy, 0, tensor, 0, &(struct strided_box){1, {{(int64_t)tensor->count, 1, 1}}}));
    *out = STEAL(copy);
    return NULL;
}

gdbg_status *transfer_unshare(struct device *device, gdbg_tensor **tensor) {
    if (tensor_claim_on(*tensor, device)) return NULL;
    gdbg_tensor *copy = NULL;
    TRY(transfer_copy(device, *tensor, &copy));
    tensor_replace(tensor, copy);
    return NULL;
}

gdbg_status *transfer_convert(struct device *device, gdbg_tensor *tensor, enum dtype dtype, gdbg_tensor **out) {
    if (tensor->dtype == dtype) {
        *out = tensor_retain(tensor);
        return NULL;
    }
    AUTO(gdbg_tensor) converted = NULL;
    TRY(tensor_new_on(device, dtype, &tensor->shape, &converted));
    struct device_job job = {JOB_CAST, tensor->dtype, tensor->count, .cast.to_dtype = dtype};
    TRY(tensor_address(tensor, device, (void **)&job.cast.from));
    TRY(tensor_address(converted, device, &job.cast.to));
    TRY(device_launch(device, &job));
    *out = STEAL(converted);
    return NULL;
}
