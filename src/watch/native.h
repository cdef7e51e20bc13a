// Handing over to gdb, for people who debug a kernel's own C code.
#pragma once

#include "base/notifier.h"
#include "runtime/exec/session.h"

// Whether a debugger such as gdb is attached to this process.
bool native_debugger_attached(void);

// Says how to reach the node's kernel, and traps into that debugger. Returns false if there is none to take the trap.
bool native_trap(const struct session *session, const struct node *node, const struct notifier *notifier);
