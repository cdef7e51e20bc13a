// Graphs, straight into the importer and the executor. The seeds are the op cases.
#include "runtime/exec/session.h"
#include "runtime/export/graph_def.h"
#include "runtime/graph/builder.h"
#include "runtime/import/graph_def.h"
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

static void make_graph_seeds(struct seed_sink sink) {
    SCOPED(case_list) cases = {0};
    struct path_list paths = case_files(&cases.arena);
    for (size_t i = 0; i < paths.count; i++) case_list_read(&cases, paths.items[i], ".");
    for (size_t i = 0; i < cases.all.count; i++) {
        SCOPED(script) script = {0};
        script_read(&cases.all.items[i], &script);
        assert_ok(model_link(script.model));
        SCOPED(text) seed = {0};
        graph_def_export(script.model, GRAPH_DEF_ALL_VALUES, &seed);
        if (seed.size <= LARGEST_SEED) seed_give_text(sink, &seed);
    }
}

const struct fuzz_target graph_target = {"graph", run_graph, make_graph_seeds};
