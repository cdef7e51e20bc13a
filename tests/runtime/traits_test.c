// The tables of traits agree with the signatures and the kernels, and nodes are read rightly by them.
#include "runtime/graph/node_traits.h"
#include "runtime/kernels/registry.h"
#include "runtime/kernels/tables.h"
#include "runtime/ops/dialect.h"
#include "tests/support/check.h"
#include "tests/support/graphs.h"

enum { PAST_ALL_VERSIONS = 64 };

// The op as of that version, or as of its first if it is newer.
static struct op_def *first_version_from(struct arena *arena, struct opset opset, const char *name) {
    struct op_def *op = NULL;
    do {
        assert_ok(op_def_load(arena, opset, name, &op));
    } while (!op->known && ++opset.version < PAST_ALL_VERSIONS);
    return op;
}

static void check_attr_exists(const struct op_def *op, const char *attr, struct text *faults) {
    if (attr && !op_find_attr(op, attr)) text_printf(faults, "%s has no attribute %s\n", op->name, attr);
}

static void check_line(enum dialect dialect, const struct op_def *op, struct text *faults) {
    const struct op_traits *traits = op->traits;
    const struct op_axes *axes = traits->axes ? traits->axes : &(struct op_axes){0};
    const char *const attrs[] = {axes->attr, axes->layout, axes->equation, axes->transposes[0], axes->transposes[1]};
    for (size_t i = 0; i < ARRAY_SIZE(attrs); i++) check_attr_exists(op, attrs[i], faults);
    for (const char *const *attr = traits->functions; attr && *attr; attr++) check_attr_exists(op, *attr, faults);

    // Axes that began as an attribute are an input in the last version.
    SCOPED(arena) arena = {0};
    struct op_def *last = NULL;
    assert_ok(op_def_load(&arena, (struct opset){dialect, PAST_ALL_VERSIONS - 1}, op->name, &last));
    bool becomes_input = axes->attr && axes->input < last->input_count;
    const int inputs[] = {becomes_input ? 0 : axes->input, traits->data, traits->positions, traits->shape_input};
    for (size_t i = 0; i < ARRAY_SIZE(inputs); i++) {
        if (inputs[i] > 0 && inputs[i] >= op->input_count)
            text_printf(faults, "%s has no input %d\n", op->name, inputs[i]);
    }
    bool needs_axes = traits->family == FAMILY_REDUCTION || traits->family == FAMILY_ROWS;
    if (needs_axes && !traits->axes) text_printf(faults, "%s does not say which axes it works on\n", op->name);
    if (traits->purpose == PURPOSE_NONE && (traits->flow >= FLOW_CALL) != (traits->functions != NULL))
        text_printf(faults, "the flow of %s and its functions disagree\n", op->name);
}

static void check_table(enum dialect dialect, const struct traits_table *table, struct text *faults) {
    SCOPED(arena) arena = {0};
    for (const struct op_traits *line = table->lines; line < table->lines + table->count; line++) {
        struct op_def *op = first_version_from(&arena, (struct opset){dialect, line->since}, line->op);
        if (!op->known)
            text_printf(faults, "%s has no signature\n", line->op);
        else if (op->traits != line)
            text_printf(faults, "%s is out of order, or there twice\n", line->op);
        else
            check_line(dialect, op, faults);
    }
}

static void every_line_fits_a_signature(void **state) {
    (void)state;
    SCOPED(text) faults = {0};
    for (enum dialect dialect = 0; dialect < DIALECT_COUNT; dialect++) {
        for (const struct traits_table *const *table = dialect_tables(dialect)->traits; *table; table++)
            check_table(dialect, *table, &faults);
    }
    assert_string_equal(text_string(&faults), "");
}

static void onnx_signatures_say_what_each_argument_takes(void **state) {
    (void)state;
    SCOPED(arena) arena = {0};
    for (enum dialect dialect = DIALECT_ONNX; dialect <= DIALECT_MICROSOFT; dialect++) {
        const struct dialect_tables *tables = dialect_tables(dialect);
        for (const struct op_signature *row = tables->signatures; row < tables->signatures + tables->signature_count;
             row++) {
            const struct op_def *op = first_version_from(&arena, (struct opset){dialect, row->since}, row->name);
            assert_int_equal(op->opset.version, row->since);
            for (int i = 0; i < op->input_count; i++) assert_int_not_equal(op->inputs[i].allowed, 0);
            for (int i = 0; i < op->output_count; i++) assert_int_not_equal(op->outputs[i].allowed, 0);
        }
    }
}

// Without its dialect, a row would take the place of TensorFlow's op of the same name.
static void onnx_rows_name_their_dialect_and_a_lender_that_exists(void **state) {
    (void)state;
    SCOPED(kernel_registry) registry = {0};
    SCOPED(text) faulty = {0};
    assert_ok(kernel_registry_init(&registry));
    for (const struct kernel_family *family = onnx_kernel_families; family->title; family++) {
        for (const struct kernel_def *const *table = family->tables; *table; table++) {
            for (const struct kernel_def *row = *table; row->op; row++) {
                size_t lenders = 1;
                if (row->like) kernel_registry_rows(&registry, &(struct op_def){row->like}, &lenders);
                if (row->dialect == DIALECT_TENSORFLOW || !lenders) text_printf(&faulty, " %s", row->op);
            }
        }
    }
    assert_string_equal(text_string(&faulty), "");
}

static void every_runnable_op_has_a_family_or_opts_out(void **state) {
    (void)state;
    SCOPED(arena) arena = {0};
    SCOPED(text) lacking = {0};
    SCOPED(kernel_registry) registry = {0};
    assert_ok(kernel_registry_init(&registry));
    assert_true(registry.rows.count > 0);
    for (size_t i = 0; i < registry.rows.count; i++) {
        const struct kernel_def *row = registry.rows.items[i];
        const struct op_def *op = first_version_from(&arena, (struct opset){row->dialect, row->since}, row->op);
        if (op->traits == &no_traits) text_printf(&lacking, " %s", row->op);
    }
    assert_string_equal(text_string(&lacking), "");
}

static void an_unknown_op_claims_nothing(void **state) {
    (void)state;
    SCOPED(arena) arena = {0};
    static const char *const names[] = {"", "A", "Logs", "log", "~"};
    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        struct op_def *op = NULL;
        assert_ok(op_def_load(&arena, (struct opset){0}, names[i], &op));
        assert_false(op->known);
        assert_ptr_equal(op->traits, &no_traits);
    }
}

// `given` may be NULL. "?" is for axes that cannot be told.
static void assert_axes(const struct model *model, const char *name, int rank, const char *given, const char *want) {
    AUTO(gdbg_tensor) value = given ? tensor_of(given) : NULL;
    struct axis_list list;
    SCOPED(text) got = {0};
    bool known = node_axes(edge_of(model, name).node, rank, value, &list);
    for (int i = 0; known && i < list.count; i++) text_printf(&got, "%d", list.axes[i]);
    assert_string_equal(known ? text_string(&got) : "?", want);
}

static void axes_come_from_inputs_attributes_or_the_op(void **state) {
    (void)state;
    AUTO(model) model = model_of("x = Placeholder(dtype=float32)  axes = Placeholder(dtype=int32)"
                                 "  sum = Sum(x, axes)  softmax = Softmax(x)  loss = L2Loss(x)  log = Log(x)"
                                 "  last = BiasAddGrad(x)  first = BiasAddGrad(x, data_format='NCHW')");
    assert_axes(model, "sum", 3, "int32[3]{-1,0,2}", "20");
    assert_axes(model, "sum", 3, "int32[]{3}", "?");
    assert_axes(model, "sum", 3, NULL, "?");
    assert_axes(model, "softmax", 3, NULL, "2");
    assert_axes(model, "softmax", 0, NULL, "?");
    assert_axes(model, "loss", 2, NULL, "01");
    assert_axes(model, "last", 4, NULL, "012");
    assert_axes(model, "first", 4, NULL, "023");
    assert_axes(model, "log", 2, NULL, "?");
}

static void products_and_convolutions_tell_their_layout(void **state) {
    (void)state;
    AUTO(model) model = model_of("x = Placeholder(dtype=float32)  plain = MatMul(x, x, transpose_a=true)"
                                 "  batch = BatchMatMulV2(x, x, adj_y=true)"
                                 "  conv = Conv2D(x, x, strides=[1, 1, 1, 1], padding='SAME', data_format='NCHW')");
    const struct node *plain = edge_of(model, "plain").node, *batch = edge_of(model, "batch").node;
    assert_true(node_transposes(plain, 0) && !node_transposes(plain, 1));
    assert_true(!node_transposes(batch, 0) && node_transposes(batch, 1));
    const struct node *conv = edge_of(model, "conv").node;
    assert_int_equal(node_channel_axis(conv, 4), 1);
    assert_int_equal(node_filter_input_axis(conv, 4), 2);
    assert_int_equal(node_filter_output_axis(conv, 4), 3);
    assert_int_equal(node_channel_axis(plain, 2), -1);
    assert_int_equal(node_filter_input_axis(plain, 2), -1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_line_fits_a_signature),
        cmocka_unit_test(every_runnable_op_has_a_family_or_opts_out),
        cmocka_unit_test(onnx_signatures_say_what_each_argument_takes),
        cmocka_unit_test(onnx_rows_name_their_dialect_and_a_lender_that_exists),
        cmocka_unit_test(an_unknown_op_claims_nothing),
        cmocka_unit_test(axes_come_from_inputs_attributes_or_the_op),
        cmocka_unit_test(products_and_convolutions_tell_their_layout),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
