#include "runtime/rewrite/edit.h"

#include "runtime/graph/builder.h"
#include "runtime/import/onnx/types.h"

enum { FIRST_OPSET_WITH_NUMBERED_TYPES = 6 };

void model_edit_free(struct model_edit *edit) {
    free(edit->leaders.items);
    strmap_free(&edit->names);
}

gdbg_status *node_set_attr(struct model *model, struct node *node, const char *name, enum attr_kind kind,
                           const void *value) {
    size_t size = kind == ATTR_TENSOR                        ? sizeof(struct literal)
                  : kind == ATTR_SHAPE                       ? sizeof(struct shape)
                  : kind == ATTR_STRING || kind == ATTR_FUNC ? sizeof(struct bytes)
                  : kind == ATTR_FLOAT                       ? sizeof(float)
                                                             : sizeof(int64_t);
    struct attr *attrs = NULL;
    TRY(ARENA_NEW(&model->arena, attrs, node->attr_count + 1));
    memory_copy(attrs, node->attrs, (size_t)node->attr_count * sizeof *attrs);
    int at = 0;
    while (at < node->attr_count && strcmp(attrs[at].name, name) != 0) at++;
    attrs[at] = (struct attr){name, kind, .count = 1};
    TRY(ALLOCATED(attrs[at].values = arena_copy(&model->arena, value, 1, size)));
    node->attrs = attrs;
    node->attr_count = MAX(node->attr_count, at + 1);
    return NULL;
}

// Names

// A subgraph may not use a name of the graphs around it.
static gdbg_status *gather_names(struct model_edit *edit) {
    const struct model *model = edit->model;
    for (size_t id = 0; id < model->nodes.count; id++) {
        struct node *node = model->nodes.items[id];
        TRY(strmap_put(&edit->names, bytes_of(node->name), node));
        for (int slot = 0; slot < node->output_count; slot++)
            TRY(strmap_put(&edit->names, bytes_of(node->output_names[slot]), node));
    }
    return NULL;
}

gdbg_status *edit_new_name(struct model_edit *edit, const struct graph *graph, const char *wanted, const char **out) {
    bool is_onnx = model_names_values(edit->model);
    if (is_onnx && !edit->names.count) TRY(gather_names(edit));
    const struct strmap *taken = is_onnx ? &edit->names : &graph->by_name;
    const char *name = arena_string(&edit->model->arena, bytes_of(wanted));
    for (int number = 2; name && strmap_get(taken, bytes_of(name)); number++)
        name = arena_printf(&edit->model->arena, "%s_%d", wanted, number);
    TRY(ALLOCATED(*out = name));
    return is_onnx ? strmap_put(&edit->names, bytes_of(name), edit) : NULL;
}

gdbg_status *edit_rename_node(struct model_edit *edit, struct node *node, const char *name) {
    struct graph *graph = (struct graph *)node->graph;
    node->name = name;
    strmap_clear(&graph->by_name);
    for (size_t i = 0; i < graph->nodes.count; i++) {
        struct node *other = edit->model->nodes.items[graph->nodes.items[i]->id];
        TRY(strmap_put(&graph->by_name, bytes_of(other->name), other));
    }
    return NULL;
}

gdbg_status *edit_rename_value(struct model_edit *edit, struct edge value, const char *name) {
    struct model *model = edit->model;
    struct node *node = model->nodes.items[value.node->id];
    const char **names = arena_copy(&model->arena, node->output_names, (size_t)node->output_count, sizeof *names);
    TRY(ALLOCATED(names));
    names[value.slot] = name;
    return model_name_outputs(model, (struct graph *)node->graph, node, names);
}

// New nodes

// A local function may have another version than its model.
static struct opset standard_opset(const struct graph *graph) {
    const struct model *model = graph->model;
    if (model->dialect == DIALECT_TENSORFLOW) return (struct opset){0};
    for (size_t i = 0; graph->name && i < graph->nodes.count; i++) {
        struct opset opset = graph->nodes.items[i]->op->opset;
        if (opset.dialect == DIALECT_ONNX && !*opset.domain) return opset;
    }
    for (size_t i = model->opsets.count; i-- > 0;) {
        if (model->opsets.items[i].dialect == DIALECT_ONNX) return model->opsets.items[i];
    }
    return (struct opset){DIALECT_ONNX, 17, ""}; // the model has only ops of other domains
}

gdbg_status *edit_add_node(struct model_edit *edit, const struct node *leader, const char *name, const char *op,
                           const struct edge *inputs, int input_count, struct node **out) {
    struct model *model = edit->model;
    struct graph *graph = (struct graph *)leader->graph;
    const struct op_def *def = NULL;
    TRY(model_find_op(model, standard_opset(graph), op, &def));
    int old_count = (int)(model->nodes.count - edit->leaders.count);
    int place = leader->id < old_count ? leader->id : edit->leaders.items[leader->id - old_count];
    TRY(VEC_PUSH(&edit->leaders, place));
    struct node *node = NULL;
    TRY(model_new_node(model, graph, name, &node));
    node->op = def;
    node->device = leader->device;
    node->stack = leader->stack;
    node->scope = leader->scope;
    node->input_count = input_count;
    node->output_count = MAX(input_count, 1);
    TRY(ARENA_NEW(&model->arena, node->inputs, input_count));
    TRY(ARENA_NEW(&model->arena, node->input_ports, input_count));
    TRY(ARENA_NEW(&model->arena, node->outputs, node->output_count));
    for (int i = 0; i < input_count; i++) {
        node->inputs[i] = inputs[i];
        node->input_ports[i] = node->outputs[i] = (struct port){edge_dtype(inputs[i])};
    }
    *out = node;
    if (!model_names_values(model)) return NULL;
    const char **names = arena_copy(&model->arena, &node->name, 1, sizeof *names);
    TRY(ALLOCATED(names));
    return model_name_outputs(model, graph, node, names);
}

static gdbg_status *name_cast(struct model_edit *edit, struct edge source, enum dtype dtype, const char **out) {
    const struct node *node = source.node;
    SCOPED(text) name = {0};
    text_add(&name, node->output_names ? node->output_names[source.slot] : node->name);
    if (!node->output_names && source.slot) text_printf(&name, "/%d", source.slot);
    text_printf(&name, "/%s", dtype_name(dtype));
    TRY(text_status(&name));
    return edit_new_name(edit, node->graph, name.data, out);
}

gdbg_status *edit_add_cast(struct model_edit *edit, struct edge source, enum dtype dtype, const char *name,
                           struct node **out) {
    struct model *model = edit->model;
    struct node *cast = NULL;
    if (!name) TRY(name_cast(edit, source, dtype, &name));
    TRY(edit_add_node(edit, source.node, name, "Cast", &source, 1, &cast));
    cast->outputs[0].dtype = dtype;
    *out = cast;
    if (model->dialect == DIALECT_TENSORFLOW) {
        TRY(node_set_attr(model, cast, "SrcT", ATTR_TYPE, &(int64_t){edge_dtype(source)}));
        return node_set_attr(model, cast, "DstT", ATTR_TYPE, &(int64_t){dtype});
    }
    if (cast->op->opset.version < FIRST_OPSET_WITH_NUMBERED_TYPES) {
        return status_new(GDBG_UNIMPLEMENTED, "the model is of opset %d, and gdbg changes types from opset %d on",
                          cast->op->opset.version, FIRST_OPSET_WITH_NUMBERED_TYPES);
    }
    return node_set_attr(model, cast, "to", ATTR_INT, &(int64_t){onnx_dtype_number(dtype)});
}

// Order

struct edited_place {
    int leader;
    struct node *node;
};

static int compare_places(const void *left, const void *right) {
    const struct edited_place *a = left, *b = right;
    return a->leader != b->leader ? a->leader - b->leader : a->node->id - b->node->id;
}

gdbg_status *edit_finish(struct model_edit *edit) {
    struct model *model = edit->model;
    size_t count = model->nodes.count, old_count = count - edit->leaders.count;
    if (!edit->leaders.count) return NULL;
    AUTO_FREE struct edited_place *places = NULL;
    TRY(NEW(places, count));
    for (size_t id = 0; id < count; id++) {
        places[id] = (struct edited_place){id < old_count ? (int)id : edit->leaders.items[id - old_count],
                                           model->nodes.items[id]};
        ((struct graph *)places[id].node->graph)->nodes.count = 0;
    }
    qsort(places, count, sizeof *places, compare_places);
    for (size_t id = 0; id < count; id++) {
        struct node *node = model->nodes.items[id] = places[id].node;
        node_list *nodes = &((struct graph *)node->graph)->nodes;
        node->id = (int)id;
        nodes->items[nodes->count++] = node;
    }
    edit->leaders.count = 0;
    return NULL;
}
