#include "runtime/export/saved_model.h"

#include "base/file.h"
#include "base/path.h"
#include "proto/meta_graph.fields.h"
#include "proto/wire.h"
#include "runtime/codecs/tensor_proto.h"
#include "runtime/export/graph_def.h"
#include "runtime/graph/names.h"

static const char model_file[] = "saved_model.pb", assets_folder[] = "assets";

static void add_string(struct text *out, uint32_t number, const char *string) {
    wire_add_bytes(out, number, bytes_of(string));
}

static void add_tensor_info(uint32_t number, struct edge tensor, const struct shape *shape, struct text *out) {
    size_t info = wire_begin(out, number), name = wire_begin(out, TENSOR_INFO_NAME);
    text_add_edge_name(out, tensor);
    wire_end(out, name);
    wire_add_varint(out, TENSOR_INFO_DTYPE, edge_dtype(tensor));
    if (shape) shape_proto_add(out, TENSOR_INFO_TENSOR_SHAPE, shape);
    wire_end(out, info);
}

static void add_bindings(uint32_t number, const struct binding *bindings, size_t count, struct text *out) {
    for (size_t i = 0; i < count; i++) {
        size_t entry = wire_begin(out, number);
        add_string(out, ENTRY_KEY, bindings[i].key);
        add_tensor_info(ENTRY_VALUE, bindings[i].tensor, &bindings[i].shape, out);
        wire_end(out, entry);
    }
}

static void add_signature(const struct signature *signature, struct text *out) {
    size_t entry = wire_begin(out, META_GRAPH_SIGNATURE_DEF);
    add_string(out, ENTRY_KEY, signature->key);
    size_t value = wire_begin(out, ENTRY_VALUE);
    add_bindings(SIGNATURE_INPUTS, signature->inputs, signature->input_count, out);
    add_bindings(SIGNATURE_OUTPUTS, signature->outputs, signature->output_count, out);
    add_string(out, SIGNATURE_METHOD_NAME, "tensorflow/serving/predict");
    wire_end(out, value);
    wire_end(out, entry);
}

// `items` are the encoded fields of a list of that kind.
static void add_collection(const char *key, uint32_t kind, const struct text *items, struct text *out) {
    out->failed |= items->failed;
    if (!items->size) return;
    size_t entry = wire_begin(out, META_GRAPH_COLLECTION_DEF);
    add_string(out, ENTRY_KEY, key);
    size_t value = wire_begin(out, ENTRY_VALUE);
    wire_add_bytes(out, kind, text_bytes(items));
    wire_end(out, value);
    wire_end(out, entry);
}

static void add_queue_runners(const struct model *model, struct text *out) {
    SCOPED(text) items = {0};
    for (size_t i = 0; i < model->queue_runners.count; i++) {
        const struct queue_runner_def *runner = &model->queue_runners.items[i];
        size_t start = wire_begin(&items, COLLECTION_BYTES_LIST_VALUE);
        add_string(&items, QUEUE_RUNNER_QUEUE_NAME, runner->queue->name);
        for (size_t k = 0; k < runner->enqueue_count; k++)
            add_string(&items, QUEUE_RUNNER_ENQUEUE_OP_NAME, runner->enqueues[k]->name);
        if (runner->close) add_string(&items, QUEUE_RUNNER_CLOSE_OP_NAME, runner->close->name);
        if (runner->cancel) add_string(&items, QUEUE_RUNNER_CANCEL_OP_NAME, runner->cancel->name);
        for (size_t k = 0; k < runner->closed_code_count; k++)
            wire_add_varint(&items, QUEUE_RUNNER_QUEUE_CLOSED_EXCEPTION_TYPES, runner->closed_codes[k]);
        wire_end(&items, start);
    }
    add_collection("queue_runners", COLLECTION_BYTES_LIST, &items, out);
}

static const char *asset_path(const struct startup_run *init, size_t index) {
    return ((const struct bytes *)init->values[index]->data)->data;
}

static void add_init_op(const struct startup_run *init, struct text *out) {
    SCOPED(text) items = {0};
    add_string(&items, COLLECTION_NODE_LIST_VALUE, init->targets[0]->name);
    add_collection("saved_model_main_op", COLLECTION_NODE_LIST, &items, out);
    for (size_t i = 0; i < init->feed_count; i++) {
        size_t asset = wire_begin(out, META_GRAPH_ASSET_FILE_DEF);
        add_tensor_info(ASSET_FILE_TENSOR_INFO, init->feeds[i], NULL, out);
        add_string(out, ASSET_FILE_FILENAME, path_name(asset_path(init, i)));
        wire_end(out, asset);
    }
}

static void encode(const struct model *model, const char *tags, struct text *out) {
    wire_add_varint(out, SAVED_MODEL_SAVED_MODEL_SCHEMA_VERSION, 1);
    size_t meta_graph = wire_begin(out, SAVED_MODEL_META_GRAPHS), info = wire_begin(out, META_GRAPH_META_INFO_DEF);
    for (const char *tag = tags; *tag; tag += *tag == ',') {
        size_t size = strcspn(tag, ",");
        if (size) wire_add_bytes(out, META_GRAPH_META_INFO_TAGS, (struct bytes){tag, size});
        tag += size;
    }
    wire_end(out, info);
    size_t graph = wire_begin(out, META_GRAPH_GRAPH_DEF);
    graph_def_export(model, GRAPH_DEF_ALL_VALUES, out);
    wire_end(out, graph);
    for (size_t i = 0; i < model->signatures.count; i++) add_signature(&model->signatures.items[i], out);
    add_queue_runners(model, out);
    if (model->startup_runs.count) add_init_op(model->startup_runs.items, out);
    wire_end(out, meta_graph);
}

// The folder

gdbg_status *saved_model_check_folder(const char *folder, const struct input_files *guarded) {
    SCOPED(arena) arena = {0};
    struct path_list entries = {0};
    if (path_exists(folder) && !path_is_folder(folder))
        return status_new(GDBG_ALREADY_EXISTS, "%s is a file, and a SavedModel is a folder", folder);
    TRY(folder_list(&arena, folder, "*", &entries));
    for (size_t i = 0; i < entries.count; i++) TRY(input_files_guard(guarded, entries.items[i], INPUT_ANY));
    for (size_t i = 0; i < entries.count; i++) {
        const char *name = path_name(entries.items[i]);
        if (strcmp(name, model_file) != 0 && strcmp(name, assets_folder) != 0)
            return status_new(GDBG_ALREADY_EXISTS, "%s has other things in it, such as %s", folder, name);
    }
    return NULL;
}

static gdbg_status *write_into(const char *folder, const char *name, struct bytes contents,
                               const struct input_files *guarded) {
    SCOPED(arena) arena = {0};
    const char *path = path_join(&arena, folder, name);
    TRY(ALLOCATED(path));
    TRY(input_files_guard(guarded, path, INPUT_ANY));
    TRY(folder_create(folder, 0777));
    return file_write(path, contents);
}

static gdbg_status *copy_assets(const struct startup_run *init, const char *folder, const struct input_files *guarded) {
    SCOPED(arena) arena = {0};
    const char *assets = path_join(&arena, folder, assets_folder);
    TRY(ALLOCATED(assets));
    for (size_t i = 0; i < init->feed_count; i++) {
        AUTO(mapped_file) file = NULL;
        TRY(mapped_file_open(asset_path(init, i), &file));
        TRY(mapped_file_check(file, write_into(assets, path_name(file->path), file->bytes, guarded)));
    }
    return NULL;
}

gdbg_status *saved_model_export(const struct model *model, const char *folder, const char *tags,
                                const struct input_files *guarded) {
    SCOPED(text) contents = {0};
    TRY(saved_model_check_folder(folder, guarded));
    encode(model, tags, &contents);
    TRY(text_status(&contents));
    if (contents.size > INT32_MAX)
        return INVALID("with its variables the graph has over 2 GB, which TensorFlow refuses");
    if (model->startup_runs.count) TRY(copy_assets(model->startup_runs.items, folder, guarded));
    return write_into(folder, model_file, text_bytes(&contents), guarded);
}
