// The public calls on graphs and nodes.
#include "runtime/export/graph_def.h"
#include "runtime/import/extend.h"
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
