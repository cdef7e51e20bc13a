#include "dumps/format/tfdbg_files.h"

#include "dumps/format/layout.h"
#include "proto/event.fields.h"
#include "proto/graph.fields.h"
#include "proto/tensor.fields.h"
#include "proto/wire.h"
#include "runtime/codecs/tensor_proto.h"
#include "runtime/export/graph_def.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>

// Tensors

static void add_labels(const struct dump_entry *entry, const char *disk_name, struct text *out) {
    wire_add_bytes(out, SUMMARY_VALUE_TAG, bytes_of(disk_name));
    size_t watch = wire_begin(out, SUMMARY_VALUE_NODE_NAME);
    text_printf(out, "%s:%d:DebugIdentity", disk_name, entry->tensor.slot);
    wire_end(out, watch);

    size_t metadata = wire_begin(out, SUMMARY_VALUE_METADATA), plugin = wire_begin(out, SUMMARY_METADATA_PLUGIN_DATA);
    wire_add_bytes(out, SUMMARY_METADATA_PLUGIN_DATA_PLUGIN_NAME, bytes_of("debugger"));
    size_t content = wire_begin(out, SUMMARY_METADATA_PLUGIN_DATA_CONTENT);
    text_add(out, "{\"device\":\"");
    layout_add_full_device(out, bytes_of(entry->device));
    text_printf(out, "\",\"outputSlot\":%d,\"numChunks\":1,\"chunkIndex\":0}", entry->tensor.slot);
    wire_end(out, content);
    wire_end(out, plugin);
    wire_end(out, metadata);
}

// Without content, TensorFlow would take a resource to be uninitialised. Each element is a length, then a handle.
static void add_handle(const struct dump_entry *entry, struct text *out) {
    struct bytes name = bytes_of(entry->tensor.node->name);
    size_t content = wire_begin(out, TENSOR_TENSOR_CONTENT);
    wire_put_varint(out, 1 + wire_varint_size(name.size) + name.size);
    wire_add_bytes(out, RESOURCE_HANDLE_NAME, name);
    wire_end(out, content);
}

static struct bytes encode_value(const struct dump_entry *entry, const gdbg_tensor *value, struct text *out) {
    if (entry->value == DUMP_STORED) return tensor_proto_encode_head(value, out);
    struct shape shape = dump_entry_shape(entry);
    wire_add_varint(out, TENSOR_DTYPE, entry->dtype);
    shape_proto_add(out, TENSOR_TENSOR_SHAPE, &shape);
    if (entry->value == DUMP_OPAQUE && entry->dtype == DT_RESOURCE && entry->rank == 0) add_handle(entry, out);
    return (struct bytes){0};
}

static size_t field_size(size_t payload) { return 1 + wire_varint_size(payload) + payload; }

struct bytes tfdbg_encode_tensor(const struct dump_entry *entry, const gdbg_tensor *value, const char *disk_name,
                                 struct text *scratch, struct text *out) {
    text_truncate(scratch, 0);
    add_labels(entry, disk_name, scratch);
    size_t labels_size = scratch->size;
    struct bytes numbers = encode_value(entry, value, scratch);
    size_t tensor_bytes = scratch->size - labels_size + numbers.size,
           value_size = labels_size + field_size(tensor_bytes);
    out->failed |= scratch->failed;

    wire_add_double(out, EVENT_WALL_TIME, (double)entry->time);
    wire_add_header(out, EVENT_SUMMARY, field_size(value_size));
    wire_add_header(out, SUMMARY_VALUE, value_size);
    text_append(out, text_string(scratch), labels_size);
    wire_add_header(out, SUMMARY_VALUE_TENSOR, tensor_bytes);
    text_append(out, text_string(scratch) + labels_size, scratch->size - labels_size);
    return numbers;
}

gdbg_status *tfdbg_find_tensor(struct bytes file, struct bytes *out) {
    struct bytes summary = {0}, value = {0}, tensor = {0};
    TRY(wire_find(file, EVENT_SUMMARY, &summary));
    TRY(wire_find(summary, SUMMARY_VALUE, &value));
    TRY(wire_find(value, SUMMARY_VALUE_TENSOR, &tensor));
    if (!tensor.size) return status_new(GDBG_DATA_LOSS, "it holds no tensor");
    *out = tensor;
    return NULL;
}

struct bytes tfdbg_handle_name(struct bytes content) {
    struct wire_reader reader = wire_read(content);
    struct bytes name = {0};
    if (wire_next_value(&reader, WIRE_VARINT, &(uint64_t){0}))
        status_free(wire_find(reader.rest, RESOURCE_HANDLE_NAME, &name));
    return name;
}

// The graph

gdbg_status *tfdbg_find_graph(struct bytes file, struct bytes *out) {
    *out = (struct bytes){0};
    TRY(wire_find(file, EVENT_GRAPH_DEF, out));
    return out->size ? NULL : status_new(GDBG_DATA_LOSS, "it holds no graph");
}

struct flat_node {
    const char *name, *device;
    bool fed;
};

static void add_input(const char *prefix, const char *name, int slot, struct text *out) {
    size_t start = wire_begin(out, NODE_INPUT);
    text_add(out, prefix);
    text_add(out, name);
    if (slot) text_printf(out, ":%d", slot);
    wire_end(out, start);
}

// A node's own device is left out, or TensorFlow's reader would look for its tensors there.
static void add_flat_node(const struct node *node, const struct flat_node *flat, struct text *out) {
    size_t start = wire_begin(out, GRAPH_NODE);
    wire_add_bytes(out, NODE_NAME, bytes_of(flat[node->id].name));
    wire_add_bytes(out, NODE_OP, bytes_of(node->op->name));
    for (int i = 0; i < node->input_count && !flat[node->id].fed; i++)
        add_input("", flat[node->inputs[i].node->id].name, node->inputs[i].slot, out);
    for (int i = 0; i < node->control_count; i++) add_input("^", flat[node->controls[i]->id].name, 0, out);
    node_def_add_attrs(node, GRAPH_DEF_SMALL_VALUES, out);
    wire_end(out, start);
}

static gdbg_status *add_flat_graph(const struct dump *dump, const char *device, struct text *out) {
    const struct model *model = dump->model;
    SCOPED(arena) arena = {0};
    struct flat_node *flat = NULL;
    TRY(ARENA_NEW(&arena, flat, model->nodes.count));
    for (size_t i = 0; i < model->nodes.count; i++)
        TRY(ALLOCATED(flat[i].name = disk_name_of(model->nodes.items[i], &arena)));
    for (size_t i = 0; i < dump->feeds.count; i++) flat[dump->feeds.items[i].node->id].fed = true;
    const struct dump_entry *entries = dump->entries.items;
    for (size_t i = 0; device && i < dump->entries.count; i++)
        flat[entries[i].tensor.node->id].device = entries[i].device;
    for (size_t i = 0; i < model->nodes.count; i++) {
        if (!device || strcmp(device, flat[i].device ? flat[i].device : entries[0].device) == 0)
            add_flat_node(model->nodes.items[i], flat, out);
    }
    return NULL;
}

void tfdbg_encode_graph(const struct dump *dump, const char *device, struct text *out) {
    size_t start = wire_begin(out, EVENT_GRAPH_DEF);
    if (!status_ok(add_flat_graph(dump, device, out))) out->failed = true;
    wire_end(out, start);
}

// The metadata

gdbg_status *tfdbg_find_metadata(struct bytes file, struct bytes *out) {
    struct bytes log = {0};
    TRY(wire_find(file, EVENT_LOG_MESSAGE, &log));
    return wire_find(log, LOG_MESSAGE_MESSAGE, out);
}

// A negative slot is left out.
static void add_json_name(struct edge edge, size_t place, struct text *out) {
    SCOPED(arena) arena = {0};
    const char *name = disk_name_of(edge.node, &arena);
    out->failed |= !name;
    text_printf(out, "%s\"%s", place ? "," : "", name ? name : "");
    if (edge.slot >= 0) text_printf(out, ":%d", edge.slot);
    text_add(out, "\"");
}

void tfdbg_encode_metadata(const struct dump *dump, uint64_t time, struct text *out) {
    wire_add_double(out, EVENT_WALL_TIME, (double)time);
    size_t log = wire_begin(out, EVENT_LOG_MESSAGE), message = wire_begin(out, LOG_MESSAGE_MESSAGE);
    text_printf(out, "{\"global_step\":-1,\"session_run_index\":%" PRIu64 ",\"executor_step_index\":%" PRIu64,
                dump->run, dump->run);
    text_add(out, ",\"input_names\":[");
    for (size_t i = 0; i < dump->feeds.count; i++) add_json_name(dump->feeds.items[i], i, out);
    text_add(out, "],\"output_names\":[");
    for (size_t i = 0; i < dump->fetches.count; i++) add_json_name(dump->fetches.items[i], i, out);
    text_add(out, "],\"target_nodes\":[");
    for (size_t i = 0; i < dump->targets.count; i++) add_json_name((struct edge){dump->targets.items[i], -1}, i, out);
    text_add(out, "]}");
    wire_end(out, message);
    wire_end(out, log);
}

gdbg_status *regular_file_open(const char *path, struct mapped_file **out) {
    struct stat info;
    if (stat(path, &info) != 0) return status_errno(errno, "%s", path);
    return S_ISREG(info.st_mode) ? mapped_file_open(path, out) : INVALID("%s: it is not a regular file", path);
}
