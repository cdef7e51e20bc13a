#pragma once

#include "runtime/kernels/kernel.h"

extern const struct kernel_def checkpoint_kernels[];
