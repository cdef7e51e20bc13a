#include "base/file.h"
#include "runtime/graph/names.h"
#include "tests/formats/files.h"

#define ATTR(key, value) " attr { key: '" key "' value { " value " } } "
#define NODE(name, op, rest) " node { name: '" name "' op: '" op "' " rest " } "
#define CONSTANT(name, dtype, tensor) \
    NODE(name, "Const", ATTR("dtype", "type: " dtype) ATTR("value", "tensor { dtype: " dtype " " tensor " }"))
#define INTEGER(name, value) CONSTANT(name, "DT_INT32", "int_val: " #value)
#define DIMS_4 "dim { size: 1 } dim { size: 1 } dim { size: 1 } dim { size: 1 } "
#define RANK_17 DIMS_4 DIMS_4 DIMS_4 DIMS_4 "dim { size: 1 }"

static const char *text_file(const char *text) { return scratch_bytes("model", bytes_of(text)); }

static const struct node *node_of(const struct opened *opened, const char *name) {
    const struct node *node = NULL;
    assert_ok(model_find_node(opened->model, name, &node));
    return node;
}

// GraphDefs

static void nodes_may_be_out_of_order_and_repeat_an_attribute(void **state) {
    (void)state;
    const char *text = NODE("y", "Neg", "input: 'x:0'" ATTR("T", "type: DT_FLOAT") ATTR("T", "type: DT_INT32"))
        INTEGER("x", 3) NODE("unused", "FromTheFuture", "input: 'y'");
    SCOPED(opened) opened = opened_from(text_file(text), NULL);
    assert_string_equal(opened.model->format, "text GraphDef");
    assert_fetches(&opened, "y", "int32{-3}");
}

static void an_empty_shape_is_unknown_before_version_22(void **state) {
    (void)state;
#define INPUT NODE("x", "Placeholder", ATTR("dtype", "type: DT_FLOAT") ATTR("shape", "shape {}"))
    SCOPED(opened) older = opened_from(text_file(INPUT "versions { producer: 21 }"), NULL);
    SCOPED(opened) newer = opened_from(text_file(INPUT "versions { producer: 22 }"), NULL);
    assert_int_equal(attr_shape(node_of(&older, "x"), "shape")->rank, SHAPE_UNKNOWN);
    assert_int_equal(attr_shape(node_of(&newer, "x"), "shape")->rank, 0);
}

static void a_filled_constant_stays_small(void **state) {
    (void)state;
    const char *text = CONSTANT("huge", "DT_FLOAT", "tensor_shape { dim { size: 1000000000000 } } float_val: 1");
    SCOPED(opened) opened = opened_from(text_file(text), NULL);
    assert_int_equal(node_attr(node_of(&opened, "huge"), "value")->tensors[0].stored->count, 1);
}

static void a_bad_node_spoils_only_itself(void **state) {
    (void)state;
    const char *text = CONSTANT("short", "DT_FLOAT", "tensor_content: 'ab'")
        CONSTANT("deep", "DT_FLOAT", "tensor_shape { " RANK_17 " }") CONSTANT("novel", "99", "")
            NODE("noted", "Identity", "input: 'x'" ATTR("T", "type: 3") ATTR("_shape", "shape { " RANK_17 " }"))
                INTEGER("x", 3);
    SCOPED(opened) opened = opened_from(text_file(text), NULL);
    assert_contains(node_of(&opened, "short")->defect, "attribute 'value': its 2 bytes of content");
    assert_contains(node_of(&opened, "deep")->defect, "at most 16 dimensions");
    assert_contains(node_of(&opened, "novel")->defect, "dtype 99");
    assert_fetches(&opened, "noted", "int32{3}");
}

static void functions_are_called_by_name(void **state) {
    (void)state;
    const char *text = INTEGER("x", 3) NODE("y", "negate", "input: 'x'") //
        "library { function {"
        "  signature { name: 'negate' input_arg { name: 'a' type: DT_INT32 } output_arg { name: 'b' type: DT_INT32 } }"
        "  node_def { name: 'n' op: 'Neg' input: 'a' attr { key: 'T' value { type: DT_INT32 } } }"
        "  ret { key: 'b' value: 'a' } ret { key: 'b' value: 'n:y:0' } } }";
    SCOPED(opened) opened = opened_from(text_file(text), NULL);
    assert_fetches(&opened, "y", "int32{-3}");
}

#define ONE_FLOAT(name, value) CONSTANT(name, "DT_FLOAT", "float_val: " #value)
#define GRADIENT(name, inputs, outputs, function)                                         \
    NODE(name, "SymbolicGradient",                                                        \
         "input: [" inputs ", 'g']" ATTR("Tin", "list { type: [" outputs ", DT_FLOAT] }") \
             ATTR("Tout", "list { type: [" outputs "] }") ATTR("f", "func { " function " }"))
#define FLOAT_ARG(kind, name) " " kind "_arg { name: '" name "' type: DT_FLOAT } "

static void a_gradient_that_the_library_names_is_used_within_others(void **state) {
    (void)state;
    const char *text = ONE_FLOAT("x", 3) ONE_FLOAT("g", 5) GRADIENT("direct", "'x'", "DT_FLOAT", "name: 'same'")
        GRADIENT("nested", "'x'", "DT_FLOAT", "name: 'outer'") //
        "library { gradient { function_name: 'same' gradient_func: 'reversed' }"
        "  function { signature { name: 'same' " FLOAT_ARG("input", "a") FLOAT_ARG(
            "output",
            "b") "}"
                 "    ret { key: 'b' value: 'a' } }"
                 "  function { signature { name: 'reversed' " FLOAT_ARG("input", "a") FLOAT_ARG("input", "g") FLOAT_ARG(
                     "output",
                     "b") "}"
                          "    node_def { name: 'n' op: 'Neg' input: 'g' " ATTR(
                              "T",
                              "type: DT_FLOAT") "} ret { key: 'b' value: 'n:y:0' } }"
                                                "  function { signature { name: 'outer' " FLOAT_ARG("input", "a")
                                                    FLOAT_ARG(
                                                        "output",
                                                        "b") "}"
                                                             "    node_def { name: 's' op: 'Square' input: 'a' " ATTR(
                                                                 "T", "type: DT_FLOAT") "}"
                                                                                        "    node_def { name: 'c' op: "
                                                                                        "'same' input: 's:y:0' } ret { "
                                                                                        "key: 'b' value: 'c:b:0' } } }";
    SCOPED(opened) opened = opened_from(text_file(text), NULL);
    assert_fetches(&opened, "direct", "-5.0");
    assert_fetches(&opened, "nested", "-30.0");
}

static void the_gradient_of_an_op_heeds_its_attributes(void **state) {
    (void)state;
#define MATRIX(name, values) \
    CONSTANT(name, "DT_FLOAT", "tensor_shape { dim { size: 2 } dim { size: 2 } } float_val: " values)
    const char *text = MATRIX("a", "[1, 2, 3, 4]") MATRIX("g", "[1, 0, 0, 0]")
        GRADIENT("d", "'a', 'a'", "DT_FLOAT, DT_FLOAT",
                 "name: 'MatMul'" ATTR("T", "type: DT_FLOAT") ATTR("transpose_a", "b: true"));
    SCOPED(opened) opened = opened_from(text_file(text), NULL);
    assert_fetches(&opened, "d", "float32[2,2]{1,0,3,0}"); // element [0,0] of the product is the first column's square
}

static void a_function_is_instantiated_with_its_callers_attributes(void **state) {
    (void)state;
    SCOPED(opened) opened = opened_from("tests/formats/templates.pbtxt", NULL);
    assert_fetches(&opened, "by_default", "float32[2,2]{1,2,1,2}");
    assert_fetches(&opened, "across", "float32[2,2]{1,1,2,2}");
    assert_fetches(&opened, "relayed", "[3,3]");
    assert_string_equal(node_of(&opened, "direct")->op->name, "twice-int32-0");
    assert_int_equal(opened.model->functions.count, 4); // `direct` and `relayed` share one
    assert_contains(node_of(&opened, "untyped")->defect, "'twice' needs a value for its attribute 'T'");
    assert_contains(node_of(&opened, "stray")->defect, "$T");
}

// Each instance hands the next its own `f`, wrapped once more.
static void instances_that_breed_without_end_are_cut_off(void **state) {
    (void)state;
    const char *text =
        "node { name: 'y' op: 'breed' attr { key: 'f' value { func { name: 'g' } } } }"
        "library { function { signature { name: 'breed' attr { name: 'f' type: 'func' } }"
        "  node_def { name: 'n' op: 'breed'"
        "    attr { key: 'f' value { func { name: 'breed' attr { key: 'f' value { placeholder: 'f' } } } } } } } }";
    SCOPED(opened) opened = opened_from(text_file(text), NULL);
    assert_contains(opened.model->nodes.items[opened.model->nodes.count - 1]->defect, "too many copies");
}

static void a_broken_graph_is_refused_by_name(void **state) {
    (void)state;
    assert_fails(open_failure(text_file(NODE("y", "Neg", "input: 'x'")), NULL), GDBG_INVALID_ARGUMENT,
                 "model: node 'y': there is no node for its input 'x'");
    assert_fails(open_failure(text_file("node {\n name 'a' }"), NULL), GDBG_INVALID_ARGUMENT,
                 "model: line 2, column 7");
    assert_fails(open_failure(text_file("versions {}"), NULL), GDBG_INVALID_ARGUMENT, "no nodes");
    assert_fails(open_failure(scratch_path("absent"), NULL), GDBG_NOT_FOUND, "absent");
}

static void other_files_are_named_for_what_they_are(void **state) {
    (void)state;
    const struct {
        struct bytes contents;
        const char *words;
    } files[] = {
        {LITERAL(""), "empty"},
        {LITERAL("version https://git-lfs.github.com/spec/v1\noid sha256:00\n"), "git lfs pull"},
        {LITERAL("\n\n<!DOCTYPE html>\n<html>"), "web page"},
        {LITERAL("\x1c\0\0\0TFL3\0\0"), "TensorFlow Lite"},
        {LITERAL("\x89HDF\r\n\x1a\n"), "Keras"},
        {LITERAL("PK\3\4\0\0metadata.json"), ".keras"},
        {LITERAL("PK\3\4\0\0archive/data.pkl"), "PyTorch"},
        {LITERAL("import tensorflow as tf\n"), "not a GraphDef"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
        assert_fails(open_failure(scratch_bytes("other", files[i].contents), NULL), GDBG_INVALID_ARGUMENT,
                     files[i].words);
    }
}

// SavedModels

static void a_saved_model_opens_by_any_of_its_paths(void **state) {
    (void)state;
    static const char *const paths[] = {FIXTURE("saved_model"), FIXTURE("saved_model/saved_model.pb"),
                                        FIXTURE("saved_model/variables/variables.index")};
    for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
        SCOPED(opened) opened = opened_from(paths[i], NULL);
        const struct signature *signature = opened.model->signature;
        assert_int_equal(opened.model->signatures.count, 2);
        assert_int_equal(opened.model->notices.count, 0);
        assert_string_equal(signature->key, "serving_default");
        assert_string_equal(signature->inputs[0].key, "x");
        assert_true(shape_equal(&signature->inputs[0].shape, SHAPE(2)));
        AUTO(gdbg_tensor) x = tensor_of("[1.0,10]");
        AUTO(gdbg_tensor) y = NULL;
        struct run_request request = {.feeds = &signature->inputs[0].tensor,
                                      .feed_count = 1,
                                      .fetches = &signature->outputs[0].tensor,
                                      .fetch_count = 1};
        assert_ok(session_run(opened.session, &request, &x, &y));
        assert_tensor_is(y, "[2.0,30]");
    }
}

static void a_signature_is_chosen_by_its_key(void **state) {
    (void)state;
    SCOPED(opened) opened = opened_from(FIXTURE("saved_model"), OPTIONS(.signature = "count"));
    assert_fetches(&opened, "calls", "int64{1}");
    assert_fails(open_failure(FIXTURE("saved_model"), OPTIONS(.signature = "predict")), GDBG_NOT_FOUND,
                 "the model has count, serving_default");
}

#define META_GRAPH(tags, graph, rest) "meta_graphs { meta_info_def { tags: [" tags "] } graph_def {" graph "}" rest "} "

static void tags_match_as_a_set(void **state) {
    (void)state;
    const char *path = text_file(META_GRAPH("'serve', 'gpu'", INTEGER("x", 1), "") //
                                 META_GRAPH("'serve'", INTEGER("x", 2), ""));
    SCOPED(opened) both = opened_from(path, OPTIONS(.tags = "gpu,serve"));
    SCOPED(opened) usual = opened_from(path, NULL);
    assert_fetches(&both, "x", "int32{1}");
    assert_fetches(&usual, "x", "int32{2}");
    assert_fails(open_failure(path, OPTIONS(.tags = "gpu")), GDBG_NOT_FOUND, "the choices are 'serve,gpu', 'serve'");
}

static void the_init_op_is_fed_the_assets_paths(void **state) {
    (void)state;
    const char *text =
        META_GRAPH("'serve'",
                   CONSTANT("file", "DT_STRING", "string_val: 'elsewhere'")
                       NODE("v", "VariableV2", ATTR("dtype", "type: DT_STRING") ATTR("shape", "shape {}"))
                           NODE("init", "Assign", "input: ['v', 'file']" ATTR("T", "type: DT_STRING")),
                   "collection_def { key: 'legacy_init_op' value { node_list { value: 'init' } } }"
                   "collection_def { key: 'saved_model_assets' value { any_list { value {"
                   "  [type.googleapis.com/tensorflow.AssetFileDef] { tensor_info { name: 'file:0' } filename: "
                   "'words.txt' } }}}}");
    scratch_bytes("served/12/saved_model.pbtxt", bytes_of(text));
    scratch_bytes("served/9/saved_model.pbtxt", bytes_of("an older version"));
    SCOPED(opened) opened = opened_from(scratch_path("served"), NULL);
    AUTO(gdbg_tensor) path = NULL;
    assert_ok(opened_fetch(&opened, "v", &path));
    assert_string_equal(((struct bytes *)path->data)->data, scratch_path("served/12/assets/words.txt"));
}

static void a_stale_signature_is_left_out(void **state) {
    (void)state;
    const char *text = META_GRAPH(
        "'serve'", INTEGER("x", 1) INTEGER("y", 2),
        "signature_def { key: 'serving_default' value { outputs { key: 'out' value { name: 'pruned:0' } } } }"
        "signature_def { key: 'sparse' value { outputs { key: 's' value { coo_sparse {"
        "  indices_tensor_name: 'x:0' values_tensor_name: 'y:0' dense_shape_tensor_name: 'x:0' } } } } }");
    SCOPED(opened) opened = opened_from(text_file(text), NULL);
    assert_contains(opened.model->notices.items[0], "'serving_default' is left out");
    assert_fetches(&opened, "s/values", "int32{2}");
}

// Slips in text

static void check_slip(const char *text, const char *words, const char *suggestion) {
    gdbg_status *status = open_failure(text_file(text), NULL);
    assert_non_null(status);
    if (suggestion) assert_contains(status->details[STATUS_SUGGESTIONS], suggestion);
    assert_fails(status, GDBG_INVALID_ARGUMENT, words);
}

static void a_field_that_tensorflow_refuses_is_an_error(void **state) {
    (void)state;
    check_slip(CONSTANT("c", "DT_FLOAT", "float_vals: 1"), "TensorProto has no field 'float_vals'", "float_val");
    check_slip(NODE("y", "NoOp", "inputs: '^x'"), "line 1, column 30: NodeDef has no field 'inputs'", "input");
    check_slip(NODE("y", "NoOp", "colour: 1"), "its fields include name, op, input", NULL);
    check_slip(NODE("y", "NoOp", "[a.b] { c: 1 }"), "NodeDef has no field '[a.b]'", NULL);
    check_slip(NODE("y", "NoOp", ATTR("a", "i: 1 f: 2")), "'f' cannot be given along with 'i'", NULL);
    SCOPED(opened) opened = opened_from(
        text_file(
            "debug_info { files: 'a.py' }" CONSTANT(
                "c", "DT_INT32", "version_number: 0 int_val: 3 tensor_shape { dim { size: 1 name: 'n' } }")
                NODE("y", "NoOp", "experimental_debug_info { original_node_names: 'z' }") "library { gradient { "
                                                                                          "function_name: 'f' } }"),
        NULL);
    assert_fetches(&opened, "c", "[3]");
}

static void a_near_miss_of_an_attribute_is_an_error(void **state) {
    (void)state;
// NOLINTNEXTLINE(bugprone-macro-parentheses): it joins string literals
#define PRODUCT(attrs) INTEGER("x", 1) NODE("y", "MatMul", "input: ['x', 'x']" ATTR("T", "type: DT_INT32") attrs)
    check_slip(PRODUCT(ATTR("transpose_A", "b: true")), "node 'y': MatMul has no attribute 'transpose_A'",
               "transpose_a");
    check_slip(PRODUCT(ATTR("transposeb", "b: true")), "no attribute 'transposeb'", "transpose_b");
    check_slip(PRODUCT(ATTR("transpose", "b: true")), "no attribute 'transpose'", "transpose_a");
    assert_ok(open_failure(text_file(PRODUCT(ATTR("precision", "i: 1") ATTR("_transpose_a", "b: true"))), NULL));
}

static void a_graph_may_bar_this_version(void **state) {
    (void)state;
    check_slip(INTEGER("x", 1) "versions { min_consumer: 2130 }", "version 2130 or later (min_consumer)", NULL);
    check_slip(INTEGER("x", 1) "versions { bad_consumers: [5, 2129] }", "bad_consumers", NULL);
    assert_ok(open_failure(text_file(INTEGER("x", 1) "versions { producer: 9999 min_consumer: 2129 bad_consumers: 5 }"),
                           NULL));
}

// Folders

static void a_folder_stands_for_its_only_model(void **state) {
    (void)state;
    scratch_bytes("zoo/net/frozen.txt", bytes_of(INTEGER("x", 4)));
    scratch_bytes("zoo/net/labels.pbtxt", bytes_of("item { id: 1 }"));
    scratch_bytes("zoo/net/notes", bytes_of("version 2 of the net"));
    SCOPED(opened) opened = opened_from(scratch_path("zoo"), NULL);
    assert_fetches(&opened, "x", "int32{4}");
    scratch_bytes("zoo/net/graph.pbtxt", bytes_of(INTEGER("x", 5)));
    gdbg_status *status = open_failure(scratch_path("zoo/net"), NULL);
    assert_non_null(status);
    assert_contains(status->message, "net/frozen.txt, ");
    assert_fails(status, GDBG_INVALID_ARGUMENT, "holds 2 models; name one");
}

static void chunked_models_and_bare_weights_are_named(void **state) {
    (void)state;
    scratch_bytes("chunked/saved_model.cpb", bytes_of("\x83\xaf\x70\xd1\x0d\x88\x4a\x3f"));
    assert_fails(open_failure(scratch_path("chunked"), NULL), GDBG_INVALID_ARGUMENT,
                 "saved_model.cpb: this is a SavedModel in TensorFlow's experimental chunked format");
    const char *weights = scratch_bytes("keras/m.weights.h5", bytes_of("\x89HDF\r\n\x1a\n"));
    assert_fails(open_failure(weights, NULL), GDBG_INVALID_ARGUMENT, "only the weights");
    assert_fails(open_failure(scratch_path("keras"), NULL), GDBG_INVALID_ARGUMENT, "only the weights");
    assert_fails(open_failure(FIXTURE("saved_model"), OPTIONS(.checkpoint = weights)), GDBG_INVALID_ARGUMENT,
                 "only the weights");
}

// MetaGraphs and logs

static void a_meta_graph_brings_its_queue_runners(void **state) {
    (void)state;
    SCOPED(opened) opened = opened_from(FIXTURE("training/model.ckpt-7.meta"), NULL);
    assert_int_equal(opened.model->queue_runners.count, 1);
    const struct queue_runner_def *runner = opened.model->queue_runners.items;
    assert_string_equal(runner->queue->name, "queue");
    assert_true(runner->enqueue_count == 2 && runner->enqueues[1] == node_of(&opened, "fill"));
    assert_true(attr_bool(runner->cancel, "cancel_pending_enqueues") && runner->close);
    assert_true(runner->closed_code_count == 1 && runner->closed_codes[0] == GDBG_OUT_OF_RANGE);
}

static void a_log_may_end_in_mid_record(void **state) {
    (void)state;
    SCOPED(opened) whole = opened_from(FIXTURE("logs"), NULL);
    assert_fetches(&whole, "y", "[-1.0,-2]");
    AUTO(mapped_file) log = NULL;
    assert_ok(mapped_file_open(FIXTURE("logs/train/events.out.tfevents.1.host"), &log));
    SCOPED(opened) cut = opened_from(scratch_bytes("cut", (struct bytes){log->bytes.data, log->bytes.size - 5}), NULL);
    assert_fetches(&cut, "y", "[-1.0,-2]");
    assert_fails(open_failure(scratch_bytes("cut", (struct bytes){log->bytes.data, log->bytes.size / 2}), NULL),
                 GDBG_DATA_LOSS, "truncated");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nodes_may_be_out_of_order_and_repeat_an_attribute),
        cmocka_unit_test(an_empty_shape_is_unknown_before_version_22),
        cmocka_unit_test(a_filled_constant_stays_small),
        cmocka_unit_test(a_bad_node_spoils_only_itself),
        cmocka_unit_test(functions_are_called_by_name),
        cmocka_unit_test(a_gradient_that_the_library_names_is_used_within_others),
        cmocka_unit_test(the_gradient_of_an_op_heeds_its_attributes),
        cmocka_unit_test(a_function_is_instantiated_with_its_callers_attributes),
        cmocka_unit_test(instances_that_breed_without_end_are_cut_off),
        cmocka_unit_test(a_broken_graph_is_refused_by_name),
        cmocka_unit_test(other_files_are_named_for_what_they_are),
        cmocka_unit_test(a_saved_model_opens_by_any_of_its_paths),
        cmocka_unit_test(a_signature_is_chosen_by_its_key),
        cmocka_unit_test(tags_match_as_a_set),
        cmocka_unit_test(the_init_op_is_fed_the_assets_paths),
        cmocka_unit_test(a_stale_signature_is_left_out),
        cmocka_unit_test(a_field_that_tensorflow_refuses_is_an_error),
        cmocka_unit_test(a_near_miss_of_an_attribute_is_an_error),
        cmocka_unit_test(a_graph_may_bar_this_version),
        cmocka_unit_test(a_folder_stands_for_its_only_model),
        cmocka_unit_test(chunked_models_and_bare_weights_are_named),
        cmocka_unit_test(a_meta_graph_brings_its_queue_runners),
        cmocka_unit_test(a_log_may_end_in_mid_record),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
