#include "src/views/entry_index.h"

gdbg_status *entry_index_init(struct entry_index *index, const struct dump *dump) {
    if (!dump) return NULL;
    TRY(NEW(index->latest, dump->model->nodes.count));
    TRY(NEW(index->earlier, dump->entries.count));
    for (size_t i = 0; i < dump->entries.count; i++) {
        size_t *latest = &index->latest[dump->entries.items[i].tensor.node->id];
        index->earlier[i] = *latest;
        *latest = i + 1;
    }
    index->dump = dump;
    return NULL;
}

void entry_index_free(struct entry_index *index) {
    free(index->latest);
    free(index->earlier);
}

// The executions on either side of a moment.
struct bracket {
    const struct dump_entry *before, *after;
};

static struct bracket find_bracket(const struct entry_index *index, struct edge tensor,
                                   const struct dump_entry *moment) {
    struct bracket bracket = {0};
    size_t next = index->dump ? index->latest[tensor.node->id] : 0;
    for (; next && !bracket.before; next = index->earlier[next - 1]) {
        const struct dump_entry *entry = &index->dump->entries.items[next - 1];
        if (tensor.slot >= 0 && entry->tensor.slot != tensor.slot) continue;
        *(moment && entry > moment ? &bracket.after : &bracket.before) = entry;
    }
    return bracket;
}

const struct dump_entry *entry_index_before(const struct entry_index *index, struct edge tensor,
                                            const struct dump_entry *moment) {
    struct bracket bracket = find_bracket(index, tensor, moment);
    return bracket.before ? bracket.before : bracket.after;
}

const struct dump_entry *entry_index_after(const struct entry_index *index, struct edge tensor,
                                           const struct dump_entry *moment) {
    struct bracket bracket = find_bracket(index, tensor, moment);
    return bracket.after ? bracket.after : bracket.before;
}
