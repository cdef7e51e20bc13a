#include "dumps/write/packing.h"

#include "base/interrupt.h"
#include "dumps/format/tfdbg_files.h"
#include "dumps/write/written_run.h"
#include "runtime/graph/weights.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

bool dump_is_packed(const struct dump *dump) { return dump->storage->written && dump->storage->is_packed; }

gdbg_status *run_start_pack(struct written_run *run, struct run_output *output) {
    output->pack = openat(output->folder, PACK_FILE, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (output->pack < 0) return status_errno(errno, "cannot write in the dump folder %s", output->path);
    run->is_packed = run->dump->storage->is_packed = true;
    return NULL;
}

gdbg_status *run_defer_file(struct written_run *run, const struct node *node, struct bytes path,
                            const struct file_job *job) {
    struct deferred_file file = {node, job->holder, path, job->head, job->tail};
    TRY(ALLOCATED(file.path.data = arena_string(&run->arena, path)));
    TRY(ALLOCATED(file.head.data = arena_string(&run->arena, job->head)));
    TRY(VEC_PUSH(&run->deferred, file));
    tensor_retain(file.value);
    return NULL;
}

static void remove_pack(const struct written_run *run) {
    int folder = folder_open_at(run->writer->root.descriptor, run->name);
    if (folder < 0) return;
    unlinkat(folder, PACK_FILE, 0);
    close(folder);
}

// Without its pack, a run is searched for all the files that its index names.
void run_forget_pack(struct written_run *run) {
    if (run->is_half_unpacked) remove_pack(run);
    for (size_t i = 0; i < run->deferred.count; i++) tensor_release(run->deferred.items[i].value);
    free(STEAL(run->deferred.items));
    run->deferred.count = run->deferred.capacity = 0;
    arena_free(&run->arena);
    run->is_packed = run->is_half_unpacked = false;
    if (run->dump) run->dump->storage->is_packed = false;
}

// Laying out

struct run_unpacking {
    struct written_run *run;
    struct run_output output;
    struct text folder, path;
    bool is_another_try;
};

static void run_unpacking_free(struct run_unpacking *self) {
    run_output_give_up(&self->output);
    file_queue_wait(self->run->writer->queue);
    run_output_close(&self->output);
    text_free(&self->folder);
    text_free(&self->path);
}

static gdbg_status *put_file(struct run_unpacking *self, struct file_job job) {
    TRY(interrupt_check());
    TRY(run_output_status(&self->output));
    job.output = &self->output;
    job.replaces = self->is_another_try;
    return file_queue_put(self->run->writer->queue, &job);
}

static gdbg_status *path_of(struct run_unpacking *self, const char *name) {
    text_truncate(&self->path, 0);
    text_printf(&self->path, "%s/%s", self->output.path, name);
    return text_status(&self->path);
}

// A pack that a full disk has cut short gives what it has.
static gdbg_status *unpack_small_files(struct run_unpacking *self) {
    SCOPED(index_reader) reader = {0};
    TRY(path_of(self, INDEX_FILE));
    TRY(index_reader_open(&reader, self->path.data));
    AUTO(mapped_file) pack = NULL;
    TRY(path_of(self, PACK_FILE));
    TRY(regular_file_open(self->path.data, &pack));
    const char *mark = pack->bytes.data;
    for (size_t offset = 0;;) {
        struct index_item item;
        TRY(index_next(&reader, &item));
        uint64_t size = item.kind == ITEM_TENSOR ? item.numbers[TENSOR_FILE_SIZE] : 0;
        if (item.kind == ITEM_NONE || (goes_in_pack(size) && size > pack->bytes.size - offset)) break;
        if (!goes_in_pack(size)) continue;
        if (!index_item_path(&reader, &item, &self->path)) return text_status(&self->path);
        TRY(put_file(self,
                     (struct file_job){.path = text_bytes(&self->path), .head = {pack->bytes.data + offset, size}}));
        offset += size;
        mapped_file_forget_to(pack, &mark, pack->bytes.data + offset);
    }
    return mapped_file_check(pack, NULL);
}

static gdbg_status *write_deferred_files(struct run_unpacking *self) {
    const struct written_run *run = self->run;
    const struct written_model_files *files = &run->writer->files;
    SCOPED(text) twin = {0};
    for (size_t i = 0; i < run->deferred.count; i++) {
        const struct deferred_file *file = &run->deferred.items[i];
        struct file_job job = {
            .path = file->path, .head = file->head, .tail = file->tail, .holder = file->value, .held_anyway = true};
        struct known_constant *known =
            file->node->graph->model == files->model ? files->constants[file->node->id] : NULL;
        if (known && known->file.contents == file->value) reusable_file_share(&known->file, run, &twin, &job);
        TRY(put_file(self, job));
    }
    file_queue_wait(run->writer->queue);
    return run->deferred.count ? model_check_weights(run->deferred.items[0].node->graph->model, NULL) : NULL;
}

static gdbg_status *lay_out(struct written_run *run) {
    if (!run->is_packed) return NULL;
    TRY(recording_await(run));
    const struct dump_root *root = &run->writer->root;
    SCOPED(run_unpacking) self = {
        run, {.folder = -1, .index = -1, .pack = -1}, .is_another_try = run->is_half_unpacked};
    text_printf(&self.folder, "%s/%s", root->path, run->name);
    TRY(text_status(&self.folder));
    self.output.path = self.folder.data;
    self.output.folder = folder_open_at(root->descriptor, run->name);
    if (self.output.folder < 0)
        return errno == ENOENT || errno == EBADF ? NULL : status_errno(errno, "%s", self.output.path);
    run->is_half_unpacked = true;
    TRY(unpack_small_files(&self));
    TRY(write_deferred_files(&self));
    TRY(run_output_status(&self.output));
    recording_close_pack(run);
    run_forget_pack(run);
    return NULL;
}

gdbg_status *dump_lay_out(const struct dump *dump) {
    return dump->storage->written ? lay_out(dump->storage->written) : NULL;
}

gdbg_status *dump_writer_lay_out(struct dump_writer *writer) {
    for (struct written_run *run = writer->oldest; run && writer->packs; run = run->newer) TRY(lay_out(run));
    writer->packs = false;
    return NULL;
}
