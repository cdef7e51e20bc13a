#include "runtime/export/events.h"

#include "base/file.h"
#include "proto/event.fields.h"
#include "proto/record.h"
#include "proto/wire.h"
#include "runtime/export/graph_def.h"

#include <time.h>

static gdbg_status *encode_log(const struct model *model, time_t now, struct text *log) {
    SCOPED(text) event = {0};
    wire_add_double(&event, EVENT_WALL_TIME, (double)now);
    size_t after_time = event.size;
    wire_add_bytes(&event, EVENT_FILE_VERSION, bytes_of("brain.Event:2"));
    record_append(log, text_bytes(&event));

    text_truncate(&event, after_time);
    size_t graph = wire_begin(&event, EVENT_GRAPH_DEF);
    graph_def_export(model, GRAPH_DEF_ALL_VALUES, &event);
    wire_end(&event, graph);
    TRY(text_status(&event));
    if (event.size > INT32_MAX) return INVALID("the graph takes %zu bytes, and an event holds 2 GiB", event.size);
    record_append(log, text_bytes(&event));
    return text_status(log);
}

gdbg_status *events_export(const struct model *model, const char *folder, struct text *path) {
    if (model->dialect == DIALECT_ONNX)
        return INVALID("an events file holds only TensorFlow's graphs; Netron draws an ONNX file as it is");
    time_t now = time(NULL);
    SCOPED(text) log = {0};
    TRY(encode_log(model, now, &log));
    TRY(folder_create(folder, 0777));
    text_printf(path, "%s/events.out.tfevents.%lld.gdbg", folder, (long long)now);
    TRY(text_status(path));
    TRY(input_files_guard(&model->files, path->data, INPUT_ANY));
    return file_write(path->data, text_bytes(&log));
}
