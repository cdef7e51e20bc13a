#include "dumps/read/tfdbg/tensor_file.h"

#include "dumps/format/tfdbg_files.h"
#include "dumps/read/common/reading.h"

#include <fcntl.h>
#include <math.h>
#include <unistd.h>

static gdbg_status *read_nan_count(struct dump_entry *entry, struct bytes message) {
    struct summary summary;
    TRY(summary_read(message, 1, &summary));
    entry->value = DUMP_SUMMARY;
    entry->detail = DETAIL_NAN_COUNT;
    entry->dtype = edge_dtype(entry->tensor);
    entry->rank = SHAPE_UNKNOWN;
    return SUMMARY_COUNTS(&summary, 0, &entry->stats.nan);
}

static gdbg_status *read_numeric_summary(struct dump_entry *entry, struct bytes message, struct arena *arena) {
    enum { MIN_AT = 8, MAX_AT, MEAN_AT, VARIANCE_AT, DTYPE_AT, RANK_AT, DIMS_AT };
    struct summary summary;
    struct tensor_stats *stats = &entry->stats;
    uint64_t initialised = 0, dtype = 0, rank = 0;
    TRY(summary_read(message, DIMS_AT, &summary));
    TRY(SUMMARY_COUNTS(&summary, 0, &initialised, &entry->count, &stats->nan, &stats->neg_inf, &stats->negative,
                       &stats->zero, &stats->positive, &stats->pos_inf));
    TRY(SUMMARY_COUNTS(&summary, DTYPE_AT, &dtype, &rank));
    TRY(summary_shape(&summary, dtype, rank, DIMS_AT, rank, entry, arena));
    entry->value = initialised ? DUMP_SUMMARY : DUMP_UNINITIALISED;
    if (!initialised) entry->size = 0;
    bool any = stats_finite_count(stats);
    stats->min = any ? summary.at[MIN_AT] : NAN;
    stats->max = any ? summary.at[MAX_AT] : NAN;
    stats->mean = any ? summary.at[MEAN_AT] : NAN;
    stats->std = any ? sqrt(summary.at[VARIANCE_AT]) : NAN;
    return NULL;
}

static gdbg_status *read_event(struct dump_entry *entry, enum debug_op op, const struct mapped_file *file,
                               struct arena *arena) {
    struct bytes message = {0};
    TRY(tfdbg_find_tensor(file->bytes, &message));
    switch (op) {
    case DEBUG_NAN_COUNT: return read_nan_count(entry, message);
    case DEBUG_NUMERIC_SUMMARY: return read_numeric_summary(entry, message, arena);
    default: return entry_measure(entry, message, file, arena);
    }
}

// Most files are small, and reading one costs much less than mapping it. Gives its size, or `room` if it must be
// mapped.
static size_t read_if_small(const char *path, char *buffer, size_t room) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (descriptor < 0) return room;
    ssize_t size = pread(descriptor, buffer, room, 0);
    close(descriptor);
    return size < 0 ? room : (size_t)size;
}

static gdbg_status *read_file(struct dump_entry *entry, const struct tensor_file *listed, struct arena *arena) {
    struct dump_source *source = NULL;
    TRY(ARENA_NEW(arena, source, 1));
    source->path = listed->path;
    entry->source = source;
    char buffer[32 << 10];
    struct mapped_file small = {{buffer, read_if_small(listed->path, buffer, sizeof buffer)}};
    AUTO(mapped_file) large = NULL;
    if (small.bytes.size == sizeof buffer) TRY(regular_file_open(listed->path, &large));
    return status_prefix(read_event(entry, listed->op, large ? large : &small, arena), "%s is damaged", listed->path);
}

struct tensor_files_job {
    struct dump *dump;
    const struct tensor_file *files;
    atomic_bool out_of_memory;
};

static void read_tile(void *context, struct tile tile) {
    struct tensor_files_job *job = context;
    struct arena *arena = &job->dump->storage->thread_arenas.items[tile.worker];
    for (size_t i = tile.begin; i < tile.end; i++) {
        struct dump_entry *entry = &job->dump->entries.items[i];
        if (!status_ok(entry_mark_damaged(entry, read_file(entry, &job->files[i], arena), arena)))
            job->out_of_memory = true;
    }
}

gdbg_status *tensor_files_read(struct dump *dump, const struct tensor_file *files) {
    enum { FILES_IN_A_TILE = 16 };
    AUTO(thread_pool) pool = NULL;
    TRY(thread_pool_new(0, &pool));
    for (int i = 0; i < thread_pool_size(pool); i++) TRY(VEC_PUSH(&dump->storage->thread_arenas, (struct arena){0}));
    struct tensor_files_job job = {dump, files};
    TRY(parallel_try(pool, dump->entries.count, FILES_IN_A_TILE, read_tile, &job));
    return job.out_of_memory ? status_no_memory() : NULL;
}
