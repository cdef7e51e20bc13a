#include "runtime/import/load.h"

#include "proto/text_format.h"
#include "runtime/checkpoint/paths.h"
#include "runtime/codecs/foreign.h"
#include "runtime/graph/builder.h"
#include "runtime/import/capture.h"
#include "runtime/import/debug_info.h"
#include "runtime/import/detect.h"
#include "runtime/import/events.h"
#include "runtime/import/graph_def.h"
#include "runtime/import/locate.h"
#include "runtime/import/meta_graph.h"
#include "runtime/import/misspelt.h"
#include "runtime/import/onnx/model.h"
#include "runtime/import/restore.h"
#include "runtime/import/signatures.h"

struct loader {
    struct load_options options;
    struct model *model;
    struct arena arena;
    struct model_files files;
    struct mapped_file *file; // files.graph
    bool in_memory;           // so nothing lies beside it
    const char *capture;      // its folder, or NULL
    struct file_format format;
    Pb__MetaGraphDef *meta_graph; // without its graph; NULL for a bare GraphDef
};

static void loader_free(struct loader *loader) {
    model_free(loader->model);
    mapped_file_close(loader->file);
    arena_free(&loader->arena);
}

// Finding the graph

static gdbg_status *open_graph_file(struct loader *loader) {
    mapped_file_close(STEAL(loader->file));
    TRY(mapped_file_open(loader->files.graph, &loader->file));
    AUTO(gdbg_status) failure = detect_format(loader->file->bytes, &loader->format);
    if (!failure) return NULL;
    gdbg_status *named = foreign_refuse_by_name(loader->files.graph, loader->file->bytes);
    return status_prefix(named ? named : STEAL(failure), "%s", loader->files.graph);
}

// A checkpoint's data file is the one thing known by its name, since its content is only numbers.
static gdbg_status *open_model(struct loader *loader, const char *path) {
    bool is_folder = path_is_folder(path);
    if (!is_folder && path_exists(path)) {
        loader->files.graph = path;
        AUTO(gdbg_status) failure = open_graph_file(loader);
        if (failure ? !checkpoint_names_part(path) : loader->format.kind != FILE_CHECKPOINT) return STEAL(failure);
    }
    TRY(is_folder ? locate_in_folder(&loader->arena, path, &loader->files)
                  : locate_from_checkpoint(&loader->arena, path, &loader->files));
    TRY(open_graph_file(loader));
    const char *graph = loader->files.graph;
    if (loader->format.kind == FILE_CHECKPOINT) return INVALID("%s: this is a checkpoint, not a graph", graph);
    const char *expected = path_join(&loader->arena, path, path_name(graph));
    TRY(ALLOCATED(expected));
    bool is_obvious = loader->format.kind == FILE_SAVED_MODEL && strcmp(graph, expected) == 0;
    return is_folder && !is_obvious ? model_add_notice(loader->model, "using the graph in %s", graph) : NULL;
}

// A folder that has no graph of its own may hold captures, whose models must not be taken for plain ones.
static gdbg_status *open_model_or_capture(struct loader *loader, const char *path) {
    struct arena *arena = &loader->arena;
    TRY(capture_locate(arena, path, &loader->capture));
    if (!loader->capture) {
        AUTO(gdbg_status) failure = open_model(loader, path);
        const char *found_in = failure ? NULL : path_folder(arena, loader->files.graph), *owner = NULL;
        if (found_in) TRY(capture_locate(arena, found_in, &owner));
        if (path_is_folder(path) && (failure || owner)) TRY(capture_locate_within(arena, path, &loader->capture));
        if (!loader->capture && path_is_folder(path)) loader->capture = owner;
        if (!loader->capture) return STEAL(failure);
        loader->model->notices.count = 0;
        TRY(model_add_notice(loader->model, "using the capture in %s", loader->capture));
    }
    if (loader->options.checkpoint)
        return INVALID("%s: a capture has its own variables, and takes no checkpoint", path);
    loader->files = (struct model_files){0};
    TRY(capture_model_path(arena, loader->capture, &loader->files.graph));
    TRY(open_graph_file(loader));
    bool is_graph = loader->format.kind == FILE_GRAPH_DEF || loader->format.kind == FILE_ONNX;
    return is_graph ? NULL : INVALID("%s: a capture's model must be a GraphDef or an ONNX file", loader->files.graph);
}

// Importing it

static gdbg_status *import_tensorflow_graph(struct loader *loader, const struct mapped_file *file) {
    struct bytes message = file->bytes;
    SCOPED(text) encoded = {0};
    if (loader->format.text_schema) {
        TRY(text_format_encode(loader->format.text_schema, file, &encoded));
        message = text_bytes(&encoded);
    }
    bool is_meta_graph = loader->format.kind != FILE_GRAPH_DEF;
    if (loader->format.kind == FILE_SAVED_MODEL) TRY(meta_graph_choose(message, loader->options.tags, &message));
    if (loader->format.kind == FILE_EVENTS) {
        struct logged_graph logged = {0};
        TRY(events_find_graph(file, &logged));
        if (!logged.message.size) return INVALID("none of its records is an event with a graph");
        message = logged.message;
        is_meta_graph = logged.is_meta_graph;
    }
    if (is_meta_graph) {
        TRY(meta_graph_import(loader->model, message, file, &loader->arena, &loader->meta_graph));
    } else {
        TRY(graph_def_import(loader->model, message, file));
        TRY(model_link(loader->model));
    }
    return loader->format.text_schema ? refuse_misspelt_attrs(loader->model) : NULL;
}

static gdbg_status *import_graph(struct loader *loader, const struct mapped_file *file) {
    TRY(loader->format.kind == FILE_ONNX ? onnx_import(loader->model, file) : import_tensorflow_graph(loader, file));
    return loader->model->main.nodes.count ? NULL : INVALID("the graph has no nodes");
}

// Where save_debug_info=True puts the stacks: in a SavedModel's folder `debug`, or in NAME.debug beside NAME.meta.
static gdbg_status *import_stacks(struct loader *loader) {
    struct arena *arena = &loader->arena;
    const char *graph = loader->files.graph, *dot = strrchr(path_name(graph), '.'), *path = NULL;
    if (loader->format.kind == FILE_SAVED_MODEL)
        path = arena_printf(arena, "%.*sdebug/saved_model_debug_info.pb", (int)(path_name(graph) - graph), graph);
    else if (loader->format.kind == FILE_META_GRAPH)
        path = arena_printf(arena, "%.*s.debug", dot ? (int)(dot - graph) : (int)strlen(graph), graph);
    else
        return NULL;
    TRY(ALLOCATED(path));
    TRY(input_files_add(&loader->model->files, path, INPUT_MODEL));
    return debug_info_import_file(loader->model, path);
}

// Its variables

// Leaves files.checkpoint NULL if the model has none.
static gdbg_status *choose_checkpoint(struct loader *loader, const char *saved_model) {
    struct arena *arena = &loader->arena;
    const char *asked = loader->options.checkpoint, **prefix = &loader->files.checkpoint;
    if (asked) {
        TRY(status_prefix(foreign_refuse_by_name(asked, (struct bytes){0}), "%s", asked));
        TRY(checkpoint_locate(arena, asked, prefix));
        if (!*prefix && path_is_folder(asked))
            return status_new(GDBG_NOT_FOUND, "%s: the folder has no checkpoint", asked);
        if (!*prefix) *prefix = asked; // opening it says what is missing
        return NULL;
    }
    if (*prefix || loader->in_memory) return NULL;
    if (saved_model) {
        const char *own = path_join(arena, saved_model, "variables/variables");
        TRY(ALLOCATED(own));
        TRY(checkpoint_locate(arena, own, prefix));
        if (*prefix || !restore_has_variables(loader->model)) return NULL;
        return model_add_notice(loader->model, "%s.index is missing, so no variables are restored", own);
    }
    if (loader->format.kind != FILE_META_GRAPH) return NULL;
    loader->model->found_own_checkpoint = true;
    TRY(locate_checkpoint_of_meta(arena, loader->files.graph, prefix));
    if (*prefix || !loader->model->restore_op) return NULL;
    return model_add_notice(loader->model, "no checkpoint lies beside %s; to restore one, use --checkpoint",
                            loader->files.graph);
}

static gdbg_status *arrange_startup(struct loader *loader) {
    struct model *model = loader->model;
    if (loader->format.kind == FILE_ONNX)
        return loader->options.checkpoint
                   ? INVALID("%s: an ONNX model has no variables to restore from a checkpoint", model->path)
                   : NULL;
    const char *saved_model = NULL;
    if (loader->format.kind == FILE_SAVED_MODEL && !loader->in_memory) {
        TRY(ALLOCATED(saved_model = path_folder(&loader->arena, loader->files.graph)));
    }
    struct restore_options restore = {.may_lack_keys = saved_model && !loader->options.checkpoint};
    if (loader->meta_graph) meta_graph_find_saver(model, loader->meta_graph, &restore.path_input);
    TRY(choose_checkpoint(loader, saved_model));
    restore.prefix = loader->files.checkpoint;
    if (restore.prefix) TRY(restore_arrange(model, &restore));
    // A graph that nothing is restored into is initialised by whoever runs it.
    if (!loader->meta_graph || !(saved_model || restore.prefix)) return NULL;
    return status_prefix(meta_graph_add_initialisers(model, loader->meta_graph, saved_model), "%s",
                         loader->files.graph);
}

// A SavedModel's assets, and the file that names the latest checkpoint of a folder.
static gdbg_status *note_side_files(struct loader *loader) {
    struct model *model = loader->model;
    for (size_t i = 0; i < model->startup_runs.count; i++) {
        const struct startup_run *run = &model->startup_runs.items[i];
        for (size_t feed = 0; feed < run->feed_count && run->targets[0] != model->restore_op; feed++)
            TRY(input_files_add(&model->files, ((const struct bytes *)run->values[feed]->data)->data, INPUT_MODEL));
    }
    if (!model->checkpoint) return NULL;
    const char *folder = path_folder(&loader->arena, model->checkpoint);
    const char *state = folder ? path_join(&loader->arena, folder, "checkpoint") : NULL;
    TRY(ALLOCATED(state));
    return input_files_add(&model->files, state, INPUT_CHECKPOINT);
}

static gdbg_status *complete(struct loader *loader, const char *path, struct model **out) {
    struct model *model = loader->model;
    TRY(ALLOCATED(model->path = arena_string(&model->arena, bytes_of(path))));
    model->format = loader->format.name;
    if (loader->options.tags && loader->format.kind != FILE_SAVED_MODEL) {
        TRY(model_add_notice(model, "%s is not a SavedModel, so its tags do not matter", path));
    }
    TRY(arrange_startup(loader));
    TRY(note_side_files(loader));
    // Last, since the keys of the signature in use hide nodes of the same name.
    TRY(status_prefix(signatures_choose(model, loader->options.signature), "%s", path));
    if (loader->capture) {
        TRY(ALLOCATED(model->format = arena_printf(&model->arena, "capture (%s)", model->format)));
        TRY(capture_import(model, loader->capture));
    }
    *out = STEAL(loader->model);
    return NULL;
}

gdbg_status *model_load(const char *path, const struct load_options *options, struct model **out) {
    SCOPED(loader) loader = {options ? *options : (struct load_options){0}};
    TRY(model_new(&loader.model));
    TRY(open_model_or_capture(&loader, path));
    gdbg_status *outcome = status_prefix(import_graph(&loader, loader.file), "%s", loader.files.graph);
    // A log may be growing, and its records have checksums.
    TRY(loader.format.kind == FILE_EVENTS ? outcome : mapped_file_check(loader.file, outcome));
    mapped_file_close(STEAL(loader.file));
    TRY(import_stacks(&loader));
    TRY(input_files_add(&loader.model->files, loader.files.graph, INPUT_MODEL));
    return complete(&loader, path, out);
}

gdbg_status *model_load_bytes(struct bytes bytes, const struct load_options *options, struct model **out) {
    SCOPED(loader) loader = {options ? *options : (struct load_options){0}, .in_memory = true};
    TRY(model_new(&loader.model));
    loader.files.graph = "(memory)";
    loader.format = (struct file_format){FILE_GRAPH_DEF, "GraphDef"};
    if (bytes.size) {
        TRY(detect_format(bytes, &loader.format));
        if (loader.format.kind == FILE_CHECKPOINT) return INVALID("this is a checkpoint, not a graph");
        TRY(import_graph(&loader, &(struct mapped_file){bytes}));
    }
    return complete(&loader, loader.files.graph, out);
}
