#include "dumps/read/v2/summary.h"

#include "dumps/read/common/reading.h"
#include "proto/crc32c.h"

enum {
    CURT_HEALTH = 2,
    CONCISE_HEALTH = 3,
    FULL_HEALTH = 4,
    SHAPE_ONLY = 5,
    FULL_TENSOR = 7,
    THREE_SLOTS = 8,
};

// Except in THREE_SLOTS, a summary starts with the tensor's id.

static gdbg_status *read_flag(struct dump_entry *entry, struct bytes message, size_t first, size_t end) {
    struct summary summary;
    TRY(summary_read(message, end, &summary));
    for (size_t i = first; i < end; i++) entry->stats.nan |= summary.at[i] != 0;
    entry->detail = DETAIL_FLAG;
    return NULL;
}

static gdbg_status *read_concise_health(struct dump_entry *entry, struct bytes message) {
    struct summary summary;
    TRY(summary_read(message, 1, &summary));
    entry->detail = DETAIL_BAD_COUNTS;
    return SUMMARY_COUNTS(&summary, 1, &entry->count, &entry->stats.neg_inf, &entry->stats.pos_inf, &entry->stats.nan);
}

static gdbg_status *read_full_health(struct dump_entry *entry, struct bytes message, struct arena *arena) {
    struct summary summary;
    struct tensor_stats *stats = &entry->stats;
    uint64_t dtype = 0, rank = 0;
    TRY(summary_read(message, 1, &summary));
    TRY(SUMMARY_COUNTS(&summary, 2, &dtype, &rank, &entry->count, &stats->neg_inf, &stats->pos_inf, &stats->nan,
                       &stats->negative, &stats->zero, &stats->positive));
    entry->detail = DETAIL_COUNTS;
    // A vector's one dimension is its number of elements.
    return summary_shape(&summary, dtype, rank, 4, rank == 1, entry, arena);
}

static gdbg_status *read_shape(struct dump_entry *entry, struct bytes message, struct arena *arena) {
    enum { DIMS_AT = 4, DIMS_KEPT = 6 };
    struct summary summary;
    uint64_t dtype = 0, rank = 0;
    TRY(summary_read(message, DIMS_AT + DIMS_KEPT, &summary));
    TRY(SUMMARY_COUNTS(&summary, 1, &dtype, &rank, &entry->count));
    return summary_shape(&summary, dtype, rank, DIMS_AT, DIMS_KEPT, entry, arena);
}

static gdbg_status *read_value(struct dump_entry *entry, struct bytes message, const char *path, struct arena *arena) {
    entry->value = DUMP_STORED;
    entry->detail = DETAIL_ALL;
    struct dump_source source = {path, message, crc32c_extend(0, message)};
    TRY(ALLOCATED(entry->source = arena_copy(arena, &source, 1, sizeof source)));
    return entry_measure(entry, message, NULL, arena);
}

static gdbg_status *read_mode(struct dump_entry *entry, uint64_t mode, struct bytes message, const char *path,
                              struct arena *arena) {
    switch (message.size ? mode : 0) {
    case CURT_HEALTH: return read_flag(entry, message, 1, 2);
    case THREE_SLOTS: return read_flag(entry, message, 0, 3);
    case CONCISE_HEALTH: return read_concise_health(entry, message);
    case FULL_HEALTH: return read_full_health(entry, message, arena);
    case SHAPE_ONLY: return read_shape(entry, message, arena);
    case FULL_TENSOR: return read_value(entry, message, path, arena);
    default: return NULL;
    }
}

gdbg_status *entry_from_event(struct dump_entry *entry, uint64_t mode, struct bytes message,
                              const struct debug_event *event, struct arena *arena) {
    entry->value = DUMP_SUMMARY;
    entry->detail = DETAIL_NONE;
    entry->rank = SHAPE_UNKNOWN;
    gdbg_status *problem = read_mode(entry, mode, message, event->path, arena);
    return entry_mark_damaged(entry, status_prefix(problem, "%s is damaged at byte %zu", event->path, event->offset),
                              arena);
}
