// How a kernel reaches a lookup table.
#pragma once

#include "runtime/kernels/kernel.h"
#include "runtime/state/lookup_table.h"

// The table in input 0.
static inline MUST_USE gdbg_status *table_of_call(const struct kernel_call *call, struct resource *slot,
                                                  const struct table **out) {
    TRY(kernel_resource(call, 0, slot));
    return store_read(slot->store, slot->id, &table_type, out);
}
