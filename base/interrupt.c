#include "base/interrupt.h"

static _Thread_local const atomic_bool *heeded;

const atomic_bool *interrupt_heed(const atomic_bool *flag) {
    const atomic_bool *before = heeded;
    heeded = flag;
    return before;
}

const atomic_bool *interrupt_heeded(void) { return heeded; }

bool interrupt_is_pending(void) { return heeded && atomic_load_explicit(heeded, memory_order_relaxed); }

gdbg_status *interrupt_check(void) { return interrupt_is_pending() ? status_new(GDBG_CANCELLED, "interrupted") : NULL; }
