// The tensors that a kernel makes or reads on its way to a job.
#include "runtime/kernels/device/launch.h"
#include "runtime/tensor/convert.h"

gdbg_status *tensor_new_for(struct device *device, enum dtype dtype, const struct shape *shape, gdbg_tensor **out) {
    return device && dtype_suits_device(dtype) ? tensor_new_on(device, dtype, shape, out)
                                               : tensor_new(dtype, shape, out);
}

gdbg_status *tensor_convert_for(struct device *device, gdbg_tensor *tensor, enum dtype dtype, gdbg_tensor **out) {
    if (device && dtype_suits_device(tensor->dtype) && dtype_suits_device(dtype))
        return transfer_convert(device, tensor, dtype, out);
    TRY(tensor_fetch(tensor));
    return tensor_convert(tensor, dtype, out);
}

gdbg_status *launch_address(struct device *device, const gdbg_tensor *tensor, size_t first, void **out) {
    *out = NULL;
    if (tensor) TRY(tensor_address(tensor, device, out));
    if (*out) *out = (char *)*out + first * dtype_size(tensor->dtype);
    return NULL;
}

gdbg_status *launch_upload(struct device *device, enum dtype dtype, size_t count, void **pointer, gdbg_tensor **copy) {
    TRY(tensor_from(dtype, SHAPE((int64_t)count), *pointer, copy));
    return tensor_address(*copy, device, pointer);
}
