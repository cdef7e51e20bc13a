// The runs under a root, and the budget that they share.
#include "dumps/write/written_run.h"

#include <inttypes.h>
#include <time.h>

uint64_t writer_next_time(struct dump_writer *writer) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    uint64_t time = (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_nsec / 1000;
    return writer->last_time = MAX(time, writer->last_time + 1);
}

void writer_notify(const struct dump_writer *writer, const char *text) {
    if (writer->options.notice) writer->options.notice(writer->options.notice_context, text);
}

// Takes a finished run off the list, and off the disk too if `remove_files`.
static void drop_run(struct written_run *run, bool remove_files) {
    struct dump_writer *writer = run->writer;
    run_forget_pack(run);
    if (remove_files) dump_root_remove_run(&writer->root, run->name);
    *(run->older ? &run->older->newer : &writer->oldest) = run->newer;
    *(run->newer ? &run->newer->older : &writer->newest) = run->older;
    writer->cost -= run->cost;
    run->on_disk = false;
    if (!run->dump) free(run);
}

static void evict(struct written_run *run) {
    struct dump_writer *writer = run->writer;
    for (size_t i = 0; run->dump && i < run->dump->entries.count; i++) {
        struct dump_entry *entry = &run->dump->entries.items[i];
        if (entry->value == DUMP_STORED) entry->value = DUMP_OVER_LIMIT;
    }
    drop_run(run, true);
    if (!writer->told_of_removal)
        writer_notify(writer, "the dumps have reached --dump-limit: older runs are being removed");
    writer->told_of_removal = true;
}

void run_charge(struct written_run *run, uint64_t cost) {
    struct dump_writer *writer = run->writer;
    run->cost += cost;
    writer->cost += cost;
    for (struct written_run *old = writer->oldest, *next = NULL; old && writer->cost > writer->options.limit;
         old = next) {
        next = old->newer;
        if (!old->recording) evict(old);
    }
}

bool run_can_afford(const struct written_run *run, uint64_t cost) {
    const struct dump_writer *writer = run->writer;
    uint64_t total = writer->cost + cost;
    for (const struct written_run *old = writer->oldest; old && total > writer->options.limit; old = old->newer) {
        if (!old->recording) total -= old->cost;
    }
    return total <= writer->options.limit;
}

gdbg_status *dump_writer_new(const struct dump_writer_options *options, struct dump_writer **out) {
    AUTO(dump_writer) writer = NULL;
    TRY(NEW(writer, 1));
    writer->options = *options;
    writer->packs = !options->root;
    TRY(dump_root_init(&writer->root, options->root, options->pool));
    *out = STEAL(writer);
    return NULL;
}

void dump_writer_free(struct dump_writer *writer) {
    if (!writer) return;
    file_queue_free(writer->queue);
    model_files_free(&writer->files);
    for (struct written_run *run = writer->oldest, *next = NULL; run; run = next) {
        next = run->newer;
        drop_run(run, !writer->keep);
    }
    if (!writer->keep) dump_root_remove(&writer->root);
    dump_root_free(&writer->root);
    free(writer);
}

void dump_writer_keep(struct dump_writer *writer) {
    writer->keep = true;
    if (!writer->oldest) writer->packs = false;
}

const char *dump_writer_root(const struct dump_writer *writer) { return writer->root.path; }

static void release_run(struct written_run *run) {
    recording_close(run);
    run->dump = NULL;
    if (!run->on_disk) free(run);
}

static gdbg_status *copy_description(struct dump *dump, const struct dump *about) {
    struct arena *arena = &dump->storage->arena;
    dump->model = about->model;
    dump->run = about->run;
    TRY(ALLOCATED(dump->thread = arena_string(arena, bytes_of(about->thread ? about->thread : ""))));
    for (size_t i = 0; i < about->feeds.count; i++) TRY(VEC_PUSH(&dump->feeds, about->feeds.items[i]));
    for (size_t i = 0; i < about->fetches.count; i++) TRY(VEC_PUSH(&dump->fetches, about->fetches.items[i]));
    for (size_t i = 0; i < about->targets.count; i++) TRY(VEC_PUSH(&dump->targets, about->targets.items[i]));
    return ARENA_NEW(arena, dump->storage->disk_names, dump->model->nodes.count);
}

gdbg_status *dump_begin(struct dump_writer *writer, const struct dump *about, struct dump **out) {
    if (!writer->queue) TRY(file_queue_new(thread_pool_size(writer->options.pool), &writer->queue));
    AUTO(dump) dump = NULL;
    TRY(dump_new(&dump));
    TRY(copy_description(dump, about));
    struct written_run *run = NULL;
    TRY(NEW(run, 1));
    *run = (struct written_run){writer, .older = writer->newest, .dump = dump, .on_disk = true};
    *(run->older ? &run->older->newer : &writer->oldest) = run;
    writer->newest = dump->storage->written = run;
    dump->storage->await_files = recording_await;
    dump->storage->release = release_run;

    uint64_t start = writer_next_time(writer);
    snprintf(run->name, sizeof run->name, "run_%" PRIu64 "_%" PRIu64, start, dump->run);
    gdbg_status *status = recording_start(run, start);
    if (status)
        dump_discard(STEAL(dump));
    else
        *out = STEAL(dump);
    return status;
}

void dump_discard(struct dump *dump) {
    struct written_run *run = dump ? dump->storage->written : NULL;
    if (run && run->on_disk) {
        recording_give_up(run);
        recording_close(run);
        drop_run(run, true);
    }
    dump_free(dump);
}
