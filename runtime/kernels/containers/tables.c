#include "runtime/kernels/containers/tables.h"

#include "runtime/kernels/registry.h"

const struct kernel_def *const containers_tables[] = {
    branch_kernels, list_kernels, logging_kernels, stack_kernels, tensor_array_kernels, variant_kernels, NULL,
};
