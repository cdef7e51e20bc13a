#include "runtime/export/graph_def.h"
#include "runtime/graph/builder.h"
#include "runtime/import/graph_def.h"
#include "tests/support/graphs.h"

static struct model *round_trip(const struct model *model, enum graph_def_values values) {
    SCOPED(text) encoded = {0};
    graph_def_export(model, values, &encoded);
    assert_ok(text_status(&encoded));
    struct model *copy = NULL;
    assert_ok(model_new(&copy));
    assert_ok(graph_def_import(copy, text_bytes(&encoded), NULL));
    assert_ok(model_link(copy));
    return copy;
}

static void describe_graph(const struct graph *graph, struct text *out) {
    for (size_t n = 0; n < graph->nodes.count; n++) {
        const struct node *node = graph->nodes.items[n];
        text_printf(out, "\n%s %s %s %d", node->name, node->op->name, node->device, node->output_count);
        for (int i = 0; i < node->input_count; i++)
            text_printf(out, " %s:%d", node->inputs[i].node->name, node->inputs[i].slot);
        for (int i = 0; i < node->control_count; i++) text_printf(out, " ^%s", node->controls[i]->name);
        for (int i = 0; i < node->attr_count; i++) {
            text_printf(out, " %s=", node->attrs[i].name);
            attr_format(&node->attrs[i], out);
        }
    }
    for (size_t i = 0; i < graph->results.count; i++)
        text_printf(out, "\n%s:%d", graph->results.items[i].node->name, graph->results.items[i].slot);
    for (size_t i = 0; i < graph->control_results.count; i++)
        text_printf(out, "\n^%s", graph->control_results.items[i]->name);
}

static void assert_same_graph(const struct graph *got, const struct graph *want) {
    SCOPED(text) got_text = {0}, want_text = {0};
    describe_graph(got, &got_text);
    describe_graph(want, &want_text);
    assert_string_equal(text_string(&got_text), text_string(&want_text));
}

static struct literal *literal_of(const struct model *model, const char *name) {
    return node_attr(edge_of(model, name).node, "value")->values;
}

static void nodes_attributes_and_functions_come_back(void **state) {
    (void)state;
    AUTO(model) model = model_of("function f(a: float32, b: int32) "
                                 "    top = TopKV2(a, b, sorted=false)  parts = Split(0, top, num_split=3) "
                                 "    return top:1, parts:2, a, Mystery(b):1, ^NoOp(^top) "
                                 "x = Placeholder(dtype=float32, shape=(-1,0,3))  y = LeakyRelu(x, alpha=0.25) "
                                 "q = FIFOQueueV2(component_types=[int8,string], shapes=[?,()], capacity=-1, "
                                 "                shared_name='a%00b') "
                                 "s = Squeeze(y, ^q, squeeze_dims=[])  c = Case(0, s, 2, branches=['f','f'], Tout=[]) "
                                 "call = PartitionedCall(s, 2, f='f')  direct = f(call:1, call)");
    model->producer = 1000;
    model->nodes.items[edge_of(model, "y").node->id]->device = "/gpu:0";
    AUTO(model) copy = round_trip(model, GRAPH_DEF_ALL_VALUES);
    assert_int_equal(copy->producer, 1000);
    assert_same_graph(&copy->main, &model->main);
    assert_same_graph(copy->functions.items[0], model->functions.items[0]);
}

static void a_repeated_last_element_stays_short(void **state) {
    (void)state;
    AUTO(model) model = model_of("n = int16[2]{-1,7}  s = ['a']");
    literal_of(model, "n")->shape = literal_of(model, "s")->shape = *SHAPE(1000, 1000);
    AUTO(model) copy = round_trip(model, GRAPH_DEF_SMALL_VALUES);
    assert_same_graph(&copy->main, &model->main);
    assert_tensor_is(literal_of(copy, "n")->stored, "int16[2]{-1,7}");
    assert_tensor_is(literal_of(copy, "s")->stored, "['a']");
}

static void large_values_can_be_left_out(void **state) {
    (void)state;
    AUTO(model) model = model_of("small = float32[64]{iota}  large = float32[5,13]{iota}");
    AUTO(model) whole = round_trip(model, GRAPH_DEF_ALL_VALUES);
    assert_tensor_is(literal_of(whole, "large")->stored, "float32[5,13]{iota}");
    AUTO(model) light = round_trip(model, GRAPH_DEF_SMALL_VALUES);
    assert_tensor_is(literal_of(light, "small")->stored, "float32[64]{iota}");
    assert_tensor_is(literal_of(light, "large")->stored, "float32[0]{}");
    assert_true(shape_equal(&literal_of(light, "large")->shape, SHAPE(5, 13)));
    assert_true(attr_bool(edge_of(light, "large").node, "_value_left_out"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nodes_attributes_and_functions_come_back),
        cmocka_unit_test(a_repeated_last_element_stays_short),
        cmocka_unit_test(large_values_can_be_left_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
