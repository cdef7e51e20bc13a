#pragma once

#include "runtime/kernels/kernel.h"

extern const struct kernel_def queue_handle_kernels[], enqueue_kernels[], dequeue_kernels[];
