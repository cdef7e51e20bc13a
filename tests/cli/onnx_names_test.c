// ONNX's names in commands, in dumps and in `show`.
#include "base/file.h"
#include "tests/dumps/dumping.h"
#include "tests/support/program.h"

#define TRACED "tests/formats/onnx/traced.onnx"
// Written once, by `gdbg run --keep-dumps` on a model that its test describes. It is never rewritten.
#define SECOND_FORMAT "tests/dumps/format_2"

// The node `b` makes the value `a`, and the node `/act/` makes the value `b`.
static const char *crossed_model(void) {
    return scratch_model("crossed.onnx", "opset 17  x = Input(float32[2], [1.0,-2])  a = Neg(x, name='b') "
                                         "b = Relu(a, name='/act/')  y = Clip(b, _, 1.5, name='clip')  return y");
}

static void a_node_and_a_value_may_share_a_name(void **state) {
    (void)state;
    json_t *replies = gdbg_json(0, WORDS("run", crossed_model()),
                                WORDS("run", "pt b", "ni b", "ni a", "pt clip", "break b", "run", "cont b"));
    assert_json(replies, "1.value", "[0, 2]");
    assert_json(replies, "2.op", "'Neg'");
    assert_json(replies, "2.outputs", "['a']");
    assert_json(replies, "3.node", "'b'");
    assert_json(replies, "4.name", "'y'");
    assert_json(replies, "6.node", "'b'");
    assert_json(replies, "7.node", "'/act/'");
}

static void a_name_of_the_model_is_no_regex(void **state) {
    (void)state;
    json_t *replies = gdbg_json(0, WORDS("run", crossed_model()),
                                WORDS("break /act/", "break /^(y|a)$/", "delete 2", "run", "lt -n a", "li clip"));
    assert_json(replies, "0.nodes", "1");
    assert_json(replies, "1.nodes", "2");
    assert_json(replies, "3.node", "'/act/'");
    assert_json(replies, "4.tensors.0.name", "'a'");
    assert_json(replies, "5.inputs.0.name", "'b'");
    assert_contains(gdbg_text(WORDS("run", crossed_model()), WORDS("ni clip")), "/act/ gives b (Relu) as input");
}

static void an_initializer_comes_just_before_its_first_reader(void **state) {
    (void)state;
    const char *model = scratch_model("late.onnx", "opset 17  v = 1.0  w = 2.0  a = Neg(w)  y = Add(a, v)  return y");
    json_t *replies = gdbg_json(0, WORDS("run", model), WORDS("run", "lt"));
    assert_json(replies, "1.tensors.0.name", "'w'");
    assert_json(replies, "1.tensors.2.name", "'v'");
}

static const char *odd_model(void) {
    return scratch_model_renamed(
        "odd.onnx",
        "opset 17  AAA = Input(float32[2])  BBB = Neg(AAA)  CCCC = Abs(BBB)  DDDD = Neg(CCCC)  EEEEEEEE = Abs(DDDD) "
        "FFF = Neg(EEEEEEEE)  return FFF",
        WORDS("AAA", "a=b", "BBB", "m:0", "CCCC", "x[0]", "DDDD", "-a b", "EEEEEEEE", "../../up", "FFF", "\xff\n/"));
}

static void a_value_may_have_any_name(void **state) {
    (void)state;
    const char *root = scratch_path("odd");
    const char *const *commands = WORDS("pt m:0", "pt x[0]", "pt x[0][1]", "pt \"-a b\"[0]", "eval `x[0]` + `m:0`",
                                        "pt ../../up", "trend m:0[1]", "lt");
    gdbg_json(0, WORDS("run", odd_model(), "--feed", "a=b=[1,2]", "--dump-root", root, "--keep-dumps"), WORDS("run"));
    json_t *stored = gdbg_json(0, WORDS("inspect", root), commands);
    assert_json(stored, "0.value", "[-1, -2]");
    assert_json(stored, "1.value", "[1, 2]");
    assert_json(stored, "2.value", "2");
    assert_json(stored, "3.value", "-1");
    assert_json(stored, "4.value", "[0, 0]");
    assert_json(stored, "5.name", "'../../up'");
    assert_json(stored, "6.points.0.mean", "-2");
    assert_json(stored, "7.tensors.0.name", "'a=b'");
    assert_int_equal(count_matches(root, "run_*/_tfdbg_device_*/*_DebugIdentity_*"), 6);
    assert_json(gdbg_json(2, WORDS("inspect", root), WORDS("pt m")), "0.error.code", "'NotFound'");
}

static void conditions_and_injections_take_value_names(void **state) {
    (void)state;
    json_t *replies = gdbg_json(0, WORDS("run", odd_model(), "--feed", "a=b=[1,2]"),
                                WORDS("break ../../up if `m:0`[1] == -2", "run", "inject \"x[0]\" [5, 6]", "cont"));
    assert_json(replies, "1.node", "'../../up'");
    assert_json(replies, "3.fetches.0.value", "[-5, -6]");
}

static void a_dump_keeps_modules_and_stacks(void **state) {
    (void)state;
    const char *root = scratch_path("traced");
    gdbg_json(0, WORDS("run", TRACED, "--dump-root", root, "--keep-dumps"), WORDS("run"));
    json_t *stored = gdbg_json(0, WORDS("inspect", root), WORDS("ni relu"));
    assert_json(stored, "0.node", "'node_relu'");
    assert_json(stored, "0.module", "'block.act'");
    assert_contains(gdbg_text(WORDS("inspect", root), WORDS("ni -t relu")), "return self.block(x)");
}

static void a_dump_needs_none_of_the_models_files(void **state) {
    (void)state;
    const char *root = scratch_path("heavy");
    const char *model = scratch_model("heavy.onnx", "opset 17  w = float32[100,100]{iota}  y = Neg(w)  return y");
    gdbg_json(0, WORDS("run", model, "--dump-root", root, "--keep-dumps"), WORDS("run", "run"));
    assert_int_equal(remove(model), 0);
    struct file_stamp outline = file_stamp_of(find_file(root, "run_*_1/gdbg_model"));
    assert_true(outline.size < 200);
    assert_int_equal(file_stamp_of(find_file(root, "run_*_1/*/w_0_*")).inode,
                     file_stamp_of(find_file(root, "run_*_2/*/w_0_*")).inode);
    json_t *stored = gdbg_json(0, WORDS("inspect", root), WORDS("pt w[99,99]", "ni -a w"));
    assert_json(stored, "0.value", "9999");
    assert_contains(json_string_value(json_at(stored, "1.attributes.value")), "[100,100]");
}

// With x = [1,3], it clips at 2 from above alone, doubles twice in a Loop, and negates in a function. Beside that it
// takes the largest of `table`, which counts from 0 to 199.
static void the_second_format_still_opens(void **state) {
    (void)state;
    const char *const *words = WORDS("inspect", SECOND_FORMAT);
    json_t *stored = gdbg_json(0, words,
                               WORDS("pt ../clipped", "pt next:0 -n 1", "pt b", "pt y", "pt table[-1]", "ni /net/Clip",
                                     "trend next:0[0]", "ri"));
    assert_json(stored, "0.value", "[1, 2]");
    assert_json(stored, "1.value", "[4, 8]");
    assert_json(stored, "1.function", "'loop/body'");
    assert_json(stored, "1.iteration", "1");
    assert_json(stored, "2.function", "'local.Twist'");
    assert_json(stored, "3.value", "[-4, -8]");
    assert_json(stored, "4.value", "199");
    assert_json(stored, "5.module", "'net.act'");
    assert_json(stored, "6.points.0.mean", "2");
    assert_json(stored, "7.feeds", "['x']");
    const char *node = gdbg_text(words, WORDS("ni -t /net/Clip"));
    assert_contains(node, "top (Initializer) as max");
    assert_contains(node, "x = x.clamp(max=2)");
    assert_string_equal(program_run(WORDS("inspect", SECOND_FORMAT, "--batch"), NULL).err, "");
}

static void times_add_up_by_module(void **state) {
    (void)state;
    const char *text = gdbg_text(WORDS("run", TRACED), WORDS("run -p", "lp -g scope --depth 1"));
    assert_contains(text, "  top.0\n");
    assert_contains(text, "  block\n");
}

static void show_speaks_of_opsets_and_named_dimensions(void **state) {
    (void)state;
    json_t *shown = gdbg_json(0, WORDS("show", TRACED), NULL);
    assert_json(shown, "0.producer_name", "'fixture 1.0'");
    assert_json(shown, "0.opsets.0", "{'domain': '', 'version': 25}");
    assert_json(shown, "0.nodes", "2");
    assert_json(shown, "0.ops", "{'Neg': 1, 'Relu': 1}");
    assert_json(shown, "0.inputs.0.dimension_names", "['batch', '', '']");
    assert_contains(gdbg_text(WORDS("show", TRACED), NULL), "x  float32 [batch,2,?]");
}

static void a_missing_op_is_named_with_what_to_feed(void **state) {
    (void)state;
    const char *model = scratch_model("odd_op.onnx", "opset 17  odd = my.domain.Strange(1.0)  y = Neg(odd)  return y");
    json_t *shown = gdbg_json(0, WORDS("show", model), NULL);
    assert_json(shown, "0.unsupported.0.domain", "'my.domain'");
    assert_contains(program_run(WORDS("run", model, "--batch"), NULL).err, "`--feed odd=VALUE --make-up`");
    assert_json(gdbg_json(0, WORDS("run", model, "--feed", "odd=2", "--make-up"), NULL), "0.fetches.0.value", "-2");
}

static void what_suits_only_tensorflow_says_so(void **state) {
    (void)state;
    const char *const *const refused[] = {
        WORDS("run", TRACED, "--batch", "--init", "x"), WORDS("run", TRACED, "--batch", "--checkpoint", "c"),
        WORDS("run", TRACED, "--batch", "-ex", "save saved"), WORDS("run", TRACED, "--batch", "-ex", "watch x"),
        WORDS("show", TRACED, "--events", scratch_path("log"))};
    for (size_t i = 0; i < ARRAY_SIZE(refused); i++) {
        struct outcome outcome = program_run(refused[i], NULL);
        assert_int_equal(outcome.status, 2);
        assert_contains(outcome.err, "ONNX");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_node_and_a_value_may_share_a_name),
        cmocka_unit_test(a_name_of_the_model_is_no_regex),
        cmocka_unit_test(an_initializer_comes_just_before_its_first_reader),
        cmocka_unit_test(a_value_may_have_any_name),
        cmocka_unit_test(conditions_and_injections_take_value_names),
        cmocka_unit_test(a_dump_keeps_modules_and_stacks),
        cmocka_unit_test(a_dump_needs_none_of_the_models_files),
        cmocka_unit_test(the_second_format_still_opens),
        cmocka_unit_test(times_add_up_by_module),
        cmocka_unit_test(show_speaks_of_opsets_and_named_dimensions),
        cmocka_unit_test(a_missing_op_is_named_with_what_to_feed),
        cmocka_unit_test(what_suits_only_tensorflow_says_so),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
