#include "dumps/read/v2/events.h"

#include "base/interrupt.h"
#include "dumps/format/tfdbg_files.h"
#include "dumps/read/common/reading.h"
#include "proto/debug_event.fields.h"
#include "proto/record.h"

// Messages

gdbg_status *fields_read(struct bytes message, struct fields *out) {
    *out = (struct fields){0};
    struct wire_reader reader = wire_read(message);
    for (struct wire_field field; wire_next(&reader, &field);) {
        if (field.number >= ARRAY_SIZE(out->numbers)) continue;
        if (field.type == WIRE_BYTES)
            out->strings[field.number] = field.bytes;
        else
            out->numbers[field.number] = field.value;
    }
    return wire_status(&reader);
}

gdbg_status *fields_list_strings(struct bytes message, uint32_t number, bytes_list *out) {
    struct wire_reader reader = wire_read(message);
    for (struct wire_field field; wire_next(&reader, &field);) {
        if (wire_is(&field, number, WIRE_BYTES)) TRY(VEC_PUSH(out, field.bytes));
    }
    return wire_status(&reader);
}

gdbg_status *fields_list_numbers(struct bytes message, uint32_t number, number_list *out) {
    struct wire_reader reader = wire_read(message);
    for (struct wire_field field; wire_next(&reader, &field);) {
        if (!wire_is_repeated(&field, number, WIRE_VARINT)) continue;
        struct wire_reader values = wire_read(field.bytes);
        for (uint64_t value = 0; wire_next_value(&values, WIRE_VARINT, &value);) TRY(VEC_PUSH(out, value));
        TRY(wire_status(&values));
    }
    return wire_status(&reader);
}

// Files

static gdbg_status *decode_event(struct bytes record, struct debug_event *event) {
    struct wire_reader reader = wire_read(record);
    for (struct wire_field field; wire_next(&reader, &field);) {
        double seconds = 0;
        if (wire_is(&field, DEBUG_EVENT_WALL_TIME, WIRE_FIXED64)) memcpy(&seconds, &field.value, sizeof seconds);
        if (seconds > 0 && seconds < 1e12) event->time = MAX(event->time, (uint64_t)(seconds * 1e6 + 0.5));
        if (field.type != WIRE_BYTES) continue;
        event->kind = (int)field.number;
        event->message = field.bytes;
    }
    return wire_status(&reader);
}

// Where the next record after a damaged one starts: its header has a checksum of its own.
static size_t skip_damage(struct bytes file, size_t offset) {
    do offset++;
    while (offset < file.size && !record_starts((struct bytes){file.data + offset, file.size - offset}));
    return offset;
}

static gdbg_status *visit_record(struct bytes file, size_t *offset, struct debug_event *event, event_visitor *visit,
                                 void *context) {
    struct bytes record = {0};
    *event = (struct debug_event){EVENT_LOST, .time = event->time, .path = event->path, .offset = *offset};
    AUTO(gdbg_status) damage = record_read(file, offset, &record);
    if (damage) {
        *offset = record_is_past_end(file, *offset) ? file.size : skip_damage(file, *offset);
        TRY(visit(context, event));
        return STEAL(damage);
    }
    gdbg_status *problem = decode_event(record, event);
    return status_prefix(problem ? problem : visit(context, event), "the record at byte %zu", event->offset);
}

static gdbg_status *visit_records(struct bytes file, const char *path, event_visitor *visit, void *context) {
    struct debug_event event = {.path = path};
    AUTO(gdbg_status) first = NULL;
    size_t lost = 0;
    for (size_t offset = 0; offset < file.size;) {
        TRY(interrupt_check());
        AUTO(gdbg_status) problem = visit_record(file, &offset, &event, visit, context);
        if (is_fatal(problem)) return STEAL(problem);
        if (problem && lost++ == 0) first = status_prefix(STEAL(problem), "%s is damaged", path);
    }
    return lost > 1 ? status_append(STEAL(first), "; %zu records are lost in all", lost) : STEAL(first);
}

static gdbg_status *map_and_visit(struct dump *dump, const char *path, event_visitor *visit, void *context) {
    struct mapped_file *file = NULL;
    TRY(VEC_RESERVE(&dump->storage->files, 1));
    TRY(regular_file_open(path, &file));
    dump->storage->files.items[dump->storage->files.count++] = file;
    gdbg_status *problem = visit_records(file->bytes, path, visit, context);
    mapped_file_forget(file, file->bytes);
    return problem;
}

gdbg_status *events_read(struct dump *dump, const char *prefix, const char *suffix, event_visitor *visit,
                         void *context) {
    const char *path = arena_printf(&dump->storage->arena, "%s%s", prefix, suffix);
    TRY(ALLOCATED(path));
    AUTO(gdbg_status) problem = map_and_visit(dump, path, visit, context);
    return !problem || is_fatal(problem) ? STEAL(problem) : dump_add_notice(dump, "%s.", problem->message);
}

static gdbg_status *find_run_id(const struct mapped_file *file, struct bytes *out) {
    struct bytes record = {0}, metadata = {0};
    TRY(record_read(file->bytes, &(size_t){0}, &record));
    TRY(wire_find(record, DEBUG_EVENT_DEBUG_METADATA, &metadata));
    return wire_find(metadata, DEBUG_METADATA_TFDBG_RUN_ID, out);
}

gdbg_status *events_run_id(const char *prefix, struct arena *arena, const char **out) {
    const char *path = arena_printf(arena, "%s" METADATA_SUFFIX, prefix);
    TRY(ALLOCATED(path));
    AUTO(mapped_file) file = NULL;
    struct bytes id = {0};
    AUTO(gdbg_status) problem = regular_file_open(path, &file);
    if (!problem) problem = find_run_id(file, &id);
    if (is_fatal(problem)) return STEAL(problem);
    return ALLOCATED(*out = id.size ? arena_string(arena, id) : prefix);
}
