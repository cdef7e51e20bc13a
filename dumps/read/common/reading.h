// What the readers of dumps have in common. They go on past damage, and leave the user a notice.
#pragma once

#include "dumps/format/storage.h"
#include "runtime/codecs/tensor_proto.h"

enum { MOST_DUMPED_SLOTS = MOST_PORTS / 16 };

// Only running out of memory stops a reader.
static inline bool is_fatal(const gdbg_status *problem) {
    return problem && (problem->code == GDBG_RESOURCE_EXHAUSTED || problem->code == GDBG_CANCELLED);
}

// A dump of the run without entries. It takes over `model`, even on failure; NULL gives it an empty one.
MUST_USE gdbg_status *dump_new_for_run(const struct dump_run *run, struct model *model, struct dump **out);

MUST_USE PRINTF_LIKE(2) gdbg_status *dump_add_notice(struct dump *dump, const char *format, ...);
// Names the first few damaged entries in notices, and counts the rest.
MUST_USE gdbg_status *dump_report_damage(struct dump *dump);

// Puts the entries in the order of their times. Those of one time keep their order.
MUST_USE gdbg_status *dump_sort_entries(struct dump *dump);

// Fails unless the message has every element. `file`, which may be NULL, is where it lies.
MUST_USE gdbg_status *read_whole_tensor(const struct tensor_proto *proto, const struct mapped_file *file,
                                        gdbg_tensor **out);

// Gives the entry the dtype, shape, state and statistics of an encoded TensorProto.
MUST_USE gdbg_status *entry_measure(struct dump_entry *entry, struct bytes message, const struct mapped_file *file,
                                    struct arena *arena);

// Also sets the entry's size, if its dtype and every dimension are known.
MUST_USE gdbg_status *entry_set_shape(struct dump_entry *entry, const struct shape *shape, struct arena *arena);

// Forgets all that is known of the entry's value, and records why. Takes over `problem`, and returns it if it is fatal.
MUST_USE gdbg_status *entry_mark_damaged(struct dump_entry *entry, gdbg_status *problem, struct arena *arena);

// Debug ops give their summaries as short vectors, whose elements are mostly counts.
struct summary {
    double at[32 + MAX_RANK];
    size_t size;
};
// Fails if the message has fewer than `least` numbers.
MUST_USE gdbg_status *summary_read(struct bytes message, size_t least, struct summary *out);
// Stores `count` elements from `first` on, which must be counts, through the pointers in `to`.
MUST_USE gdbg_status *summary_counts(const struct summary *summary, size_t first, uint64_t *const *to, size_t count);
#define SUMMARY_COUNTS(summary, first, ...) \
    summary_counts(summary, first, (uint64_t *const[]){__VA_ARGS__}, ARRAY_SIZE(((uint64_t *const[]){__VA_ARGS__})))
// Gives the entry a dtype and `rank` dimensions, of which the last `known` are the elements from `first` on.
MUST_USE gdbg_status *summary_shape(const struct summary *summary, uint64_t dtype, uint64_t rank, size_t first,
                                    size_t known, struct dump_entry *entry, struct arena *arena);
