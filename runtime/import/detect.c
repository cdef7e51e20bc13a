#include "runtime/import/detect.h"

#include "proto/checkpoint.pb-c.h"
#include "proto/graph.fields.h"
#include "proto/meta_graph.fields.h"
#include "proto/meta_graph.pb-c.h"
#include "proto/record.h"
#include "proto/text_format.h"
#include "proto/wire.h"
#include "runtime/checkpoint/sorted_table.h"
#include "runtime/codecs/foreign.h"
#include "runtime/import/onnx/model.h"

#include <ctype.h>

// The first string or message with this number, or as much of it as there is.
static struct bytes first(struct bytes message, uint32_t number) {
    struct wire_reader reader = wire_read(message);
    struct wire_field field;
    while (wire_next(&reader, &field) && !wire_is(&field, number, WIRE_BYTES)) continue;
    return wire_is(&field, number, WIRE_BYTES) ? field.bytes : (struct bytes){0};
}

// The three messages nest through the same field numbers, and only a node has a name where the others have a message.
static bool is_graph_def(struct bytes message) {
    struct bytes op = first(first(message, GRAPH_NODE), NODE_OP);
    return op.size && (isalpha((unsigned char)op.data[0]) || op.data[0] == '_');
}

static bool is_meta_graph(struct bytes message) {
    struct bytes op_list = first(first(message, META_GRAPH_META_INFO_DEF), META_GRAPH_META_INFO_STRIPPED_OP_LIST);
    return !is_graph_def(message) &&
           (first(op_list, OP_LIST_OP).size || is_graph_def(first(message, META_GRAPH_GRAPH_DEF)));
}

static bool is_saved_model(struct bytes message) { return is_meta_graph(first(message, SAVED_MODEL_META_GRAPHS)); }

static bool is_damaged_graph_def(struct bytes message) {
    return message.size && message.data[0] == (GRAPH_NODE << 3 | WIRE_BYTES) &&
           first(first(message, GRAPH_NODE), NODE_NAME).size;
}

// In the order in which they are tried. A text format needs no test of its own.
static const struct known_format {
    struct file_format format;
    bool (*recognise)(struct bytes file);
} known_formats[] = {
    {{FILE_EVENTS, "TensorBoard events file"}, record_starts},
    {{FILE_CHECKPOINT, "checkpoint"}, sorted_table_recognise},
    {{FILE_ONNX, "ONNX model"}, onnx_recognise},
    {{FILE_GRAPH_DEF, "binary GraphDef"}, is_graph_def},
    {{FILE_META_GRAPH, "binary MetaGraphDef"}, is_meta_graph},
    {{FILE_SAVED_MODEL, "SavedModel"}, is_saved_model},
    {{FILE_GRAPH_DEF, "text GraphDef", &pb__graph_def__descriptor}},
    {{FILE_META_GRAPH, "text MetaGraphDef", &pb__meta_graph_def__descriptor}},
    {{FILE_SAVED_MODEL, "text SavedModel", &pb__saved_model__descriptor}},
    {{FILE_CHECKPOINT, "checkpoint", &pb__checkpoint_state__descriptor}},
};

gdbg_status *detect_format(struct bytes file, struct file_format *out) {
    if (!file.size) return INVALID("the file is empty");
    // An LFS pointer starts with the word "version", which is also a field of a GraphDef.
    if (!is_graph_def(file)) TRY(foreign_refuse_stand_in(file));
    for (const struct known_format *known = known_formats; known < known_formats + ARRAY_SIZE(known_formats); known++) {
        if (known->recognise ? !known->recognise(file) : !text_format_starts(known->format.text_schema, file)) continue;
        *out = known->format;
        return NULL;
    }
    TRY(foreign_refuse(file));
    if (is_damaged_graph_def(file)) {
        *out = (struct file_format){FILE_GRAPH_DEF, "binary GraphDef"};
        return NULL;
    }
    return INVALID("this is not a GraphDef, MetaGraphDef, SavedModel, ONNX model, checkpoint or events file, or its "
                   "start is truncated or corrupt");
}
