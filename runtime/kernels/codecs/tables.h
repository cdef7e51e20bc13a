#pragma once

#include "runtime/kernels/kernel.h"

extern const struct kernel_def picture_kernels[], wav_kernels[];
