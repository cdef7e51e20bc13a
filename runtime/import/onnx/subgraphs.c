// The subgraphs of a node: what each is given, and what its results make of the node's outputs.
#include "proto/onnx.fields.h"
#include "proto/wire.h"
#include "runtime/graph/bodies.h"
#include "runtime/graph/builder.h"
#include "runtime/graph/names.h"
#include "runtime/graph/node_traits.h"
#include "runtime/import/onnx/types.h"

// What the subgraphs are given

static gdbg_status *list_body_arguments(const struct onnx_node *written, const struct node *node, port_list *out) {
    struct body_layout layout = body_layout_of(node);
    size_t first = (size_t)layout.first_argument + layout.is_batched;
    for (size_t i = first; i < written->inputs.count; i++) {
        if (!*written->inputs.items[i]) return INVALID("its input number %zu is missing", i);
    }
    int64_t scanned = attr_int(node, "num_scan_inputs");
    if (node_subgraph_use(node) == USE_SCAN && (scanned < 1 || scanned != layout.divided))
        return INVALID("num_scan_inputs must be from 1 to %d, but is %lld", layout.carried + layout.divided,
                       (long long)scanned);
    if (layout.first_argument) TRY(VEC_PUSH(out, (struct port){DT_INT64}));
    if (layout.first_argument) TRY(VEC_PUSH(out, (struct port){DT_BOOL}));
    for (int i = 0; i < layout.carried + layout.divided; i++) {
        struct port port = node->input_ports[layout.first_input + i];
        TRY(VEC_PUSH(out, node_subgraph_use(node) == USE_LOOP ? port : (struct port){port_element(port)}));
    }
    return NULL;
}

static gdbg_status *list_modifier_arguments(const struct node *node, port_list *out) {
    enum dtype dtype = node->input_ports[0].dtype == DT_FLOAT64 ? DT_FLOAT64 : DT_FLOAT32;
    if (node_attr(node, "softmax_precision")) dtype = onnx_dtype(attr_int(node, "softmax_precision"));
    if (dtype != DT_FLOAT16 && dtype != DT_BFLOAT16 && dtype != DT_FLOAT32 && dtype != DT_FLOAT64)
        return INVALID("softmax_precision must be float16, bfloat16, float32 or float64");
    return VEC_PUSH(out, (struct port){dtype});
}

static gdbg_status *list_arguments(const struct onnx_node *written, const struct node *node, port_list *out) {
    if (node_has_body(node)) return list_body_arguments(written, node, out);
    return node_subgraph_use(node) == USE_ATTENTION ? list_modifier_arguments(node, out) : NULL;
}

// What they give

static struct port result_type(const struct graph *graph, int index) {
    struct edge result = graph->results.items[index];
    return result.node->outputs[result.slot];
}

static bool may_be_same(struct port a, struct port b) {
    bool elements_differ = port_element(a) && port_element(b) && port_element(a) != port_element(b);
    return !a.dtype || !b.dtype || (a.containers == b.containers && !elements_differ);
}

static struct port unwrapped(struct port port) {
    return port_holding(port_element(port), port.containers & ~(unsigned)CONTAINER_OPTIONAL);
}

// A result whose type nothing has told takes the one that it must have.
static gdbg_status *expect_result(const struct graph *graph, int index, struct port wanted, const char *why) {
    struct edge result = graph->results.items[index];
    struct port *type = &result.node->outputs[result.slot];
    if (!type->dtype) *type = wanted;
    if (may_be_same(*type, wanted)) return NULL;
    return INVALID("the result '%s%s' of '%s' is %s, but %s is %s", EDGE_ARGS(result), graph->name, PORT_TEXT(*type),
                   why, PORT_TEXT(wanted));
}

static void set_output(struct node *node, int position, struct port type) {
    int slot = node_output_at(node, position);
    if (slot >= 0 && port_element(type)) node->outputs[slot] = type;
}

static gdbg_status *finish_branches(struct node *node, struct graph *first, struct graph *second) {
    if (first->results.count != second->results.count) {
        return INVALID("'%s' has %zu results, but '%s' has %zu", first->name, first->results.count, second->name,
                       second->results.count);
    }
    TRY(onnx_keep_results(node, first));
    TRY(onnx_keep_results(node, second));
    for (int slot = 0; slot < node->output_count; slot++) {
        if (result_type(first, slot).dtype)
            TRY(expect_result(second, slot, result_type(first, slot), "that of the other branch"));
        set_output(node, node->output_positions[slot], result_type(second, slot));
    }
    return NULL;
}

// A carried value may go into the body as an optional and come out plain, or the other way round.
static gdbg_status *finish_carried(struct node *node, const struct body_layout *layout, int index) {
    struct port given = layout->body->args.items[layout->first_argument + index]->outputs[0];
    struct port result = result_type(layout->body, layout->first_result + index);
    if (!result.dtype || node_subgraph_use(node) != USE_LOOP || !may_be_same(unwrapped(given), unwrapped(result)))
        TRY(expect_result(layout->body, layout->first_result + index, given, "the value that it carries on"));
    set_output(node, index, result.dtype ? result : given);
    return NULL;
}

static gdbg_status *finish_body(struct node *node) {
    struct body_layout layout = body_layout_of(node);
    const struct graph *body = layout.body;
    int outputs = node->output_count ? node->output_positions[node->output_count - 1] + 1 : 0;
    int needed = layout.first_result + MAX(layout.carried, outputs);
    if ((int)body->results.count < needed)
        return INVALID("'%s' has %zu results, but %d are needed", body->name, body->results.count, needed);
    if (layout.first_result) TRY(expect_result(body, 0, (struct port){DT_BOOL}, "a condition"));
    for (int i = 0; i < layout.carried; i++) TRY(finish_carried(node, &layout, i));
    unsigned containers = node_subgraph_use(node) == USE_MAP ? CONTAINER_SEQUENCE : 0;
    for (int i = layout.carried; i < layout.carried + layout.gathered; i++) {
        struct port part = result_type(body, layout.first_result + i);
        if (part.containers) {
            return INVALID("the result '%s%s' of '%s' is %s, but only tensors can be gathered from its passes",
                           EDGE_ARGS(body->results.items[layout.first_result + i]), body->name, PORT_TEXT(part));
        }
        set_output(node, i, port_holding(part.dtype, containers));
    }
    return NULL;
}

static gdbg_status *finish_modifier(const struct graph *modifier) {
    if (!modifier) return NULL;
    if (modifier->results.count != 1)
        return INVALID("'%s' has %zu results, but 1 is needed", modifier->name, modifier->results.count);
    return expect_result(modifier, 0, modifier->args.items[0]->outputs[0], "its input");
}

static gdbg_status *finish_node(struct node *node) {
    if (node->defect) return NULL;
    if (node_has_body(node)) return finish_body(node);
    if (node_flow(node) == FLOW_IF) {
        return finish_branches(node, (struct graph *)node_subgraph(node, "then_branch"),
                               (struct graph *)node_subgraph(node, "else_branch"));
    }
    TRY(finish_modifier(node_subgraph(node, "score_mod")));
    return finish_modifier(node_subgraph(node, "prob_mod"));
}

// Adding them

// A graph's own name is no use: exporters give all of them the same, or none.
static gdbg_status *add_subgraph(struct onnx_scope *outer, const struct onnx_node *written, struct node *node,
                                 struct attr *attr, const port_list *arguments) {
    struct onnx_importer *importer = outer->importer;
    struct bytes message = {0};
    for (size_t i = 0; i < written->attr_count; i++) {
        if (written->attrs[i].name == attr->name) TRY(wire_find(written->attrs[i].message, ATTRIBUTE_G, &message));
    }
    const char *name = arena_printf(&importer->arena, "%s/%s", node->name, attr->name);
    TRY(ALLOCATED(name));
    SCOPED(onnx_scope) scope = {importer, NULL, outer->opsets, .call = outer->call, .depth = outer->depth + 1};
    TRY(onnx_new_function(&scope, name));
    *(struct bytes *)attr->values = bytes_of(scope.graph->name);
    struct onnx_arguments given = {node, node->op->known && !node->defect ? arguments : NULL, written->captures};
    return status_prefix(onnx_import_subgraph(&scope, message, &given), "attribute '%s'", attr->name);
}

gdbg_status *onnx_add_subgraphs(struct onnx_scope *scope, const struct onnx_node *written, struct node *node) {
    struct model *model = scope->importer->model;
    AUTO_FREE port_list arguments = {0};
    TRY(model_note_defect(model, node, list_arguments(written, node, &arguments)));
    bool has_any = false;
    for (struct attr *attr = node->attrs; attr < node->attrs + node->attr_count; attr++) {
        if (attr->kind != ATTR_FUNC) continue;
        TRY(add_subgraph(scope, written, node, attr, &arguments));
        has_any = true;
    }
    return has_any && node->op->known ? model_note_defect(model, node, finish_node(node)) : NULL;
}
