// A dump's entries by node, so that finding a node's value does not cost a pass over the dump.
#pragma once

#include "dumps/format/dump.h"

struct entry_index {
    const struct dump *dump;  // may be NULL
    size_t *latest, *earlier; // by node id, and by entry: the index of an entry, plus one
};

MUST_USE gdbg_status *entry_index_init(struct entry_index *index, const struct dump *dump);
void entry_index_free(struct entry_index *index);

// The tensor's last execution up to `moment`, or else its first. A NULL moment is the end of the dump, and a slot of -1
// any output. NULL if it has none.
const struct dump_entry *entry_index_before(const struct entry_index *index, struct edge tensor,
                                            const struct dump_entry *moment);
// Its first execution after `moment`, or else its last.
const struct dump_entry *entry_index_after(const struct entry_index *index, struct edge tensor,
                                           const struct dump_entry *moment);
