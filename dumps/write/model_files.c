// The files that are the same in every run of a model: its graph, its constants and the feeds that stay.
#include "dumps/format/tfdbg_files.h"
#include "dumps/write/written_run.h"
#include "runtime/export/debug_info.h"
#include "runtime/export/graph_def.h"
#include "runtime/graph/node_traits.h"

static void reusable_file_free(struct reusable_file *file) {
    tensor_release(file->contents);
    text_free(&file->path);
    *file = (struct reusable_file){0};
}

void reusable_file_share(struct reusable_file *file, const struct written_run *run, struct text *twin,
                         struct file_job *job) {
    text_free(twin);
    *twin = file->path;
    file->path = (struct text){0};
    text_printf(&file->path, "../%s/%.*s", run->name, (int)job->path.size, job->path.data);
    if (!twin->failed) job->twin = text_bytes(twin);
    job->holder = file->contents;
    job->held_anyway = true;
}

void model_files_free(struct written_model_files *files) {
    reusable_file_free(&files->model_file);
    reusable_file_free(&files->graph_file);
    free(files->graph_feeds.items);
    for (size_t i = 0; i < files->constant_count; i++) {
        if (files->constants[i]) reusable_file_free(&files->constants[i]->file);
        free(files->constants[i]);
    }
    free(files->constants);
    *files = (struct written_model_files){0};
}

static gdbg_status *set_contents(struct reusable_file *file, const struct text *contents) {
    TRY(text_status(contents));
    return tensor_from(DT_UINT8, SHAPE((int64_t)contents->size), text_string(contents), &file->contents);
}

static gdbg_status *start_model(struct written_model_files *files, const struct model *model) {
    model_files_free(files);
    SCOPED(text) contents = {0};
    bool is_onnx = model->dialect == DIALECT_ONNX;
    if (!is_onnx) {
        graph_def_export(model, GRAPH_DEF_SMALL_VALUES, &contents);
        debug_info_export(model, &contents);
    }
    TRY(set_contents(&files->model_file, is_onnx ? &model->outline : &contents));
    TRY(NEW(files->constants, model->nodes.count));
    files->constant_count = model->nodes.count;
    files->model = model;
    return NULL;
}

static bool same_edges(const edge_list *a, const edge_list *b) {
    for (size_t i = 0; i < MIN(a->count, b->count); i++) {
        if (!edge_equal(a->items[i], b->items[i])) return false;
    }
    return a->count == b->count;
}

gdbg_status *model_files_prepare(struct written_model_files *files, const struct dump *dump) {
    // A session of the library can add nodes to its model.
    if (files->model != dump->model || files->constant_count != dump->model->nodes.count)
        TRY(start_model(files, dump->model));
    if (files->graph_file.contents && same_edges(&files->graph_feeds, &dump->feeds)) return NULL;
    reusable_file_free(&files->graph_file);
    files->graph_feeds.count = 0;
    for (size_t i = 0; i < dump->feeds.count; i++) TRY(VEC_PUSH(&files->graph_feeds, dump->feeds.items[i]));
    SCOPED(text) contents = {0};
    tfdbg_encode_graph(dump, NULL, &contents);
    return set_contents(&files->graph_file, &contents);
}

// Frozen graphs read each weight through an Identity. Holding on to any other value would cost memory, and would make
// an optimiser copy its variable.
static bool gives_constant(const struct node *node) {
    if (node_flow(node) == FLOW_IDENTITY && node->input_count == 1) node = node->inputs[0].node;
    return node_flow(node) == FLOW_CONSTANT;
}

gdbg_status *model_files_find_constant(struct written_model_files *files, struct thread_pool *pool,
                                       const struct dump_entry *entry, gdbg_tensor *value,
                                       struct known_constant **out) {
    *out = NULL;
    const struct node *node = entry->tensor.node;
    bool may_stay = entry->fed ? node->output_count == 1 : gives_constant(node);
    if (!may_stay || entry->value != DUMP_STORED || node->graph->model != files->model) return NULL;
    struct known_constant **known = &files->constants[node->id];
    if (!*known) TRY(NEW(*known, 1));
    if ((*known)->file.contents != value) {
        reusable_file_free(&(*known)->file);
        (*known)->file.contents = tensor_retain(value);
        tensor_measure(pool, value, &(*known)->stats);
    }
    *out = *known;
    return NULL;
}
