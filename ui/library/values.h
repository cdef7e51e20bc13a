// Between the public header's types and our own.
#pragma once

#include "include/gdbg/gdbg.h"
#include "runtime/graph/graph.h"

// A gdbg_node is a node under another name.
static inline const gdbg_node *public_node(const struct node *node) { return (const gdbg_node *)node; }
static inline const struct node *own_node(const gdbg_node *node) { return (const struct node *)node; }

MUST_USE gdbg_status *string_vector(const char *const *strings, size_t count, gdbg_tensor **out);
