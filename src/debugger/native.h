// Handing over to gdb, for people who debug a kernel's own C code.
#pragma once

#include "runtime/graph/graph.h"

// Whether a debugger such as gdb is attached to this process.
bool native_debugger_attached(void);

// Traps into that debugger, with `node` in view. Returns false, having done nothing, if there is none.
bool native_trap(const struct node *node);
