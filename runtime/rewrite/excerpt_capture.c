#include "runtime/rewrite/excerpt_capture.h"

#include "base/path.h"
#include "runtime/codecs/npy.h"
#include "runtime/export/debug_info.h"
#include "runtime/export/graph_def.h"
#include "runtime/export/onnx.h"
#include "runtime/graph/capture.h"
#include "runtime/graph/names.h"
#include "runtime/state/variable.h"

#include <jansson.h>

const char *capture_model_name(const struct model *model) {
    return model_names_values(model) ? "model.onnx" : "model.pb";
}

gdbg_status *capture_write_model(const struct model *model, const char *folder) {
    SCOPED(arena) arena = {0};
    const char *path = path_join(&arena, folder, capture_model_name(model));
    TRY(ALLOCATED(path));
    if (model_names_values(model)) return onnx_export(model, path, LARGEST_ONNX_FILE, NULL);
    SCOPED(text) graph = {0};
    graph_def_export(model, GRAPH_DEF_ALL_VALUES, &graph);
    debug_info_export(model, &graph);
    TRY(text_status(&graph));
    return file_write(path, text_bytes(&graph));
}

struct capture_writer {
    const struct excerpt *excerpt;
    const struct excerpt_model *made;
    const char *folder;
    gdbg_tensor **common; // by piece: what all the runs feed it, or NULL
    struct arena arena;
};

static void capture_writer_free(struct capture_writer *writer) { arena_free(&writer->arena); }

// Jansson's functions take over `value`, and fail if it is NULL.
static gdbg_status *put(json_t *object, const char *key, json_t *value) {
    return json_object_set_new(object, key, value) == 0 ? NULL : status_no_memory();
}

// Appends to the list under `key`, which is made if need be. A negative slot gives the node's name.
static gdbg_status *list_name(json_t *object, const char *key, struct edge tensor) {
    if (!json_object_get(object, key)) TRY(put(object, key, json_array()));
    json_t *name = json_sprintf("%s%s", EDGE_ARGS(tensor));
    if (!name) return INVALID("a capture cannot hold the name '%s', which is not UTF-8", edge_name(tensor).stem);
    return json_array_append_new(json_object_get(object, key), name) == 0 ? NULL : status_no_memory();
}

static gdbg_status *add_array(const struct capture_writer *writer, struct piece_value array,
                              struct named_tensors *out) {
    const struct node *node = writer->made->nodes[array.piece];
    if (!node || !array.value) return NULL;
    SCOPED(text) name = {0};
    text_add_edge_name(&name, (struct edge){node, node_is_variable(node) ? -1 : 0});
    TRY(text_status(&name));
    return named_tensors_add(out, text_string(&name), array.value);
}

// As "KEY.npz", or for a run "KEY-RUN.npz". Does nothing if there are none.
static gdbg_status *write_arrays(struct capture_writer *writer, const struct named_tensors *arrays, json_t *object,
                                 const char *key, size_t run) {
    if (!arrays->list.count) return NULL;
    const char *name =
        run ? arena_printf(&writer->arena, "%s-%zu.npz", key, run) : arena_printf(&writer->arena, "%s.npz", key);
    const char *path = name ? path_join(&writer->arena, writer->folder, name) : NULL;
    TRY(ALLOCATED(path));
    TRY(npz_write(path, arrays));
    return put(object, key, json_string(name));
}

static gdbg_status *find_common_feeds(struct capture_writer *writer) {
    const struct excerpt *excerpt = writer->excerpt;
    size_t *counts = NULL;
    TRY(ARENA_NEW(&writer->arena, counts, excerpt->pieces.count));
    TRY(ARENA_NEW(&writer->arena, writer->common, excerpt->pieces.count));
    for (size_t r = 0; r < excerpt->runs.count; r++) {
        const piece_value_list *feeds = &excerpt->runs.items[r].feeds;
        for (const struct piece_value *feed = feeds->items; feed && feed < feeds->items + feeds->count; feed++) {
            if (r == 0) writer->common[feed->piece] = feed->value;
            counts[feed->piece] += tensor_identical(writer->common[feed->piece], feed->value);
        }
    }
    for (size_t i = 0; i < excerpt->pieces.count; i++) {
        if (counts[i] != excerpt->runs.count) writer->common[i] = NULL;
    }
    return NULL;
}

static gdbg_status *write_start(struct capture_writer *writer, json_t *index) {
    const struct excerpt *excerpt = writer->excerpt;
    SCOPED(named_tensors) state = {0};
    SCOPED(named_tensors) feeds = {0};
    for (size_t i = 0; i < excerpt->inits.count; i++)
        TRY(list_name(index, "init", (struct edge){writer->made->nodes[excerpt->inits.items[i]], -1}));
    for (size_t i = 0; i < excerpt->pieces.count; i++) {
        const struct excerpt_piece *piece = &excerpt->pieces.items[i];
        if (node_is_variable(piece->source.node)) TRY(add_array(writer, (struct piece_value){i, piece->value}, &state));
        TRY(add_array(writer, (struct piece_value){i, writer->common[i]}, &feeds));
    }
    TRY(write_arrays(writer, &state, index, "state", 0));
    return write_arrays(writer, &feeds, index, "feeds", 0);
}

static gdbg_status *write_run(struct capture_writer *writer, size_t number, json_t *object) {
    const struct excerpt_run *run = &writer->excerpt->runs.items[number - 1];
    SCOPED(named_tensors) state = {0};
    SCOPED(named_tensors) feeds = {0};
    TRY(put(object, "step", json_integer((json_int_t)run->step)));
    for (size_t i = 0; i < run->state.count; i++) TRY(add_array(writer, run->state.items[i], &state));
    for (size_t i = 0; i < run->feeds.count; i++) {
        if (!writer->common[run->feeds.items[i].piece]) TRY(add_array(writer, run->feeds.items[i], &feeds));
    }
    TRY(write_arrays(writer, &state, object, "state", number));
    TRY(write_arrays(writer, &feeds, object, "feeds", number));
    for (size_t i = 0; i < run->fetches.count; i++)
        TRY(list_name(object, "fetches", excerpt_edge(writer->made, run->fetches.items[i])));
    for (size_t i = 0; i < run->targets.count; i++)
        TRY(list_name(object, "targets", (struct edge){writer->made->nodes[run->targets.items[i]], -1}));
    return NULL;
}

gdbg_status *excerpt_write_capture(const struct excerpt *excerpt, const struct excerpt_model *made,
                                   const char *folder) {
    SCOPED(capture_writer) writer = {excerpt, made, folder};
    TRY(capture_write_model(made->model, folder));
    json_auto_t *index = json_pack("{ss si ss}", "format", CAPTURE_FORMAT, "version", CAPTURE_VERSION, "model",
                                   capture_model_name(made->model));
    TRY(ALLOCATED(index));
    TRY(find_common_feeds(&writer));
    TRY(write_start(&writer, index));
    json_t *runs = json_array();
    TRY(put(index, "runs", runs));
    for (size_t number = 1; number <= excerpt->runs.count; number++) {
        json_t *run = json_object();
        if (json_array_append_new(runs, run) != 0) return status_no_memory();
        TRY(write_run(&writer, number, run));
    }
    AUTO_FREE char *text = json_dumps(index, JSON_INDENT(2));
    const char *path = path_join(&writer.arena, folder, CAPTURE_INDEX),
               *lines = text ? arena_printf(&writer.arena, "%s\n", text) : NULL;
    TRY(ALLOCATED(path && lines));
    return file_write(path, bytes_of(lines));
}
