// Elementwise steps that a core takes on its float32 results while they are still in registers. The bits are those that
// the separate ops give.
#pragma once

#include "runtime/tensor/tensor.h"

struct epilogue {
    const gdbg_tensor *addend; // NULL, or a tensor to add first
    float low, high;           // bounds that a NaN passes. Where they cross, the upper wins.
};
