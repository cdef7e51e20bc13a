// Loading ONNX models. tools/write_onnx_fixtures.py writes the fixtures, and says what they hold.
#include "base/file.h"
#include "proto/onnx.fields.h"
#include "proto/wire.h"
#include "runtime/graph/names.h"
#include "runtime/graph/source.h"
#include "runtime/import/onnx/types.h"
#include "tests/formats/files.h"
#include "tests/support/onnx_graphs.h"
#include "tests/support/program.h"

#include <sys/stat.h>
#include <unistd.h>

#define ONNX_FIXTURE(name) "tests/formats/onnx/" name

static gdbg_status *load_failure(const char *text) { return open_failure(scratch_model("wrong.onnx", text), NULL); }

// Tensors

static void every_dtype_is_read_from_bytes_and_from_its_list(void **state) {
    (void)state;
    SCOPED(arena) arena = {0};
    SCOPED(opened) opened = opened_from(ONNX_FIXTURE("stored.onnx"), NULL);
    for (int number = 1; onnx_dtype(number); number++) {
        enum dtype dtype = onnx_dtype(number);
        if (dtype == DT_STRING) continue;
        const char *values = dtype == DT_FLOAT8_E8M0FNU           ? "1,0.5,2"
                             : dtype == DT_BOOL                   ? "true,false,true"
                             : dtype_kind(dtype) == KIND_UNSIGNED ? "1,0,3"
                                                                  : "1,0,-2";
        const char *want = arena_printf(&arena, "%s[3]{%s}", dtype_name(dtype), values);
        assert_fetches(&opened, arena_printf(&arena, "raw_%s", dtype_name(dtype)), want);
        assert_fetches(&opened, arena_printf(&arena, "typed_%s", dtype_name(dtype)), want);
    }
    assert_fetches(&opened, "strings", "['a%00b','']");
    assert_fetches(&opened, "sparse_flat", "float32[2,2]{0,5,7,0}");
    assert_fetches(&opened, "sparse_rows", "float32[2,2]{0,5,7,0}");
    assert_fetches(&opened, "sparse_constant", "float32[2,2]{0,5,7,0}");
}

// External data

// A model of one float32 vector, `w`.
static const char *external_model(const char *name, const char *location, const char *offset, uint64_t count) {
    SCOPED(text) graph = {0}, file = {0};
    size_t tensor = wire_begin(&graph, GRAPH_INITIALIZER);
    wire_add_varint(&graph, TENSOR_DIMS, count);
    wire_add_varint(&graph, TENSOR_DATA_TYPE, (uint64_t)onnx_dtype_number(DT_FLOAT32));
    wire_add_bytes(&graph, TENSOR_NAME, bytes_of("w"));
    wire_add_varint(&graph, TENSOR_DATA_LOCATION, 1);
    const char *const entries[][2] = {{"location", location}, {"offset", offset}};
    for (size_t i = 0; i < ARRAY_SIZE(entries); i++) {
        size_t entry = wire_begin(&graph, TENSOR_EXTERNAL_DATA);
        wire_add_bytes(&graph, PROPERTY_KEY, bytes_of(entries[i][0]));
        wire_add_bytes(&graph, PROPERTY_VALUE, bytes_of(entries[i][1]));
        wire_end(&graph, entry);
    }
    wire_end(&graph, tensor);
    SCOPED(onnx_reader) reader = {0};
    onnx_reader_start(&reader, &SCANNER_OF("opset 17"));
    onnx_reader_write(&reader, text_bytes(&graph), &file);
    return scratch_bytes(name, text_bytes(&file));
}

static void external_data_is_found_beside_the_model(void **state) {
    (void)state;
    scratch_copy("whole/external.data", ONNX_FIXTURE("external.data"));
    scratch_copy("whole/anything", ONNX_FIXTURE("external.onnx"));
    AUTO(gdbg_tensor) kept = NULL;
    {
        SCOPED(opened) opened = opened_from(scratch_path("whole"), NULL);
        assert_fetches(&opened, "packed", "int4[3]{1,0,-2}");
        assert_fetches(&opened, "odd", "int64[3]{1,0,-2}");
        assert_ok(opened_fetch(&opened, "aligned", &kept));
        assert_true(input_files_include(&opened.model->files, scratch_path("whole/external.data"), INPUT_MODEL));
    }
    assert_tensor_is(kept, "[1.0,0,-2]");
    assert_false(tensor_claim(kept));
}

static void external_data_is_never_outside_the_folder(void **state) {
    (void)state;
    const char *outside = scratch_bytes("outside", LITERAL("\0\0\x80\x3f"));
    scratch_copy("in/sub/data", outside);
    assert_int_equal(symlink(outside, scratch_path("in/leaving")), 0);
    assert_int_equal(symlink("..", scratch_path("in/up")), 0);
    assert_int_equal(symlink("sub/data", scratch_path("in/staying")), 0);
    const char *const refused[] = {outside, "../outside", "sub/../../outside", "leaving", "up/outside"};
    for (size_t i = 0; i < ARRAY_SIZE(refused); i++) {
        assert_fails(open_failure(external_model("in/model.onnx", refused[i], "0", 1), NULL), GDBG_PERMISSION_DENIED,
                     "the model's folder");
    }
    SCOPED(opened) opened = opened_from(external_model("in/model.onnx", "staying", "0", 1), NULL);
    assert_fetches(&opened, "w", "[1.0]");
}

static void a_model_and_its_data_may_both_be_links_into_a_cache(void **state) {
    (void)state;
    assert_ok(folder_create(scratch_path("snapshot"), 0700));
    assert_int_equal(symlink(external_model("blobs/1", "data", "0", 1), scratch_path("snapshot/model.onnx")), 0);
    assert_int_equal(symlink(scratch_bytes("blobs/2", LITERAL("\0\0\0\x40")), scratch_path("snapshot/data")), 0);
    SCOPED(opened) opened = opened_from(scratch_path("snapshot/model.onnx"), NULL);
    assert_fetches(&opened, "w", "[2.0]");
}

static void wrong_external_data_is_named(void **state) {
    (void)state;
    scratch_bytes("bad/data", LITERAL("12345678"));
    assert_int_equal(mkfifo(scratch_path("bad/pipe"), 0600), 0);
    static const struct {
        const char *location, *offset;
        gdbg_code code;
        const char *words;
    } cases[] = {
        {"lost", "0", GDBG_NOT_FOUND, "lost, which must be kept with the model"},
        {"data", "4", GDBG_DATA_LOSS, "8 bytes at offset 4"},
        {"data", "18446744073709551615", GDBG_DATA_LOSS, "which has only 8"},
        {"data", "-1", GDBG_DATA_LOSS, "not a number of bytes"},
        {"pipe", "0", GDBG_INVALID_ARGUMENT, "not a regular file"},
        {"", "0", GDBG_DATA_LOSS, "no file is named"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        const char *path = external_model("bad/model.onnx", cases[i].location, cases[i].offset, 2);
        assert_fails(open_failure(path, NULL), cases[i].code, cases[i].words);
    }
}

static void weights_that_change_under_a_model_end_its_runs(void **state) {
    (void)state;
    enum { COUNT = 1 << 20 };
    const char *data = scratch_bytes("large/data", LITERAL(""));
    assert_int_equal(truncate(data, COUNT * sizeof(float)), 0);
    SCOPED(opened) opened = opened_from(external_model("large/model.onnx", "data", "0", COUNT), NULL);
    assert_fetches(&opened, "w", "float32[1048576]{0}");
    assert_int_equal(truncate(data, 4), 0);
    assert_fails(opened_fetch(&opened, "w", &(gdbg_tensor *){NULL}), GDBG_DATA_LOSS, "has changed");
}

// The graph

static void assert_node_name(const struct model *model, const char *value, const char *name) {
    assert_string_equal(graph_value(&model->main, bytes_of(value)).node->name, name);
}

static void a_node_without_a_name_of_its_own_takes_its_outputs(void **state) {
    (void)state;
    AUTO(model) model = model_of("opset 17  x = Input(float32)  a = Neg(x, name='/l/Neg')  b = Neg(a)"
                                 "  c = Neg(b, name='twin')  d = Neg(c, name='twin')  e = Neg(d, name='x')"
                                 "  f = Neg(e, name='a')  g = Neg(f, name='h')  h = Neg(g)  i = Neg(h, name='g')");
    static const char *const names[][2] = {{"a", "/l/Neg"}, {"b", "b"}, {"c", "c"}, {"d", "d"}, {"e", "e"},
                                           {"f", "a"},      {"g", "g"}, {"h", "h"}, {"i", "i"}};
    for (size_t i = 0; i < ARRAY_SIZE(names); i++) assert_node_name(model, names[i][0], names[i][1]);

    struct edge tensor = {0};
    const struct node *node = NULL;
    assert_ok(model_find_tensor(model, "a", &tensor));
    assert_string_equal(tensor.node->name, "/l/Neg");
    assert_ok(model_find_node(model, "a", &node));
    assert_string_equal(edge_name((struct edge){node, 0}).stem, "f");
    assert_fails(model_find_tensor(model, "b:0", &tensor), GDBG_NOT_FOUND, "no value or node named 'b:0'");
}

static void nodes_may_come_in_any_order_but_not_in_a_cycle(void **state) {
    (void)state;
    SCOPED(opened) opened =
        opened_from(scratch_model("m.onnx", "opset 17  c = Add(b, a)  b = Neg(a)  a = Abs(2.0)"), NULL);
    assert_fetches(&opened, "c", "0.0");
    assert_fails(load_failure("opset 17  a = Neg(b)  b = Neg(a)"), GDBG_INVALID_ARGUMENT, "a cycle");
    assert_fails(load_failure("opset 17  a = Neg(b)"), GDBG_INVALID_ARGUMENT, "makes its input 'b'");
    assert_fails(load_failure("opset 17  a = 1.0  a = Neg(2.0)"), GDBG_INVALID_ARGUMENT, "'a' is defined twice");
    assert_fails(load_failure("opset 17  a = 1.0  return b"), GDBG_INVALID_ARGUMENT, "makes its output 'b'");
    assert_fails(load_failure("opset 28  a = 1.0"), GDBG_UNIMPLEMENTED, "opset 28");
}

static void only_the_inputs_and_outputs_that_are_there_have_ports(void **state) {
    (void)state;
    AUTO(model) model = model_of("opset 17  x = Input(float16)  y = LSTM(x, x, x, _, _, x, outputs=[0,2])");
    const struct node *node = edge_of(model, "y").node;
    assert_null(node->defect);
    assert_int_equal(node->input_count, 4);
    assert_int_equal(node_input_at(node, 3), -1);
    assert_int_equal(node_input_at(node, 5), 3);
    assert_int_equal(node_input_at(node, 6), -1);
    assert_string_equal(node_input_name(node, 3), "initial_h");
    assert_int_equal(node_output_at(node, 1), -1);
    assert_int_equal(node_output_at(node, 2), edge_of(model, "y:2").slot);
}

static void types_follow_constraints_attributes_and_rules(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"NonZero(h)", "int64"},
        {"TopK(h, [1]):1", "int64"},
        {"ConstantOfShape([1])", "float32"},
        {"ConstantOfShape([1], value=int8[1]{1})", "int8"},
        {"EyeLike(h)", "float16"},
        {"RandomUniformLike(h, dtype=float64)", "float64"},
        {"Multinomial(h)", "int32"},
        {"HannWindow(4)", "float32"},
        {"QuantizeLinear(h, h)", "uint8"},
        {"QuantizeLinear(h, h, int4{0})", "int4"},
        {"QuantizeLinear(h, h, output_dtype=int16)", "int16"},
        {"DequantizeLinear(int8{1}, h)", "float16"},
        {"LayerNormalization(h, h, outputs=2):1", "float32"},
        {"SequenceEmpty(dtype=int64)", "a sequence of int64"},
        {"SequenceAt(Identity(SplitToSequence(h)), 0)", "float16"},
        {"Optional(SequenceConstruct(h))", "an optional sequence of float16"},
        {"OptionalGetElement(Optional(type=seq(bool)))", "a sequence of bool"},
        {"com.microsoft.SkipLayerNormalization(h, h, h, outputs=[0,3]):3", "float16"},
        {"Add(my.Op(1), h)", "float16"},
    };
    SCOPED(arena) arena = {0};
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        const char *text = arena_printf(&arena, "opset 24  h = Input(float16)  return %s", cases[i][0]);
        AUTO(model) model = model_of(text);
        struct edge result = model->outputs.items[0].tensor;
        assert_string_equal(result.node->defect ? result.node->defect : PORT_TEXT(result.node->outputs[result.slot]),
                            cases[i][1]);
    }
    AUTO(model) mixed = model_of("opset 17  y = SequenceInsert(SequenceEmpty(), 1)");
    assert_contains(edge_of(mixed, "y").node->defect, "a sequence of float32");
}

static void the_header_shapes_stacks_and_modules_are_kept(void **state) {
    (void)state;
    AUTO(model) model = NULL;
    assert_ok(model_load(ONNX_FIXTURE("traced.onnx"), NULL, &model));
    assert_string_equal(model->producer_name, "fixture 1.0");
    assert_string_equal(model->opsets.items[1].domain, "unused.domain");
    assert_int_equal(model->opsets.items[0].version, 25);
    const struct declared_value *input = model->inputs.items;
    assert_string_equal(SHAPE_TEXT(&input->shape), "[?,2,?]");
    assert_string_equal(input->dimension_names[0], "batch");
    assert_null(input->dimension_names[2]);

    const struct node *new = edge_of(model, "relu").node, *old = edge_of(model, "y").node;
    assert_string_equal(new->scope, "block.act");
    assert_int_equal(node_stack(new).count, 2);
    assert_int_equal(node_user_frame(new)->line, 12);
    assert_string_equal(node_user_frame(new)->code, "return self.block(x)");
    assert_string_equal(old->scope, "top.0.inner");
    assert_string_equal(node_stack(old).frames[0]->function, "<module>");
    assert_string_equal(node_user_frame(old)->file->path, "my (old) net.py");
}

static void a_file_that_is_cut_short_says_so(void **state) {
    (void)state;
    AUTO(mapped_file) file = NULL;
    assert_ok(mapped_file_open(scratch_model("whole.onnx", "opset 17  y = Neg([1.0,2])  return y"), &file));
    for (size_t size = 1; size < file->bytes.size; size++) {
        AUTO(model) model = NULL;
        AUTO(gdbg_status) failure = model_load_bytes((struct bytes){file->bytes.data, size}, NULL, &model);
        assert_contains(failure ? failure->message : "it loads", "truncated");
    }
}

// The program

static void values_keep_their_names_on_the_command_line(void **state) {
    (void)state;
    const char *path =
        scratch_model("names.onnx", "opset 17  x = Input(float32[2])  w = Input(float32[], 3.0)"
                                    "  /l/out = Mul(x, w, name='/l/Mul')  unused = Neg(x)  return /l/out");
    const char *text = gdbg_text(WORDS("run", path, "--feed", "x=[1,2]"), WORDS("run", "lt", "pt /l/out"));
    assert_contains(text, "/l/out");
    assert_null(strstr(text, ":0"));
    assert_null(strstr(text, "unused"));
    json_t *replies = gdbg_json(0, WORDS("run", path, "--feed", "x=[1,2]", "--feed", "w=2"), WORDS("run", "pt /l/out"));
    assert_json(replies, "1.name", "'/l/out'");
    assert_json(replies, "1.value", "[2,4]");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_dtype_is_read_from_bytes_and_from_its_list),
        cmocka_unit_test(external_data_is_found_beside_the_model),
        cmocka_unit_test(external_data_is_never_outside_the_folder),
        cmocka_unit_test(a_model_and_its_data_may_both_be_links_into_a_cache),
        cmocka_unit_test(wrong_external_data_is_named),
        cmocka_unit_test(weights_that_change_under_a_model_end_its_runs),
        cmocka_unit_test(a_node_without_a_name_of_its_own_takes_its_outputs),
        cmocka_unit_test(nodes_may_come_in_any_order_but_not_in_a_cycle),
        cmocka_unit_test(only_the_inputs_and_outputs_that_are_there_have_ports),
        cmocka_unit_test(types_follow_constraints_attributes_and_rules),
        cmocka_unit_test(the_header_shapes_stacks_and_modules_are_kept),
        cmocka_unit_test(a_file_that_is_cut_short_says_so),
        cmocka_unit_test(values_keep_their_names_on_the_command_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
