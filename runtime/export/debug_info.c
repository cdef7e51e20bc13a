#include "runtime/export/debug_info.h"

#include "proto/debug_info.fields.h"
#include "proto/graph.fields.h"
#include "proto/wire.h"
#include "runtime/graph/source.h"

// Frames and stacks are numbered from 1 as they are first met.
struct stack_exporter {
    struct text *out;
    struct strmap ids; // by the bytes of their addresses
    struct arena arena;
};

static void stack_exporter_free(struct stack_exporter *self) {
    strmap_free(&self->ids);
    arena_free(&self->arena);
}

// Returns whether the id is new.
static bool find_id(struct stack_exporter *self, const void *thing, uint64_t *id) {
    const struct numbered {
        const void *thing;
        uint64_t id;
    } fresh = {thing, self->ids.count + 1},
      *known = strmap_get(&self->ids, (struct bytes){(const char *)&thing, sizeof thing});
    *id = known ? known->id : fresh.id;
    if (known) return false;
    struct numbered *kept = arena_copy(&self->arena, &fresh, 1, sizeof fresh);
    self->out->failed |=
        !kept || !status_ok(strmap_put(&self->ids, (struct bytes){(const char *)&kept->thing, sizeof thing}, kept));
    return true;
}

static void add_id(struct text *out, uint32_t number, uint64_t id) {
    wire_put_tag(out, number, WIRE_FIXED64);
    text_append(out, &id, sizeof id);
}

static void add_frame(struct stack_exporter *self, const struct source_frame *frame) {
    uint64_t id = 0;
    if (!find_id(self, frame, &id)) return;
    struct text *out = self->out;
    size_t entry = wire_begin(out, GRAPH_DEBUG_INFO_FRAMES_BY_ID);
    add_id(out, ENTRY_KEY, id);
    size_t value = wire_begin(out, ENTRY_VALUE);
    wire_add_varint(out, FILE_LINE_COL_FILE_INDEX, frame->file->id);
    wire_add_varint(out, FILE_LINE_COL_LINE, (uint64_t)frame->line);
    wire_add_bytes(out, FILE_LINE_COL_FUNC, bytes_of(frame->function));
    if (frame->code) wire_add_bytes(out, FILE_LINE_COL_CODE, bytes_of(frame->code));
    wire_end(out, value);
    wire_end(out, entry);
}

static uint64_t add_stack(struct stack_exporter *self, const struct source_stack *stack) {
    uint64_t id = 0;
    if (!find_id(self, stack, &id)) return id;
    for (size_t i = 0; i < stack->count; i++) add_frame(self, stack->frames[i]);
    struct text *out = self->out;
    size_t entry = wire_begin(out, GRAPH_DEBUG_INFO_TRACES_BY_ID);
    add_id(out, ENTRY_KEY, id);
    size_t value = wire_begin(out, ENTRY_VALUE);
    for (size_t i = 0; i < stack->count; i++) {
        uint64_t frame = 0;
        find_id(self, stack->frames[i], &frame);
        add_id(out, STACK_TRACE_FRAME_ID, frame);
    }
    wire_end(out, value);
    wire_end(out, entry);
    return id;
}

void debug_info_export(const struct model *model, struct text *out) {
    if (!model->source_files.count) return;
    SCOPED(stack_exporter) self = {out};
    size_t info = wire_begin(out, GRAPH_DEBUG_INFO);
    for (size_t i = 0; i < model->source_files.count; i++)
        wire_add_bytes(out, GRAPH_DEBUG_INFO_FILES, bytes_of(model->source_files.items[i]->path));
    for (size_t i = 0; i < model->nodes.count; i++) {
        const struct node *node = model->nodes.items[i];
        if (!node->stack) continue;
        uint64_t id = add_stack(&self, node->stack);
        size_t entry = wire_begin(out, GRAPH_DEBUG_INFO_NAME_TO_TRACE_ID), key = wire_begin(out, ENTRY_KEY);
        text_printf(out, "%s@%s", node->name, node->graph->name ? node->graph->name : "");
        wire_end(out, key);
        add_id(out, ENTRY_VALUE, id);
        wire_end(out, entry);
    }
    wire_end(out, info);
}
