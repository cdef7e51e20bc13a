// The public calls on graphs and nodes.
#include "runtime/export/graph_def.h"
#include "runtime/graph/names.h"
#include "runtime/import/extend.h"
#include "src/job/graph_hints.h"
#include "src/job/options.h"
#include "ui/library/api_entry.h"
#include "ui/library/engine.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void graphs_lock(void) { pthread_mutex_lock(&lock); }

void graphs_unlock(void) { pthread_mutex_unlock(&lock); }

const gdbg_graph *gdbg_session_graph(const gdbg_session *session) { return &session->engine->graph; }

gdbg_status *gdbg_session_graph_def(const gdbg_session *session, gdbg_tensor **out) {
    REQUIRE_SESSION(session);
    REQUIRE(out);
    SCOPED(api_entry) api = api_enter();
    const gdbg_graph *graph = &session->engine->graph;
    if (graph->model->dialect == DIALECT_ONNX) return INVALID("the model is an ONNX one, which a GraphDef cannot hold");
    SCOPED(text) encoded = {0};
    graphs_lock();
    graph_def_export(graph->model, GRAPH_DEF_ALL_VALUES, &encoded);
    graphs_unlock();
    TRY(text_status(&encoded));
    return tensor_from(DT_UINT8, SHAPE((int64_t)encoded.size), text_string(&encoded), out);
}

gdbg_status *gdbg_session_extend(gdbg_session *session, const void *graph_def, size_t size) {
    REQUIRE_SESSION(session);
    if (size) REQUIRE(graph_def);
    SCOPED(api_entry) api = api_enter();
    struct engine *engine = session->engine;
    if (engine->graph.model->dialect == DIALECT_ONNX) return INVALID("an ONNX model cannot be extended");
    struct caller caller = {0};
    SCOPED(turn) turn = {0};
    TRY(engine_take(engine, &caller, &turn));
    graphs_lock();
    gdbg_status *status = model_extend(engine->graph.model, (struct bytes){graph_def, size});
    graphs_unlock();
    return status;
}

typedef gdbg_status *name_finder(struct session *session, struct arena *arena, string_list *names);

static gdbg_status *list_names(const gdbg_session *session, name_finder *find, gdbg_tensor **out) {
    SCOPED(api_entry) api = api_enter();
    struct caller caller = {0};
    SCOPED(turn) turn = {0};
    TRY(engine_take(session->engine, &caller, &turn));
    SCOPED(arena) arena = {0};
    AUTO_FREE string_list names = {0};
    TRY(find(session->engine->session, &arena, &names));
    return string_vector(names.items, names.count, out);
}

static gdbg_status *add_name(string_list *names, const char *name) {
    TRY(ALLOCATED(name));
    return VEC_PUSH(names, name);
}

static gdbg_status *find_outputs(struct session *session, struct arena *arena, string_list *names) {
    SCOPED(natural_outputs) outputs = {0};
    TRY(find_natural_outputs(session, &outputs));
    for (size_t i = 0; i < outputs.tensors.count; i++)
        TRY(add_name(names, arena_printf(arena, "%s%s", EDGE_ARGS(outputs.tensors.items[i]))));
    return NULL;
}

static gdbg_status *find_unsupported(struct session *session, struct arena *arena, string_list *names) {
    const struct model *model = session_model(session);
    for (size_t id = 0; id < model->nodes.count; id++) {
        const struct node *node = model->nodes.items[id];
        if (session_can_run(session, node) && !node->defect) continue;
        const char *function = node->graph->name;
        TRY(add_name(names, function ? arena_printf(arena, "%s@%s", node->name, function) : node->name));
    }
    return NULL;
}

gdbg_status *gdbg_session_list_outputs(gdbg_session *session, gdbg_tensor **out) {
    REQUIRE_SESSION(session);
    REQUIRE(out);
    return list_names(session, find_outputs, out);
}

gdbg_status *gdbg_session_list_unsupported(gdbg_session *session, gdbg_tensor **out) {
    REQUIRE_SESSION(session);
    REQUIRE(out);
    return list_names(session, find_unsupported, out);
}

size_t gdbg_graph_node_count(const gdbg_graph *graph) {
    graphs_lock();
    size_t count = graph->model->main.nodes.count;
    graphs_unlock();
    return count;
}

const gdbg_node *gdbg_graph_node(const gdbg_graph *graph, size_t index) {
    graphs_lock();
    const node_list *nodes = &graph->model->main.nodes;
    const struct node *node = index < nodes->count ? nodes->items[index] : NULL;
    graphs_unlock();
    return public_node(node);
}

const gdbg_node *gdbg_graph_find(const gdbg_graph *graph, const char *name) {
    graphs_lock();
    const struct node *node = graph_node(&graph->model->main, bytes_of(name));
    graphs_unlock();
    return public_node(node);
}

gdbg_status *gdbg_graph_find_tensor(const gdbg_graph *graph, const char *name, const gdbg_node **out_node,
                                    size_t *out_slot) {
    REQUIRE(graph);
    REQUIRE(name);
    REQUIRE(out_node);
    struct edge tensor = {0};
    graphs_lock();
    gdbg_status *status = model_find_tensor(graph->model, name, &tensor);
    graphs_unlock();
    TRY(status);
    *out_node = public_node(tensor.node);
    if (out_slot) *out_slot = (size_t)tensor.slot;
    return NULL;
}

const char *gdbg_node_name(const gdbg_node *node) { return own_node(node)->name; }

const char *gdbg_node_op(const gdbg_node *node) { return own_node(node)->op->name; }

const char *gdbg_node_function(const gdbg_node *node) { return own_node(node)->graph->name; }

size_t gdbg_node_input_count(const gdbg_node *node) { return (size_t)own_node(node)->input_count; }

const gdbg_node *gdbg_node_input(const gdbg_node *node, size_t index, size_t *slot) {
    struct edge input = index < gdbg_node_input_count(node) ? own_node(node)->inputs[index] : (struct edge){0};
    if (slot) *slot = (size_t)input.slot;
    return public_node(input.node);
}

size_t gdbg_node_control_count(const gdbg_node *node) { return (size_t)own_node(node)->control_count; }

const gdbg_node *gdbg_node_control(const gdbg_node *node, size_t index) {
    return index < gdbg_node_control_count(node) ? public_node(own_node(node)->controls[index]) : NULL;
}

size_t gdbg_node_output_count(const gdbg_node *node) { return (size_t)own_node(node)->output_count; }

gdbg_dtype gdbg_node_output_dtype(const gdbg_node *node, size_t slot) {
    return slot < gdbg_node_output_count(node) ? (gdbg_dtype)own_node(node)->outputs[slot].dtype : GDBG_DTYPE_UNKNOWN;
}
