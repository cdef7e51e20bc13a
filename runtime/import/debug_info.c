// Up to TensorFlow 2.12 each node has a list of frames. Later, frames and stacks are stored once and known by ids.
#include "runtime/import/debug_info.h"

#include "base/file.h"
#include "proto/debug_info.fields.h"
#include "proto/wire.h"
#include "runtime/graph/source.h"

struct stack_importer {
    struct model *model;
    VEC(struct source_file *) files;
    struct strmap frames, stacks;             // by the bytes of their ids
    VEC(const struct source_frame *) pending; // of the stack being read
};

static void stack_importer_free(struct stack_importer *self) {
    free(self->files.items);
    free(self->pending.items);
    strmap_free(&self->frames);
    strmap_free(&self->stacks);
}

typedef gdbg_status *field_reader(struct stack_importer *self, struct bytes payload);

static gdbg_status *read_each(struct stack_importer *self, struct bytes message, uint32_t number, field_reader *read) {
    struct wire_reader reader = wire_read(message);
    for (struct wire_field field; wire_next(&reader, &field);) {
        if (wire_is(&field, number, WIRE_BYTES)) TRY(read(self, field.bytes));
    }
    return wire_status(&reader);
}

// The payloads of a map entry's key and value, which are strings, messages or ids.
static gdbg_status *split_entry(struct bytes entry, struct bytes *key, struct bytes *value) {
    *key = *value = bytes_of("");
    struct wire_reader reader = wire_read(entry);
    for (struct wire_field field; wire_next(&reader, &field);) {
        if (field.number == ENTRY_KEY) *key = field.bytes;
        if (field.number == ENTRY_VALUE) *value = field.bytes;
    }
    return wire_status(&reader);
}

static gdbg_status *read_file(struct stack_importer *self, struct bytes path) {
    struct source_file *file = NULL;
    TRY(model_source_file(self->model, path, &file));
    return VEC_PUSH(&self->files, file);
}

static gdbg_status *read_frame(struct stack_importer *self, struct bytes message, struct source_frame **out) {
    struct arena *arena = &self->model->arena;
    uint64_t file = 0, line = 0;
    struct bytes function = {0}, code = {0};
    struct wire_reader reader = wire_read(message);
    for (struct wire_field field; wire_next(&reader, &field);) {
        if (wire_is(&field, FILE_LINE_COL_FILE_INDEX, WIRE_VARINT)) file = field.value;
        if (wire_is(&field, FILE_LINE_COL_LINE, WIRE_VARINT)) line = field.value;
        if (wire_is(&field, FILE_LINE_COL_FUNC, WIRE_BYTES)) function = field.bytes;
        if (wire_is(&field, FILE_LINE_COL_CODE, WIRE_BYTES)) code = field.bytes;
    }
    TRY(wire_status(&reader));
    if (file >= self->files.count) return INVALID("a frame is in a file that is not listed");
    struct source_frame frame = {self->files.items[file], arena_string(arena, function), arena_string(arena, code),
                                 line <= INT32_MAX ? (int)line : 0};
    TRY(ALLOCATED(frame.function && frame.code));
    return ALLOCATED(*out = arena_copy(arena, &frame, 1, sizeof frame));
}

static gdbg_status *push_frames(struct stack_importer *self, const struct wire_field *field) {
    if (wire_is(field, STACK_TRACE_FILE_LINE_COLS, WIRE_BYTES)) {
        struct source_frame *frame = NULL;
        TRY(read_frame(self, field->bytes, &frame));
        return VEC_PUSH(&self->pending, frame);
    }
    if (!wire_is_repeated(field, STACK_TRACE_FRAME_ID, WIRE_FIXED64)) return NULL;
    for (size_t at = 0; at + sizeof(uint64_t) <= field->bytes.size; at += sizeof(uint64_t)) {
        const struct source_frame *frame =
            strmap_get(&self->frames, (struct bytes){field->bytes.data + at, sizeof(uint64_t)});
        if (frame) TRY(VEC_PUSH(&self->pending, frame));
    }
    return NULL;
}

static gdbg_status *read_stack(struct stack_importer *self, struct bytes message, struct source_stack **out) {
    self->pending.count = 0;
    struct wire_reader reader = wire_read(message);
    for (struct wire_field field; wire_next(&reader, &field);) TRY(push_frames(self, &field));
    TRY(wire_status(&reader));
    struct arena *arena = &self->model->arena;
    struct source_stack stack = {arena_copy(arena, self->pending.items, self->pending.count, sizeof *stack.frames),
                                 self->pending.count};
    TRY(ALLOCATED(stack.frames));
    return ALLOCATED(*out = arena_copy(arena, &stack, 1, sizeof stack));
}

// The key is "node@function", or "node@" or "node" in the main graph.
static void give_stack(struct model *model, struct bytes key, const struct source_stack *stack) {
    const char *mark = memrchr(key.data, '@', key.size), *end = key.data + key.size;
    struct bytes name = {key.data, (size_t)((mark ? mark : end) - key.data)};
    const struct graph *graph = &model->main;
    if (mark && mark + 1 < end) graph = model_function(model, (struct bytes){mark + 1, (size_t)(end - mark - 1)});
    const struct node *node = graph ? graph_node(graph, name) : NULL;
    if (node && stack) model->nodes.items[node->id]->stack = stack;
}

static gdbg_status *read_frame_by_id(struct stack_importer *self, struct bytes entry) {
    struct bytes id, message;
    struct source_frame *frame = NULL;
    TRY(split_entry(entry, &id, &message));
    TRY(read_frame(self, message, &frame));
    return strmap_put(&self->frames, id, frame);
}

static gdbg_status *read_stack_by_id(struct stack_importer *self, struct bytes entry) {
    struct bytes id, message;
    struct source_stack *stack = NULL;
    TRY(split_entry(entry, &id, &message));
    TRY(read_stack(self, message, &stack));
    return strmap_put(&self->stacks, id, stack);
}

static gdbg_status *read_stack_by_name(struct stack_importer *self, struct bytes entry) {
    struct bytes key, message;
    struct source_stack *stack = NULL;
    TRY(split_entry(entry, &key, &message));
    TRY(read_stack(self, message, &stack));
    give_stack(self->model, key, stack);
    return NULL;
}

static gdbg_status *read_id_by_name(struct stack_importer *self, struct bytes entry) {
    struct bytes key, id;
    TRY(split_entry(entry, &key, &id));
    give_stack(self->model, key, strmap_get(&self->stacks, id));
    return NULL;
}

static gdbg_status *read_info(struct model *model, struct bytes message) {
    SCOPED(stack_importer) self = {model};
    TRY(read_each(&self, message, GRAPH_DEBUG_INFO_FILES, read_file));
    TRY(read_each(&self, message, GRAPH_DEBUG_INFO_FRAMES_BY_ID, read_frame_by_id));
    TRY(read_each(&self, message, GRAPH_DEBUG_INFO_TRACES_BY_ID, read_stack_by_id));
    TRY(read_each(&self, message, GRAPH_DEBUG_INFO_TRACES, read_stack_by_name));
    return read_each(&self, message, GRAPH_DEBUG_INFO_NAME_TO_TRACE_ID, read_id_by_name);
}

static gdbg_status *note_damage(struct model *model, gdbg_status *problem) {
    if (!problem || problem->code == GDBG_RESOURCE_EXHAUSTED) return problem;
    AUTO(gdbg_status) owned = problem;
    return model_add_notice(model, "%s; some nodes will lack their source lines", owned->message);
}

gdbg_status *debug_info_import(struct model *model, struct bytes message, const char *origin) {
    return note_damage(model, status_prefix(read_info(model, message), "%s", origin));
}

gdbg_status *debug_info_import_file(struct model *model, const char *path) {
    if (!path_exists(path)) return NULL;
    AUTO(mapped_file) file = NULL;
    gdbg_status *problem = mapped_file_open(path, &file);
    return problem ? note_damage(model, problem) : debug_info_import(model, file->bytes, path);
}
