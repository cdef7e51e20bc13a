// A run that is being dumped: turns its tensors into items of the index and jobs for the file queue.
#include "dumps/format/tfdbg_files.h"
#include "dumps/write/written_run.h"

#include <assert.h>
#include <inttypes.h>
#include <unistd.h>

// What things take on a usual file system, in bytes.
enum { DISK_BLOCK = 4096, FOLDER_ENTRY = 128, RECORD_FRAME = 16, USUAL_ITEMS_OF_NODE = 160 };
enum { PACKED_AT_ONCE = 256 << 10 };

struct recording {
    struct run_output output;
    uint64_t start;
    uint64_t headroom; // of the budget, left for the index to grow into
    bool told_of_limit;
    bool is_cut;      // calls and loops no longer reach the disk at all
    uint64_t omitted; // entries, since then

    // The numbers that the index has given out.
    uint32_t *node_numbers, node_count; // by node id
    uint64_t frame_count;
    VEC(const char *) devices;

    struct strmap folders;     // the scopes that have been paid for
    struct text items, packed; // for the next job
    size_t paid_items;         // bytes of them
    uint64_t pack_size;
    struct text path, twin, head, scratch;
};

struct numbered_frame {
    struct dump_frame frame;
    uint64_t number;
};

static uint64_t frame_number(const struct dump_frame *frame) {
    return frame ? ((const struct numbered_frame *)frame)->number : 0;
}

static uint64_t file_cost(uint64_t size) { return CEIL_DIV(size, DISK_BLOCK) * DISK_BLOCK + FOLDER_ENTRY; }

// Without loops or recursion, the size of the index is bounded by that of the graph.
static bool is_repetitive(const struct written_run *run) {
    return run->dump->entries.count > 4 * run->dump->model->nodes.count;
}

static void pay_for_items(struct written_run *run, uint64_t other_cost) {
    struct recording *recording = run->recording;
    run_charge(run, recording->items.size - recording->paid_items + other_cost);
    recording->paid_items = recording->items.size;
}

// Sends the items so far, with the file at recording->path that the job describes, if it has any contents.
static gdbg_status *submit(struct written_run *run, struct file_job job) {
    struct recording *recording = run->recording;
    const struct text *texts[] = {&recording->items, &recording->packed, &recording->path, &recording->head,
                                  &recording->scratch};
    for (size_t i = 0; i < ARRAY_SIZE(texts); i++) TRY(text_status(texts[i]));
    size_t size = job.head.size + job.tail.size;
    job.output = &recording->output;
    job.index_items = text_bytes(&recording->items);
    job.packed = text_bytes(&recording->packed);
    if (size) job.path = text_bytes(&recording->path);
    pay_for_items(run, (size ? file_cost(size) : 0) + RECORD_FRAME);
    // After a job is lost, the index would not tell the truth.
    gdbg_status *status = file_queue_put(run->writer->queue, &job);
    recording->items.failed = status != NULL;
    text_truncate(&recording->items, 0);
    text_truncate(&recording->packed, 0);
    recording->paid_items = 0;
    return status;
}

static gdbg_status *submit_reusable(struct written_run *run, struct reusable_file *file, struct file_job job) {
    job.path = text_bytes(&run->recording->path);
    reusable_file_share(file, run, &run->recording->twin, &job);
    return submit(run, job);
}

static gdbg_status *submit_whole(struct written_run *run, struct reusable_file *file) {
    return submit_reusable(run, file, (struct file_job){.tail = {file->contents->data, file->contents->count}});
}

// Things are named in the index when they are first needed.

static gdbg_status *number_node(struct written_run *run, const struct node *node, uint64_t *out) {
    struct recording *recording = run->recording;
    struct dump_storage *storage = run->dump->storage;
    if (!recording->node_numbers[node->id]) {
        const char *disk_name = storage->disk_names[node->id] = disk_name_of(node, &storage->arena);
        TRY(ALLOCATED(disk_name));
        struct index_item item = {ITEM_NODE, .strings[NAMED_NODE] = bytes_of(node->name)};
        if (node->graph->name) item.strings[NAMED_FUNCTION] = bytes_of(node->graph->name);
        if (disk_name != node->name) item.strings[NAMED_ON_DISK] = bytes_of(disk_name);
        index_add_item(&recording->items, &item);
        recording->node_numbers[node->id] = ++recording->node_count;
    }
    *out = recording->node_numbers[node->id];
    return NULL;
}

static gdbg_status *number_device(struct written_run *run, const char *device, uint64_t *out) {
    struct recording *recording = run->recording;
    for (*out = 1; *out <= recording->devices.count; ++*out) {
        if (strcmp(recording->devices.items[*out - 1], device) == 0) return NULL;
    }
    struct written_model_files *files = &run->writer->files;
    TRY(model_files_prepare(files, run->dump));
    TRY(VEC_PUSH(&recording->devices, device));
    index_add_item(&recording->items, &(struct index_item){ITEM_DEVICE, .strings[DEVICE_NAME] = bytes_of(device)});
    layout_graph_path(&recording->path, bytes_of(device), recording->start);
    run_charge(run, file_cost(DISK_BLOCK));
    return submit_whole(run, &files->graph_file);
}

static gdbg_status *add_request(struct written_run *run, enum item_kind kind, struct edge edge) {
    struct index_item item = {kind, .numbers[EDGE_SLOT] = (uint64_t)edge.slot};
    TRY(number_node(run, edge.node, &item.numbers[EDGE_NODE]));
    index_add_item(&run->recording->items, &item);
    return NULL;
}

// Starting and ending

static gdbg_status *describe_run(struct written_run *run, size_t model_size) {
    const struct dump *dump = run->dump;
    struct index_item item = {
        ITEM_RUN,
        .numbers = {[RUN_NUMBER] = dump->run, [RUN_START] = run->recording->start, [RUN_MODEL_SIZE] = model_size},
        .strings[RUN_THREAD] = bytes_of(dump->thread),
        .strings[RUN_MODEL_PATH] = bytes_of(dump->model->path ? dump->model->path : ""),
    };
    index_add_item(&run->recording->items, &item);
    for (size_t i = 0; i < dump->feeds.count; i++) TRY(add_request(run, ITEM_FEED, dump->feeds.items[i]));
    for (size_t i = 0; i < dump->fetches.count; i++) TRY(add_request(run, ITEM_FETCH, dump->fetches.items[i]));
    for (size_t i = 0; i < dump->targets.count; i++)
        TRY(add_request(run, ITEM_TARGET, (struct edge){dump->targets.items[i], 0}));
    return NULL;
}

gdbg_status *recording_start(struct written_run *run, uint64_t start) {
    struct dump_writer *writer = run->writer;
    struct dump *dump = run->dump;
    TRY(NEW(run->recording, 1));
    struct recording *recording = run->recording;
    struct run_output *output = &recording->output;
    output->index = output->pack = output->folder = -1;
    recording->start = start;
    recording->headroom = MIN(dump->model->nodes.count * USUAL_ITEMS_OF_NODE, writer->options.limit / 4);
    TRY(NEW(recording->node_numbers, dump->model->nodes.count));
    TRY(model_files_prepare(&writer->files, dump));
    TRY(dump_root_add_run(&writer->root, run->name, &output->folder, &output->index));
    output->path = dump->folder = arena_printf(&dump->storage->arena, "%s/%s", writer->root.path, run->name);
    TRY(ALLOCATED(dump->folder));
    if (writer->packs) TRY(run_start_pack(run, output));
    run_charge(run, 2 * file_cost(DISK_BLOCK)); // the folder and the index

    TRY(describe_run(run, writer->files.model_file.contents->count));
    text_add(&recording->path, MODEL_FILE);
    TRY(submit_whole(run, &writer->files.model_file));
    layout_metadata_path(&recording->path, dump->run, start);
    tfdbg_encode_metadata(dump, start, &recording->head);
    return submit(run, (struct file_job){.head = text_bytes(&recording->head)});
}

gdbg_status *recording_await(struct written_run *run) {
    if (!run->recording) return NULL;
    if (run->recording->paid_items) TRY(submit(run, (struct file_job){0}));
    file_queue_wait(run->writer->queue);
    return NULL;
}

void recording_close_pack(struct written_run *run) {
    if (!run->recording) return;
    close(run->recording->output.pack);
    run->recording->output.pack = -1;
}

void recording_give_up(struct written_run *run) {
    if (run->recording) run_output_give_up(&run->recording->output);
}

void recording_close(struct written_run *run) {
    struct recording *recording = STEAL(run->recording);
    if (!recording) return;
    file_queue_wait(run->writer->queue);
    run_output_close(&recording->output);
    free(recording->node_numbers);
    free(recording->devices.items);
    strmap_free(&recording->folders);
    text_free(&recording->items);
    text_free(&recording->packed);
    text_free(&recording->path);
    text_free(&recording->twin);
    text_free(&recording->head);
    text_free(&recording->scratch);
    free(recording);
}

// Gives each device a graph of its own nodes, in place of the whole one.
static gdbg_status *partition_graph(struct written_run *run) {
    struct recording *recording = run->recording;
    file_queue_wait(run->writer->queue);
    for (size_t i = 0; i < recording->devices.count; i++) {
        const char *device = recording->devices.items[i];
        layout_graph_path(&recording->path, bytes_of(device), recording->start);
        text_truncate(&recording->head, 0);
        tfdbg_encode_graph(run->dump, device, &recording->head);
        TRY(submit(run, (struct file_job){.head = text_bytes(&recording->head), .replaces = true}));
    }
    return NULL;
}

static gdbg_status *write_end(struct written_run *run, const char *error) {
    struct dump *dump = run->dump;
    struct index_item item = {ITEM_END, .numbers[END_OMITTED] = run->recording->omitted};
    if (error) {
        item.strings[END_ERROR] = bytes_of(error);
        TRY(ALLOCATED(dump->error = arena_string(&dump->storage->arena, bytes_of(error))));
    }
    if (run->recording->devices.count > 1 && dump->entries.count) TRY(partition_graph(run));
    TRY(recording_await(run));
    index_add_item(&run->recording->items, &item);
    TRY(submit(run, (struct file_job){0}));
    file_queue_wait(run->writer->queue);
    return run_output_status(&run->recording->output);
}

gdbg_status *dump_finish(struct dump *dump, const char *error) {
    struct written_run *run = dump->storage->written;
    assert(run && run->recording);
    gdbg_status *status = write_end(run, error);
    recording_close(run);
    dump->finished = !status;
    return status;
}

// Frames and tensors

gdbg_status *dump_add_frame(struct dump *dump, const struct dump_frame *frame, const struct dump_frame **out) {
    struct written_run *run = dump->storage->written;
    assert(run && run->recording);
    struct index_item item = {
        ITEM_FRAME,
        .numbers = {[FRAME_PARENT] = frame_number(frame->parent), [FRAME_PASS] = (uint64_t)(frame->iteration + 1)}};
    TRY(number_node(run, frame->node, &item.numbers[EDGE_NODE]));
    struct numbered_frame *copy = NULL;
    TRY(ARENA_NEW(&dump->storage->arena, copy, 1));
    *copy = (struct numbered_frame){*frame, ++run->recording->frame_count};
    if (!run->recording->is_cut) index_add_item(&run->recording->items, &item);
    *out = &copy->frame;
    return NULL;
}

static uint64_t element_bytes(const gdbg_tensor *tensor) {
    if (tensor->dtype != DT_STRING) return tensor_size(tensor);
    uint64_t size = 0;
    for (size_t i = 0; i < tensor->count; i++) size += ((const struct bytes *)tensor->data)[i].size;
    return size;
}

// An uninitialised variable has the shape that it was declared with, or none.
static gdbg_status *describe_value(struct arena *arena, const gdbg_tensor *value, struct dump_entry *entry) {
    const struct shape *shape = value ? &value->shape : attr_shape(entry->tensor.node, "shape");
    size_t count = 0;
    bool has_shape = value || (shape_is_known(shape) && status_ok(shape_count(shape, &count)));
    entry->rank = has_shape ? shape->rank : 0;
    TRY(ALLOCATED(entry->dims = arena_copy(arena, shape->dims, (size_t)entry->rank, sizeof *shape->dims)));
    if (!value) {
        entry->value = DUMP_UNINITIALISED;
        entry->dtype = edge_dtype(entry->tensor);
        return NULL;
    }
    entry->value = dtype_kind(value->dtype) == KIND_OPAQUE ? DUMP_OPAQUE : DUMP_STORED;
    entry->dtype = value->dtype == DT_REF ? DT_RESOURCE : value->dtype;
    entry->size = element_bytes(value);
    return NULL;
}

// The innermost scope of a name, or of a scope; empty if there is none.
static struct bytes scope_of(struct bytes name) {
    const char *slash = memrchr(name.data, '/', name.size);
    return (struct bytes){name.data, slash ? (size_t)(slash - name.data) : 0};
}

// Decides whether the budget has room for a file, and pays for its new folders if so.
static gdbg_status *make_room(struct written_run *run, const char *disk_name, uint64_t size, bool *has_room) {
    struct recording *recording = run->recording;
    struct bytes innermost = scope_of(bytes_of(disk_name)), paid = innermost;
    uint64_t folders_cost = 0;
    for (; paid.size && !strmap_get(&recording->folders, paid); paid = scope_of(paid))
        folders_cost += file_cost(DISK_BLOCK);
    uint64_t headroom = is_repetitive(run) ? run->writer->options.limit / 4 : recording->headroom;
    *has_room = run_can_afford(run, folders_cost + file_cost(size) + headroom);
    if (!*has_room) return NULL;
    for (struct bytes scope = innermost; scope.size > paid.size; scope = scope_of(scope))
        TRY(strmap_put(&recording->folders, scope, recording));
    run_charge(run, folders_cost);
    return NULL;
}

static void tell_of_limit(struct written_run *run) {
    if (run->recording->told_of_limit) return;
    run->recording->told_of_limit = true;
    char text[160];
    snprintf(text, sizeof text,
             "run %" PRIu64 " is too large for --dump-limit: tensors that do not fit keep only their summary",
             run->dump->run);
    writer_notify(run->writer, text);
}

// Describes the entry's file, or none if the budget has no room for it.
static gdbg_status *plan_file(struct written_run *run, struct dump_entry *entry, gdbg_tensor *value,
                              struct file_job *job) {
    struct recording *recording = run->recording;
    const char *disk_name = run->dump->storage->disk_names[entry->tensor.node->id];
    text_truncate(&recording->head, 0);
    struct bytes tail = tfdbg_encode_tensor(entry, value, disk_name, &recording->scratch, &recording->head);
    bool has_room = false;
    TRY(make_room(run, disk_name, recording->head.size + tail.size, &has_room));
    if (has_room) {
        *job =
            (struct file_job){.head = text_bytes(&recording->head), .tail = tail, .holder = tail.size ? value : NULL};
    } else if (entry->value == DUMP_STORED) {
        entry->value = DUMP_OVER_LIMIT;
        tell_of_limit(run);
    }
    return NULL;
}

// A packed run pays for the files that it does without, so that it is within the budget when it is laid out.
static gdbg_status *add_to_pack(struct written_run *run, const struct file_job *job, struct packed_place *place) {
    struct recording *recording = run->recording;
    *place = (struct packed_place){recording->pack_size, (uint32_t)(job->head.size + job->tail.size)};
    recording->pack_size += place->size;
    text_append(&recording->packed, job->head.data, job->head.size);
    text_append(&recording->packed, job->tail.data, job->tail.size);
    pay_for_items(run, file_cost(place->size));
    bool has_failed = recording->items.failed || recording->packed.failed || recording->head.failed;
    return has_failed || recording->packed.size >= PACKED_AT_ONCE ? submit(run, (struct file_job){0}) : NULL;
}

static gdbg_status *store_file(struct written_run *run, const struct dump_entry *entry, struct file_job job,
                               struct known_constant *constant, struct packed_place *place) {
    struct recording *recording = run->recording;
    size_t size = job.head.size + job.tail.size;
    if (run->is_packed && goes_in_pack(size)) return add_to_pack(run, &job, place);
    if (size) dump_entry_path(run->dump, entry, &recording->path);
    if (!constant || !size) return submit(run, job);
    // Each run may have another feed, and to hold them all would cost memory.
    if (!run->is_packed || entry->fed || !job.tail.size) return submit_reusable(run, &constant->file, job);
    run_charge(run, file_cost(size));
    TRY(submit(run, (struct file_job){0}));
    TRY(run_defer_file(run, entry->tensor.node, text_bytes(&recording->path), &job));
    place->constant = job.holder;
    return NULL;
}

static gdbg_status *write_entry(struct written_run *run, struct dump_entry *entry, gdbg_tensor *value,
                                struct known_constant *constant, struct packed_place *place) {
    struct recording *recording = run->recording;
    struct index_item item = {.numbers = {
                                  [EDGE_SLOT] = (uint64_t)entry->tensor.slot,
                                  [TENSOR_FRAME] = frame_number(entry->frame),
                                  [TENSOR_TIME] = entry->time - recording->start,
                              }};
    TRY(number_device(run, entry->device, &item.numbers[TENSOR_DEVICE]));
    TRY(number_node(run, entry->tensor.node, &item.numbers[EDGE_NODE]));
    struct file_job job = {0};
    TRY(plan_file(run, entry, value, &job));
    item.numbers[TENSOR_FILE_SIZE] = job.head.size + job.tail.size;
    dump_entry_encode(entry, &recording->scratch, &item);
    index_add_item(&recording->items, &item);
    return store_file(run, entry, job, constant, place);
}

// A loop must not fill the disk with summaries. The margin is for the nodes that come after it.
static bool must_omit(struct written_run *run, const struct dump_entry *entry) {
    struct recording *recording = run->recording;
    if (!entry->frame) return false;
    if (!recording->is_cut && is_repetitive(run) && !run_can_afford(run, run->writer->options.limit / 16)) {
        recording->is_cut = true;
        writer_notify(run->writer, "even the summaries have reached --dump-limit: those of later calls and loop passes "
                                   "stay in memory, and `gdbg inspect` will not have them");
    }
    return recording->is_cut;
}

gdbg_status *dump_add(struct dump *dump, const struct dump_entry *entry, gdbg_tensor *value) {
    struct written_run *run = dump->storage->written;
    assert(run && run->recording);
    struct dump_writer *writer = run->writer;
    struct arena *arena = &dump->storage->arena;
    TRY(run_output_status(&run->recording->output));
    TRY(VEC_RESERVE(&dump->entries, 1));
    if (run->is_packed) TRY(VEC_RESERVE(&dump->storage->places, 1));
    struct packed_place place = {0};
    struct dump_entry added = {entry->tensor, entry->frame, entry->device, .time = writer_next_time(writer),
                               .fed = entry->fed};
    if (entry->description) TRY(ALLOCATED(added.description = arena_string(arena, bytes_of(entry->description))));
    TRY(describe_value(arena, value, &added));
    struct known_constant *constant = NULL;
    if (value) TRY(model_files_find_constant(&writer->files, writer->options.pool, &added, value, &constant));
    if (constant)
        added.stats = constant->stats;
    else if (value)
        tensor_measure(writer->options.pool, value, &added.stats);
    if (must_omit(run, &added)) {
        run->recording->omitted++;
        if (added.value == DUMP_STORED) added.value = DUMP_OVER_LIMIT;
    } else {
        TRY(write_entry(run, &added, value, constant, &place));
    }
    if (run->is_packed) dump->storage->places.items[dump->storage->places.count++] = place;
    dump->entries.items[dump->entries.count++] = added;
    return NULL;
}
