#include "dumps/read/v2/stacks.h"

#include "dumps/format/storage.h"
#include "dumps/read/v2/events.h"
#include "proto/debug_event.fields.h"
#include "proto/debug_info.fields.h"

static struct model *model_of(const struct stacks *self) { return self->dump->storage->own_model; }

static gdbg_status *keep_text(struct arena *arena, struct bytes message, struct source_file *file) {
    SCOPED(text) text = {0};
    struct wire_reader reader = wire_read(message);
    for (struct wire_field field; wire_next(&reader, &field);) {
        if (!wire_is(&field, SOURCE_FILE_LINES, WIRE_BYTES)) continue;
        text_append(&text, field.bytes.data, field.bytes.size);
        text_add(&text, "\n");
    }
    TRY(text_status(&text));
    TRY(ALLOCATED(file->text.data = arena_string(arena, text_bytes(&text))));
    file->text.size = text.size;
    return NULL;
}

static gdbg_status *add_file(void *context, const struct debug_event *event) {
    struct stacks *self = context;
    TRY(VEC_PUSH(&self->files, NULL));
    if (event->kind != DEBUG_EVENT_SOURCE_FILE) return NULL;
    struct bytes path = {0};
    struct source_file *file = NULL;
    TRY(wire_find(event->message, SOURCE_FILE_FILE_PATH, &path));
    TRY(model_source_file(model_of(self), path, &file));
    self->files.items[self->files.count - 1] = file;
    return file->text.size ? NULL : keep_text(&model_of(self)->arena, event->message, file);
}

static gdbg_status *add_frame(void *context, const struct debug_event *event) {
    struct stacks *self = context;
    if (event->kind != DEBUG_EVENT_STACK_FRAME_WITH_ID) return NULL;
    struct fields outer, place;
    TRY(fields_read(event->message, &outer));
    TRY(fields_read(outer.strings[STACK_FRAME_WITH_ID_FILE_LINE_COL], &place));
    uint64_t position = place.numbers[FILE_LINE_COL_FILE_INDEX];
    if (position >= self->files.count || !self->files.items[position]) return NULL;
    struct arena *arena = &model_of(self)->arena;
    struct source_frame *frame = NULL;
    TRY(ARENA_NEW(arena, frame, 1));
    frame->file = self->files.items[position];
    frame->line = place.numbers[FILE_LINE_COL_LINE] <= INT32_MAX ? (int)place.numbers[FILE_LINE_COL_LINE] : 0;
    TRY(ALLOCATED(frame->function = arena_string(arena, place.strings[FILE_LINE_COL_FUNC])));
    return strmap_put(&self->frames_by_id, outer.strings[STACK_FRAME_WITH_ID_ID], frame);
}

gdbg_status *stacks_read(struct stacks *self, const char *prefix) {
    self->files.count = 0;
    TRY(events_read(self->dump, prefix, ".source_files", add_file, self));
    return events_read(self->dump, prefix, ".stack_frames", add_frame, self);
}

void stacks_free(struct stacks *self) {
    free(self->files.items);
    strmap_free(&self->frames_by_id);
    strmap_free(&self->by_location);
}

gdbg_status *stacks_find(struct stacks *self, struct bytes location, const struct source_stack **out) {
    *out = strmap_get(&self->by_location, location);
    if (*out) return NULL;
    AUTO_FREE bytes_list ids = {0};
    struct source_stack *stack = NULL;
    TRY(fields_list_strings(location, CODE_LOCATION_STACK_FRAME_IDS, &ids));
    TRY(ARENA_NEW(&model_of(self)->arena, stack, 1));
    TRY(ARENA_NEW(&model_of(self)->arena, stack->frames, ids.count));
    for (size_t i = 0; i < ids.count; i++) {
        const struct source_frame *frame = strmap_get(&self->frames_by_id, ids.items[i]);
        if (frame) stack->frames[stack->count++] = frame;
    }
    *out = stack;
    return strmap_put(&self->by_location, location, stack);
}
