// The source files and stack frames of a Debugger V2 dump.
#pragma once

#include "dumps/format/dump.h"
#include "runtime/graph/source.h"

struct stacks {
    struct dump *dump;
    VEC(const struct source_file *) files; // of the process being read, by position; NULL where one was lost
    struct strmap frames_by_id, by_location;
};

// Adds what one process recorded to the dump's model.
MUST_USE gdbg_status *stacks_read(struct stacks *self, const char *prefix);
void stacks_free(struct stacks *self);

// The stack of an encoded CodeLocation, which must outlive `self`. Frames that are not known are left out.
MUST_USE gdbg_status *stacks_find(struct stacks *self, struct bytes location, const struct source_stack **out);
