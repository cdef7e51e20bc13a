// What one write has done to a variable.
#pragma once

#include "src/debugger/queries.h"
#include "src/page/page.h"

// Indented rows for the two values and the elements that differ, and the member `change`. Either value may be NULL.
MUST_USE gdbg_status *change_view(const struct debugger *debugger, const struct node *variable, gdbg_tensor *before,
                                  gdbg_tensor *after, struct page *page);
