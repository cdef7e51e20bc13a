#include "runtime/kernels/queues/tables.h"

#include "runtime/kernels/registry.h"

const struct kernel_def *const queues_tables[] = {queue_handle_kernels, enqueue_kernels, dequeue_kernels, NULL};
