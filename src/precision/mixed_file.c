#include "src/precision/mixed_file.h"

#include "base/path.h"
#include "runtime/export/graph_def.h"
#include "runtime/export/onnx.h"
#include "runtime/export/saved_model.h"
#include "runtime/rewrite/embed.h"
#include "src/precision/twin.h"

enum { FIRST_OPSET_WITH_BFLOAT16 = 13 };

enum mixed_format mixed_format_of(const struct model *model) {
    if (model->dialect != DIALECT_TENSORFLOW) return MIXED_ONNX;
    size_t extras = model->signatures.count + model->stored_variables.count + model->startup_runs.count +
                    model->queue_runners.count;
    return extras ? MIXED_SAVED_MODEL : MIXED_GRAPH_DEF;
}

static gdbg_status *check_opset(const struct model *model, enum dtype dtype) {
    for (size_t i = 0; dtype == DT_BFLOAT16 && i < model->opsets.count; i++) {
        struct opset opset = model->opsets.items[i];
        if (opset.dialect == DIALECT_ONNX && opset.version < FIRST_OPSET_WITH_BFLOAT16)
            return INVALID("the model is of opset %d, and ONNX has bfloat16 from opset %d on", opset.version,
                           FIRST_OPSET_WITH_BFLOAT16);
    }
    return NULL;
}

gdbg_status *mixed_file_check(const struct debugger *debugger, enum dtype dtype, const char *path) {
    TRY(check_opset(debugger->model, dtype));
    TRY(input_files_guard(&debugger->inputs, path, INPUT_ANY));
    if (mixed_format_of(debugger->model) == MIXED_SAVED_MODEL) return saved_model_check_folder(path, &debugger->inputs);
    if (path_is_folder(path)) return INVALID("%s is a folder, and the model will be one file", path);
    SCOPED(arena) arena = {0};
    const char *folder = path_folder(&arena, path);
    TRY(ALLOCATED(folder));
    return path_is_folder(folder) ? NULL : status_new(GDBG_NOT_FOUND, "there is no folder %s", folder);
}

static gdbg_status *write_graph_def(const struct model *model, const char *path) {
    SCOPED(text) contents = {0};
    graph_def_export(model, GRAPH_DEF_ALL_VALUES, &contents);
    TRY(text_status(&contents));
    if (contents.size > INT32_MAX) return INVALID("the graph has over 2 GB, which TensorFlow refuses");
    return file_write(path, text_bytes(&contents));
}

// The other variables are set by the model's own initialisers, as before.
static gdbg_status *keep_only_restored(const struct twin *twin) {
    const struct model *original = twin->debugger->model;
    struct model *model = twin->model;
    AUTO_FREE bool *is_restored = NULL;
    TRY(NEW(is_restored, original->nodes.count));
    for (size_t i = 0; i < original->restored_variables.count; i++)
        is_restored[original->restored_variables.items[i]->id] = true;
    for (size_t i = 0; i < original->stored_variables.count; i++)
        is_restored[original->stored_variables.items[i].node->id] = true;
    size_t kept = 0;
    for (size_t i = 0; i < model->stored_variables.count; i++) {
        struct stored_variable stored = model->stored_variables.items[i];
        if (is_restored[twin->origins[stored.node->id]]) model->stored_variables.items[kept++] = stored;
    }
    model->stored_variables.count = kept;
    return NULL;
}

static gdbg_status *write_saved_model(const struct twin *twin, const char *path) {
    struct model *model = twin->model;
    for (size_t i = 0; i < model->startup_runs.count; i++) {
        if (model->startup_runs.items[i].targets[0] == model->restore_op)
            return status_new(GDBG_UNIMPLEMENTED, "gdbg cannot write the mutable tables that the checkpoint holds");
    }
    TRY(keep_only_restored(twin));
    TRY(model_embed_variables(model));
    const char *tags = twin->debugger->options->load.tags;
    return saved_model_export(model, path, tags ? tags : "serve", &twin->debugger->inputs);
}

gdbg_status *mixed_file_write(const struct precision *precision, const char *path) {
    AUTO(twin) twin = NULL;
    TRY(mixed_file_check(precision->debugger, precision->dtype, path));
    TRY(precision_mix(precision, &twin));
    switch (mixed_format_of(precision->debugger->model)) {
    case MIXED_ONNX: return onnx_export(twin->model, path, LARGEST_ONNX_FILE, &precision->debugger->inputs);
    case MIXED_GRAPH_DEF: return write_graph_def(twin->model, path);
    default: return write_saved_model(twin, path);
    }
}
