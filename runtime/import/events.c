#include "runtime/import/events.h"

#include "base/interrupt.h"
#include "proto/event.fields.h"
#include "proto/record.h"
#include "proto/wire.h"

static gdbg_status *read_event(struct bytes file, size_t *offset, struct logged_graph *graph) {
    struct bytes event = {0};
    TRY(record_read(file, offset, &event));
    struct wire_reader reader = wire_read(event);
    for (struct wire_field field; wire_next(&reader, &field);) {
        bool is_meta_graph = wire_is(&field, EVENT_META_GRAPH_DEF, WIRE_BYTES);
        if ((is_meta_graph || wire_is(&field, EVENT_GRAPH_DEF, WIRE_BYTES)) && field.bytes.size) {
            *graph = (struct logged_graph){field.bytes, is_meta_graph};
        }
    }
    return wire_status(&reader);
}

gdbg_status *events_find_graph(const struct mapped_file *file, struct logged_graph *out) {
    *out = (struct logged_graph){0};
    const char *forgotten_end = file->bytes.data;
    for (size_t offset = 0; offset < file->bytes.size;) {
        AUTO(gdbg_status) failure = read_event(file->bytes, &offset, out);
        if (failure) return out->message.size ? NULL : STEAL(failure);
        TRY(interrupt_check());
        mapped_file_forget_to(file, &forgotten_end, file->bytes.data + offset);
    }
    return NULL;
}
