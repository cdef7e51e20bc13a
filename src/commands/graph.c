// Commands that show a node and its neighbours.
#include "src/commands/tables.h"

#include "runtime/device/device.h"
#include "runtime/graph/consumers.h"
#include "runtime/graph/names.h"
#include "runtime/graph/titles.h"
#include "src/job/find.h"
#include "src/views/source_view.h"
#include "src/views/summary.h"
#include "src/views/tensor_list.h"

struct graph_args {
    const char *node;
    bool attributes, dumps, traceback, recursive, control, op_types;
    int64_t depth;
};

// Of several functions' nodes with one name, the first that has run.
static gdbg_status *find_node(struct debugger *debugger, const char *name, const struct node **out) {
    AUTO_FREE node_list nodes = {0};
    TRY(find_nodes(debugger_model(debugger), name, &nodes, NULL));
    debugger_prefer_current_function(debugger, name, &nodes);
    const struct plan *plan = debugger_is_live(debugger) ? driver_job(&debugger->driver)->plan : NULL;
    size_t chosen = 0;
    while (plan && chosen < nodes.count && !plan_includes(plan, nodes.items[chosen])) chosen++;
    *out = nodes.items[chosen < nodes.count ? chosen : 0];
    if (nodes.count > 1)
        notify(debugger_notifier(debugger), "%zu functions have a node of that name. This is `%.*s/%s`", nodes.count,
               BYTES_ARGS(function_title((*out)->graph)), (*out)->name);
    return NULL;
}

static void write_identity(const struct node *node, struct json *json) {
    json_text(json, "node", node->name);
    json_text(json, "op", node->op->name);
    json_text(json, "function", node->graph->name);
}

// node_info

// An input, by its node and then by what tells it from that node's other outputs or from the node itself.
static void add_source(struct row *row, struct edge source) {
    row_add_node_name(row, source.node);
    struct edge_name name = edge_name(source);
    if (source.slot > 0) row_add(row, STYLE_NAME, "%s", name.suffix);
    if (strcmp(name.stem, source.node->name) == 0) return;
    row_add(row, STYLE_QUIET, " gives ");
    row_add_tensor_name(row, &(struct shown_tensor){{source}});
}

static void add_neighbours(const struct node *node, const char *key, const char *title,
                           const struct neighbour *neighbours, size_t count, bool control, struct page *page) {
    json_open(page_json(page), key, '[');
    for (size_t i = 0, shown = 0; i < count; i++) {
        const struct neighbour *neighbour = &neighbours[i];
        if (neighbour->is_control != control) continue;
        if (shown++ == 0) page_say(page, STYLE_HEADING, "%s", title);
        SCOPED(text) name = {0};
        bool is_input = strcmp(key, "inputs") == 0;
        struct edge named = {neighbour->node, is_input ? neighbour->slot : -1};
        text_add_edge_name(&name, named);
        json_text(page_json(page), NULL, text_string(&name));
        struct row *row = page_row(page);
        row_pad(row, 2);
        add_source(row, named);
        row_add(row, STYLE_OP, " (%s)", neighbour->node->op->name);
        if (is_input && node->input_positions && node_input_arg(node, (int)i))
            row_add(row, STYLE_QUIET, " as %s", node_input_name(node, (int)i));
        if (!is_input && node->output_names && node->output_count > 1)
            row_add(row, STYLE_QUIET, " takes %s", node->output_names[neighbour->slot]);
        else if (!is_input && neighbour->slot)
            row_add(row, STYLE_QUIET, " takes output %d", neighbour->slot);
    }
    json_close(page_json(page), ']');
}

static void add_named_outputs(const struct node *node, struct page *page) {
    json_open(page_json(page), "outputs", '[');
    if (node->output_count) page_say(page, STYLE_HEADING, "outputs");
    for (int slot = 0; slot < node->output_count; slot++) {
        json_text(page_json(page), NULL, node->output_names[slot]);
        struct row *row = page_row(page);
        row_pad(row, 2);
        row_add_tensor_name(row, &(struct shown_tensor){{{node, slot}}});
        if (port_element(node->outputs[slot])) row_add(row, STYLE_QUIET, " (%s)", PORT_TEXT(node->outputs[slot]));
    }
    json_close(page_json(page), ']');
}

static gdbg_status *add_edges(const struct node *node, struct page *page) {
    AUTO_FREE neighbour_list inputs = {0};
    TRY(node_list_inputs(node, &inputs));
    add_neighbours(node, "inputs", "inputs", inputs.items, inputs.count, false, page);
    add_neighbours(node, "control_inputs", "control inputs", inputs.items, inputs.count, true, page);
    if (node->output_names) add_named_outputs(node, page);
    SCOPED(consumers) consumers = {0};
    TRY(consumers_init(&consumers, node->graph->model));
    size_t count = 0;
    const struct neighbour *outputs = consumers_of(&consumers, node, &count);
    add_neighbours(node, "recipients", "recipients", outputs, count, false, page);
    add_neighbours(node, "control_recipients", "control recipients", outputs, count, true, page);
    return NULL;
}

static void add_attribute(const struct attr *attr, bool is_default, struct page *page) {
    SCOPED(text) value = {0};
    attr_format(attr, &value);
    json_text(page_json(page), attr->name, text_string(&value));
    struct row *row = page_row(page);
    row_add(row, STYLE_PLAIN, "  %s", attr->name);
    row_pad(row, 24);
    row_add(row, is_default ? STYLE_QUIET : STYLE_PLAIN, "%s%s", text_string(&value), is_default ? " (default)" : "");
}

// What a dump leaves out of a node need not have had its default.
static void add_attributes(const struct node *node, bool is_dumped, struct page *page) {
    page_say(page, STYLE_HEADING, "attributes");
    json_open(page_json(page), "attributes", '{');
    for (int i = 0; i < node->attr_count; i++) add_attribute(&node->attrs[i], false, page);
    if (node->defect && is_dumped) row_add(page_row(page), STYLE_QUIET, "  %s.", node->defect);
    for (int i = 0; i < node->op->attr_count && !(node->defect && is_dumped); i++) {
        const struct attr *fallback = &node->op->attrs[i].fallback;
        if (node_attr(node, fallback->name) == fallback) add_attribute(fallback, true, page);
    }
    json_close(page_json(page), '}');
}

static gdbg_status *add_dumps(struct shell *shell, const struct node *node, struct page *page) {
    const struct dump *dump = NULL;
    TRY(debugger_dump(shell->debugger, &dump));
    AUTO_FREE index_list entries = {0};
    for (size_t i = 0; i < dump->entries.count; i++) {
        if (dump->entries.items[i].tensor.node == node) TRY(VEC_PUSH(&entries, i));
    }
    tensor_list_json(dump, &entries, page_json(page));
    if (entries.count == 0) page_say(page, STYLE_HEADING, "It has no tensors in this run.");
    if (shell->interactive && !shell->redirected)
        return tensor_list_fitted_view(shell->debugger, &entries, shell->width, 0, page);
    return tensor_list_view(shell->debugger, &entries, entries.count, shell->width, false, page);
}

static gdbg_status *node_info(struct shell *shell, const void *parsed, struct page *page) {
    const struct graph_args *args = parsed;
    const struct node *node = NULL;
    TRY(find_node(shell->debugger, args->node, &node));
    const char *device = *node->device ? node->device : CPU_DEVICE_NAME;
    if (debugger_is_live(shell->debugger)) device = session_device_of(shell->debugger->session, node);
    write_identity(node, page_json(page));
    json_text(page_json(page), "device", device);
    json_text(page_json(page), "module", node->scope);
    struct row *row = page_row(page);
    row_add(row, STYLE_NAME, "%s", node->name);
    row_add(row, STYLE_OP, " (%s)", node->op->name);
    row_add_place(row, node, -1);
    row_add(row, STYLE_QUIET, " on %s", device);
    if (node->scope) row_add(row, STYLE_QUIET, ", from the module %s", node->scope);
    if (*node->device && strcmp(node->device, device) != 0)
        row_add(page_row(page), STYLE_QUIET, "The file asks for %s.", node->device);
    if (node->defect && debugger_is_live(shell->debugger))
        row_add(page_row(page), STYLE_WARNING, "It cannot run: %s.", node->defect);
    TRY(add_edges(node, page));
    if (args->attributes) add_attributes(node, !shell->debugger->session, page);
    if (args->dumps) TRY(add_dumps(shell, node, page));
    return args->traceback ? traceback_view(node, page) : NULL;
}

// Trees of inputs and outputs

struct branch {
    struct neighbour neighbour;
    int64_t depth;
    enum { BRANCH_WHOLE, BRANCH_CUT, BRANCH_REPEATED } extent;
};

struct node_tree {
    const struct graph_args *args;
    const struct consumers *consumers; // NULL for a tree of inputs
    VEC(struct branch) rows, pending;
    bool *opened; // by node id: its branches have been listed
};

static void node_tree_free(struct node_tree *tree) {
    free(tree->rows.items);
    free(tree->pending.items);
    free(tree->opened);
}

// Data edges come first; they are pushed last, as the stack gives them back in reverse.
static gdbg_status *push_branches(struct node_tree *tree, const struct node *node, int64_t depth) {
    AUTO_FREE neighbour_list inputs = {0};
    if (!tree->consumers) TRY(node_list_inputs(node, &inputs));
    size_t count = inputs.count;
    const struct neighbour *neighbours = tree->consumers ? consumers_of(tree->consumers, node, &count) : inputs.items;
    for (int control = tree->args->control; control >= 0; control--) {
        for (size_t i = count; i-- > 0;) {
            if (neighbours[i].is_control == control)
                TRY(VEC_PUSH(&tree->pending, (struct branch){neighbours[i], depth}));
        }
    }
    return NULL;
}

// A node's branches are listed once, so that a graph of diamonds does not grow a tree of all its paths.
static gdbg_status *grow(struct node_tree *tree, const struct node *root, int64_t deepest) {
    TRY(NEW(tree->opened, root->graph->model->nodes.count));
    tree->opened[root->id] = true;
    TRY(push_branches(tree, root, 1));
    while (tree->pending.count) {
        struct branch branch = tree->pending.items[--tree->pending.count];
        const struct node *node = branch.neighbour.node;
        size_t before = tree->pending.count;
        TRY(push_branches(tree, node, branch.depth + 1));
        if (tree->pending.count > before && (tree->opened[node->id] || branch.depth == deepest)) {
            branch.extent = tree->opened[node->id] ? BRANCH_REPEATED : BRANCH_CUT;
            tree->pending.count = before;
        }
        tree->opened[node->id] |= branch.extent == BRANCH_WHOLE;
        TRY(VEC_PUSH(&tree->rows, branch));
    }
    return NULL;
}

struct drawn_tree {
    const struct branch *rows;
    bool op_types, of_inputs;
};

static void draw_branch(const void *data, size_t index, struct row *row) {
    enum { DEEPEST_INDENT = 30 };
    const struct drawn_tree *tree = data;
    const struct branch *branch = &tree->rows[index];
    row_add(row, STYLE_QUIET, "%*s|- (%d) %s", 2 * (int)MIN(branch->depth - 1, DEEPEST_INDENT), "", (int)branch->depth,
            branch->neighbour.is_control ? "(Ctrl) " : "");
    if (tree->op_types) row_add(row, STYLE_OP, "[%s] ", branch->neighbour.node->op->name);
    bool is_tensor = tree->of_inputs && !branch->neighbour.is_control;
    add_source(row, (struct edge){branch->neighbour.node, is_tensor ? branch->neighbour.slot : -1});
    if (branch->extent != BRANCH_WHOLE)
        row_add(row, STYLE_QUIET, branch->extent == BRANCH_CUT ? " ..." : " (as above)");
}

static gdbg_status *list_tree(struct shell *shell, const struct graph_args *args, bool of_inputs, struct page *page) {
    const struct node *root = NULL;
    TRY(find_node(shell->debugger, args->node, &root));
    SCOPED(consumers) consumers = {0};
    if (!of_inputs) TRY(consumers_init(&consumers, root->graph->model));
    int64_t deepest = args->depth       ? args->depth
                      : args->recursive ? debugger_setting(shell->debugger, SETTING_GRAPH_RECURSION_DEPTH)
                                        : 1;
    SCOPED(node_tree) tree = {args, of_inputs ? NULL : &consumers};
    TRY(grow(&tree, root, deepest));

    struct json *json = page_json(page);
    write_identity(root, json);
    json_open(json, of_inputs ? "inputs" : "outputs", '[');
    for (size_t i = 0; json && i < tree.rows.count; i++) {
        json_open(json, NULL, '{');
        const struct neighbour *neighbour = &tree.rows.items[i].neighbour;
        write_identity(neighbour->node, json);
        if (of_inputs && neighbour->node->output_names && !neighbour->is_control)
            json_text(json, "name", neighbour->node->output_names[neighbour->slot]);
        json_int(json, "depth", tree.rows.items[i].depth);
        json_bool(json, "control", neighbour->is_control);
        json_close(json, '}');
    }
    json_close(json, ']');
    row_add(page_row(page), STYLE_HEADING, "%s %s %s", tree.rows.count ? "The" : "There are no",
            of_inputs ? "inputs of" : "recipients of", root->name);
    struct drawn_tree *drawn = NULL;
    TRY(ARENA_NEW(page_arena(page), drawn, 1));
    *drawn =
        (struct drawn_tree){arena_copy(page_arena(page), tree.rows.items, tree.rows.count, sizeof *tree.rows.items),
                            args->op_types, of_inputs};
    TRY(ALLOCATED(drawn->rows));
    page_add_rows(page, tree.rows.count, draw_branch, drawn);
    return NULL;
}

static gdbg_status *list_inputs(struct shell *shell, const void *args, struct page *page) {
    return list_tree(shell, args, true, page);
}
static gdbg_status *list_outputs(struct shell *shell, const void *args, struct page *page) {
    return list_tree(shell, args, false, page);
}

#define AT(field) offsetof(struct graph_args, field)
#define NODE_ARG \
    { "NODE", ARG_NODE, AT(node), "Its name, or that of one of its outputs." }
#define TREE_ARGS                                                                                                   \
    ARGS(graph_args,                                                                                                \
         {"--recursive", ARG_FLAG, AT(recursive), "Go on to theirs, as deep as the setting graph_recursion_depth.", \
          "-r"},                                                                                                    \
         {"--depth", ARG_NUMBER, AT(depth), "Go this deep.", "-d", "N", .least = 1},                                \
         {"--control", ARG_FLAG, AT(control), "Follow control edges too.", "-c"},                                   \
         {"--op_type", ARG_FLAG, AT(op_types), "Show op types.", "-t"}, NODE_ARG)

const struct command graph_commands[] = {
    {"node_info", "ni", "Show a node: its op, device, inputs and recipients.", node_info,
     ARGS(graph_args, {"--attributes", ARG_FLAG, AT(attributes), "Add its attributes.", "-a"},
          {"--dumps", ARG_FLAG, AT(dumps), "Add its tensors in this run.", "-d"},
          {"--traceback", ARG_FLAG, AT(traceback), "Add the Python stack that made it, where that is known.", "-t"},
          NODE_ARG),
     "ni -a -d loss/Log"},
    {"list_inputs", "li", "List what a node takes its inputs from.", list_inputs, TREE_ARGS, "li -r -t -d 3 loss/Log"},
    {"list_outputs", "lo", "List the nodes that take a node's outputs.", list_outputs, TREE_ARGS,
     "lo -c output/Softmax"},
    {0},
};
