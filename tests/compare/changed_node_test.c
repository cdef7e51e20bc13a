// Inlines the calls of a real graph, renames and reorders its nodes, and changes one of them. Whenever that changes the
// output, `diff` must name the node; with no change, it must find none.
#include "tests/support/program.h"

#include "base/file.h"
#include "proto/graph.fields.h"
#include "proto/wire.h"
#include "runtime/export/graph_def.h"
#include "runtime/import/load.h"
#include "src/diagnosis/trace/calls.h"

#include <math.h>

enum { CHANGES_PER_GRAPH = SEEDED_ROUNDS(45), MOST_ATTEMPTS = 400 };

// The names that flags give.
static bool keeps_name(const struct node *node) {
    return !node->graph->name &&
           (node_is_placeholder(node) || strcmp(node->name, "loss") == 0 || strcmp(node->name, "init") == 0);
}

// Rewriting

struct rewriting {
    const struct model *model;
    const char **names; // by node id
    const struct node *changed;
    const char *new_op; // or NULL, if it is a constant that changes
    VEC(struct text) nodes;
    struct arena arena;
};

static void rewriting_free(struct rewriting *rewriting) {
    for (size_t i = 0; i < rewriting->nodes.count; i++) text_free(&rewriting->nodes.items[i]);
    free(rewriting->nodes.items);
    arena_free(&rewriting->arena);
}

// The op and a serial number, as frameworks give them, so that many are the names of other nodes in the original.
static void choose_names(struct rewriting *rewriting) {
    size_t count = rewriting->model->nodes.count;
    assert_ok(ARENA_NEW(&rewriting->arena, rewriting->names, count));
    AUTO_FREE const struct node **shuffled = NULL;
    assert_ok(NEW(shuffled, count));
    for (size_t i = 0; i < count; i++) {
        int other = random_from(0, (int)i);
        shuffled[i] = shuffled[other];
        shuffled[other] = rewriting->model->nodes.items[i];
    }
    for (size_t i = 0; i < count; i++) {
        const struct node *node = shuffled[i];
        int serial = 1;
        for (size_t k = 0; k < i; k++) serial += shuffled[k]->op == node->op;
        rewriting->names[node->id] =
            keeps_name(node) ? node->name : arena_printf(&rewriting->arena, "%s_%d", node->op->name, serial);
    }
}

// Each function of the graphs here has one caller.
static const struct node *caller_of(const struct graph *function) {
    const struct model *model = function->model;
    for (size_t id = 0; id < model->nodes.count; id++) {
        if (node_calls(model->nodes.items[id], function)) return model->nodes.items[id];
    }
    return NULL;
}

static bool is_inlined(const struct node *node) { return node_flow(node) == FLOW_CALL; }

static struct edge after_inlining(struct edge edge) {
    if (is_inlined(edge.node)) return after_inlining(node_callee(edge.node, 0)->results.items[edge.slot]);
    if (node_flow(edge.node) != FLOW_ARGUMENT) return edge;
    return after_inlining(caller_of(edge.node->graph)->inputs[argument_index(edge.node)]);
}

static void add_input(const struct rewriting *rewriting, const char *mark, struct edge edge, struct text *out) {
    size_t start = wire_begin(out, NODE_INPUT);
    text_printf(out, "%s%s", mark, rewriting->names[edge.node->id]);
    if (edge.slot) text_printf(out, ":%d", edge.slot);
    wire_end(out, start);
}

// With one element of its value moved by more than the greatest of them.
static void add_changed_constant(const struct node *node, struct text *out) {
    struct literal literal = node_attr(node, "value")->tensors[0];
    AUTO(gdbg_tensor) value = NULL;
    assert_ok(literal_expand(&literal, &value));
    assert_ok(tensor_unshare(&value));
    float *numbers = value->data, largest = 0;
    for (size_t i = 0; i < value->count; i++)
        largest = isfinite(numbers[i]) ? fmaxf(largest, fabsf(numbers[i])) : largest;
    numbers[random_from(0, (int)value->count - 1)] += largest + 1;
    literal.stored = value;
    struct attr attrs[] = {*node_attr(node, "dtype"), {"value", ATTR_TENSOR, .count = 1, .tensors = &literal}};
    node_def_add_attrs(&(struct node){.attrs = attrs, .attr_count = 2}, GRAPH_DEF_ALL_VALUES, out);
}

static void add_node(struct rewriting *rewriting, const struct node *node) {
    bool is_changed = node == rewriting->changed;
    struct text out = {0};
    wire_add_bytes(&out, NODE_NAME, bytes_of(rewriting->names[node->id]));
    wire_add_bytes(&out, NODE_OP, bytes_of(is_changed && rewriting->new_op ? rewriting->new_op : node->op->name));
    for (int i = 0; i < node->input_count; i++) add_input(rewriting, "", after_inlining(node->inputs[i]), &out);
    for (int i = 0; i < node->control_count; i++) add_input(rewriting, "^", (struct edge){node->controls[i]}, &out);
    if (is_changed && !rewriting->new_op)
        add_changed_constant(node, &out);
    else
        node_def_add_attrs(node, GRAPH_DEF_ALL_VALUES, &out);
    assert_ok(VEC_PUSH(&rewriting->nodes, out));
}

static void add_graph(struct rewriting *rewriting, const struct graph *graph) {
    for (size_t i = 0; i < graph->nodes.count; i++) {
        const struct node *node = graph->nodes.items[i];
        if (is_inlined(node))
            add_graph(rewriting, node_callee(node, 0));
        else if (node_flow(node) != FLOW_ARGUMENT)
            add_node(rewriting, node);
    }
}

// The functions of branches and loops stay as they are.
static void add_library(const struct model *model, struct text *out) {
    SCOPED(text) whole = {0};
    graph_def_export(model, GRAPH_DEF_ALL_VALUES, &whole);
    struct wire_reader reader = wire_read(text_bytes(&whole));
    for (struct wire_field field; wire_next(&reader, &field);) {
        if (field.number != GRAPH_NODE) wire_add_bytes(out, field.number, field.bytes);
    }
}

static const char *rewrite(const struct model *model, const struct node *changed, const char *new_op) {
    SCOPED(rewriting) rewriting = {model, .changed = changed, .new_op = new_op};
    choose_names(&rewriting);
    add_graph(&rewriting, &model->main);
    SCOPED(text) file = {0};
    for (size_t left = rewriting.nodes.count; left; left--) {
        struct text *chosen = &rewriting.nodes.items[random_from(0, (int)left - 1)],
                    last = rewriting.nodes.items[left - 1];
        wire_add_bytes(&file, GRAPH_NODE, text_bytes(chosen));
        rewriting.nodes.items[left - 1] = *chosen;
        *chosen = last;
    }
    add_library(model, &file);
    const char *path = scratch_path("rewritten.pb");
    assert_ok(file_write(path, text_bytes(&file)));
    return path;
}

// Changes

// Whether the node can change, and if so to what op.
static bool choose_change(const struct node *node, const char **new_op) {
    static const char *const others[][2] = {
        {"Add", "Sub"},
        {"AddV2", "Sub"},
        {"Sub", "AddV2"},
        {"Mul", "AddV2"},
        {"Neg", "Square"},
        {"Relu", "Elu"},
        {"Elu", "Relu"},
        {"Tanh", "Sigmoid"},
        {"Log", "Log1p"},
        {"Sigmoid", "Tanh"},
        {"Rsqrt", "Sqrt"},
        {"Mean", "Sum"},
        {"Sum", "Mean"},
        {"Max", "Min"},
        {"MaxPool", "AvgPool"},
        {"Softplus", "Exp"},
        {"Softmax", "LogSoftmax"},
        {"SquaredDifference", "Mul"},
    };
    bool is_in_main = !node->graph->name || (caller_of(node->graph) && is_inlined(caller_of(node->graph)));
    if (!is_in_main || node->output_count != 1 || node->outputs[0].dtype != DT_FLOAT32) return false;
    *new_op = NULL;
    for (size_t i = 0; i < ARRAY_SIZE(others); i++) {
        if (strcmp(node->op->name, others[i][0]) == 0) *new_op = others[i][1];
    }
    if (node_flow(node) != FLOW_CONSTANT) return *new_op;
    const struct shape *shape = &node_attr(node, "value")->tensors[0].shape;
    return shape_span(shape, 0, shape->rank) > 0;
}

struct changed_subject {
    const char *path, *init; // the second may be NULL
};

#define FLAGS(subject) "--fetch", "loss", "--make-up", (subject).init ? "--init" : NULL, (subject).init

// A number that changes with the output. NaN if the run fails, or if nothing in the output is finite.
static double output_of(struct changed_subject subject, const char *path) {
    struct outcome outcome = program_run(WORDS("run", path, "--batch", "--json", FLAGS(subject)), NULL);
    const json_t *least = json_at(outcome.replies, "0.fetches.0.min"),
                 *most = json_at(outcome.replies, "0.fetches.0.max");
    return least && most ? hypot(json_number_value(least), json_number_value(most)) : NAN;
}

static const char *text_at(const json_t *root, const char *path) {
    const char *text = json_string_value(json_at(root, path));
    return text ? text : "";
}

// Those that the run executes, so not the initial values of variables.
static void find_executed(struct changed_subject subject, const struct model *model, node_list *out) {
    const json_t *tensors =
        json_at(gdbg_json(0, WORDS("run", subject.path, FLAGS(subject)), WORDS("run", "lt")), "1.tensors");
    for (size_t i = 0; i < json_array_size(tensors); i++) {
        const json_t *tensor = json_array_get(tensors, i);
        const struct graph *function = model_function(model, bytes_of(text_at(tensor, "function")));
        const struct node *node =
            graph_find(function ? function : &model->main, bytes_of(text_at(tensor, "name"))).node;
        if (node && !node_list_has(out, node)) assert_ok(VEC_PUSH(out, node));
    }
}

static void check_changes(struct changed_subject subject) {
    AUTO(model) model = NULL;
    assert_ok(model_load(subject.path, &(struct load_options){0}, &model));
    for (int i = 0; i < 3; i++)
        gdbg_json(0, WORDS("diff", subject.path, rewrite(model, NULL, NULL), FLAGS(subject)), NULL);
    AUTO_FREE node_list nodes = {0};
    find_executed(subject, model, &nodes);
    if (!nodes.count) check_failed(__FILE__, __LINE__, "%s runs nothing", subject.path);
    double before = output_of(subject, subject.path);
    int found = 0;
    for (int attempts = 0; found < CHANGES_PER_GRAPH && attempts < MOST_ATTEMPTS;) {
        const struct node *node = nodes.items[random_from(0, (int)nodes.count - 1)];
        const char *new_op = NULL;
        if (!choose_change(node, &new_op)) continue;
        attempts++;
        const char *path = rewrite(model, node, new_op);
        if (!(fabs(output_of(subject, path) - before) > 0.01 * before)) continue;
        const json_t *first = json_at(gdbg_json(1, WORDS("diff", subject.path, path, FLAGS(subject)), NULL), "0.first");
        if (strcmp(text_at(first, "node"), node->name) != 0 ||
            strcmp(text_at(first, "function"), node->graph->name ? node->graph->name : "") != 0)
            check_failed(__FILE__, __LINE__, "%s of %s was changed, but diff names %s", node->name, subject.path,
                         text_at(first, "node"));
        assert_string_equal(text_at(first, "partner.op"), new_op ? new_op : node->op->name);
        found++;
    }
    assert_int_equal(found, CHANGES_PER_GRAPH);
}

static void in_nested_functions(void **state) {
    (void)state;
    for (int i = 0; i < 2; i++) check_changes((struct changed_subject){"tests/compare/graphs/nested.pb"});
}

static void in_attention(void **state) {
    (void)state;
    check_changes((struct changed_subject){"tests/diagnosis/graphs/attention.pb", "init"});
}

static void in_convolutions(void **state) {
    (void)state;
    check_changes((struct changed_subject){"tests/diagnosis/graphs/convolutions.pb", "init"});
}

static void in_a_wired_loop(void **state) {
    (void)state;
    check_changes((struct changed_subject){"tests/diagnosis/graphs/recurrence_v1.pb", "init"});
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(in_nested_functions),
        cmocka_unit_test(in_attention),
        cmocka_unit_test(in_convolutions),
        cmocka_unit_test(in_a_wired_loop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
