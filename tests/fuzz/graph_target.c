// Graphs, straight into the importer and the executor. The seeds are the op cases.
#include "runtime/exec/session.h"
#include "runtime/export/graph_def.h"
#include "runtime/graph/builder.h"
#include "runtime/import/graph_def.h"
#include "runtime/import/onnx/model.h"
#include "tests/fuzz/archive.h"
#include "tests/fuzz/targets.h"
#include "tests/fuzz/watchdog.h"
#include "tests/kernels/case_file.h"

enum { LARGEST_SEED = 16 << 10 };

// Runs each node that feeds no other, in the file's order. Many of the cases fail on purpose.
static gdbg_status *run_last_nodes(const struct model *model) {
    AUTO_FREE bool *is_input = NULL;
    TRY(NEW(is_input, model->nodes.count));
    for (size_t i = 0; i < model->main.nodes.count; i++) {
        const struct node *node = model->main.nodes.items[i];
        for (int k = 0; k < node->input_count; k++) is_input[node->inputs[k].node->id] = true;
    }
    AUTO(session) session = NULL;
    // Writing is how a graph gives its readers something to read.
    struct session_options options = {.threads = 1, .allow_writes = true, .interrupt = &watchdog_interrupt};
    TRY(session_new(model, &options, &session));
    for (size_t i = 0; i < model->main.nodes.count && !watchdog_has_interrupted(); i++) {
        const struct node *node = model->main.nodes.items[i];
        struct run_request request = {.targets = &node, .target_count = 1};
        if (!is_input[node->id]) status_free(session_run(session, &request, NULL, NULL));
    }
    return NULL;
}

static gdbg_status *run_graph(struct bytes graph_def) {
    AUTO(model) model = NULL;
    TRY(model_new(&model));
    model->path = "input";
    TRY(graph_def_import(model, graph_def, NULL));
    TRY(model_link(model));
    return run_last_nodes(model);
}

static gdbg_status *run_onnx(struct bytes file) {
    AUTO(model) model = NULL;
    TRY(model_new(&model));
    model->path = "input";
    TRY(onnx_import(model, &(struct mapped_file){file, .path = (char[]){"input"}}));
    return run_last_nodes(model);
}

static void make_case_seeds(struct seed_sink sink, enum dialect dialect) {
    SCOPED(case_list) cases = {0};
    struct path_list paths = case_files(&cases.arena);
    for (size_t i = 0; i < paths.count; i++) case_list_read(&cases, paths.items[i], ".");
    for (size_t i = 0; i < cases.all.count; i++) {
        SCOPED(script) script = {0};
        script_read(&cases.all.items[i], &script);
        if (script.model->dialect != dialect) continue;
        assert_ok(model_link(script.model));
        SCOPED(text) seed = {0};
        if (dialect == DIALECT_ONNX)
            onnx_reader_write(&script.onnx, (struct bytes){0}, &seed);
        else
            graph_def_export(script.model, GRAPH_DEF_ALL_VALUES, &seed);
        if (seed.size <= LARGEST_SEED) seed_give_text(sink, &seed);
    }
}

static void make_graph_seeds(struct seed_sink sink) { make_case_seeds(sink, DIALECT_TENSORFLOW); }

// The fixtures have the ways of storing tensors that the op cases lack.
static void make_onnx_seeds(struct seed_sink sink) {
    make_case_seeds(sink, DIALECT_ONNX);
    static const char *const fixtures[] = {"tests/formats/onnx/stored.onnx", "tests/formats/onnx/external.onnx"};
    for (size_t i = 0; i < ARRAY_SIZE(fixtures); i++) {
        AUTO(mapped_file) file = NULL;
        assert_ok(mapped_file_open(fixtures[i], &file));
        SCOPED(text) seed = {0};
        text_append(&seed, file->bytes.data, file->bytes.size);
        archive_add_copy(&seed, "external.data", "tests/formats/onnx/external.data");
        seed_give_text(sink, &seed);
    }
}

const struct fuzz_target onnx_target = {"onnx", run_onnx, make_onnx_seeds};
const struct fuzz_target graph_target = {"graph", run_graph, make_graph_seeds};
