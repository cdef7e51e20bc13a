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

bool device_computes_wide(const struct node *node, struct kernel_choice choice) {
    return is_wide_float(choice.dtype ? choice.dtype : attr_type(node, "dtype"));
}

bool device_casts(const struct node *node, struct kernel_choice choice) {
    return device_moves(node, choice) && dtype_suits_device(node->input_ports[0].dtype) && !attr_bool(node, "Truncate");
}

const struct device_kernel *device_kernel_for(const struct node *node, struct kernel_choice choice) {
    const struct device_kernel *kernel = choice.def ? choice.def->device : NULL;
    return kernel && kernel->suits(node, choice) ? kernel : NULL;
}
