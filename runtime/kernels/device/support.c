#include "runtime/kernels/device/support.h"

#include "runtime/tensor/transfer.h"

static bool is_wide_float(enum dtype dtype) { return dtype == DT_FLOAT32 || dtype == DT_FLOAT64; }

bool device_passes_on(const struct node *node, struct kernel_choice choice) {
    (void)node;
    return !choice.widened;
}

bool device_moves(const struct node *node, struct kernel_choice choice) {
    return !choice.widened && node->output_count && dtype_suits_device(node->outputs[0].dtype);
}

bool device_computes(const struct node *node, struct kernel_choice choice) {
    (void)node;
    return is_wide_float(choice.def->dtype) && dtype_suits_device(choice.dtype) && choice.dtype != DT_BOOL;
}

bool device_updates(const struct node *node, struct kernel_choice choice) {
    enum dtype dtype = choice.dtype ? choice.dtype : attr_type(node, "dtype");
    return dtype_suits_device(dtype) && dtype != DT_BOOL;
}

bool device_computes_wide(const struct node *node, struct kernel_choice choice) {
    return is_wide_float(choice.dtype ? choice.dtype : attr_type(node, "dtype"));
}

bool device_reads(enum dtype dtype) {
    return dtype_suits_device(dtype) || dtype == DT_INT8 || dtype == DT_UINT8 || dtype == DT_INT32 || dtype == DT_INT64;
}

bool device_casts(const struct node *node, struct kernel_choice choice) {
    enum dtype from = node->input_ports[0].dtype, to = node->outputs[0].dtype;
    if (dtype_is_integer(to)) return dtype_is_float(from) && dtype_suits_device(from);
    if (!device_moves(node, choice) || attr_bool(node, "Truncate")) return false;
    return (to == DT_BOOL ? dtype_suits_device : device_reads)(from);
}

const struct device_kernel device_as_lender;

const struct device_kernel *device_kernel_of(const struct kernel_def *def) {
    bool borrows = def->device ? def->device == &device_as_lender : def->lender && def->compute == def->lender->compute;
    return borrows ? def->lender->device : def->device;
}

const struct device_kernel *device_kernel_for(const struct node *node, struct kernel_choice choice) {
    const struct device_kernel *kernel = choice.def ? device_kernel_of(choice.def) : NULL;
    return kernel && kernel->suits(node, choice) ? kernel : NULL;
}
