// What an ONNX model is fed: made-up inputs, and ONNX's own tensor files.
#include "base/file.h"
#include "proto/wire.h"
#include "tests/support/onnx_graphs.h"
#include "tests/support/program.h"
#include "tests/support/tensors.h"

// One step of a decoder. It fails unless the mask is as long as the cache and the tokens together.
#define DECODER(mask_length)                                                                           \
    "opset 17  ids = Input(int64[batch,fresh])  attention_mask = Input(int64[batch," mask_length "]) " \
    "position_ids = Input(int64[batch,fresh])  k = Input(float32[batch,1,past,2]) "                    \
    "words = Gather(float32[50,2]{iota}, ids)  places = Gather(float32[40,2]{iota}, position_ids) "    \
    "keys = Concat(k, Unsqueeze(Add(words, places), [1]), axis=-2) "                                   \
    "y = Mul(keys, Unsqueeze(Cast(attention_mask, to=float32), [1,3]))  return y"

static void a_decoder_gets_ids_positions_a_mask_and_an_empty_cache(void **state) {
    (void)state;
    json_t *replies = gdbg_json(0, WORDS("run", scratch_model("decoder.onnx", DECODER("total"))),
                                WORDS("run", "pf ids", "pf attention_mask", "pf position_ids[0,-2:]", "pf k"));
    assert_json(replies, "0.fetches.0.shape", "[1, 1, 32, 2]");
    double largest = json_number_value(json_at(replies, "1.max"));
    assert_true(largest > 1 && largest < 50);
    assert_json(replies, "2.min", "1");
    assert_json(replies, "3.value", "[30, 31]");
    assert_json(replies, "4.shape", "[1, 1, 0, 2]");
}

static void made_up_inputs_follow_those_that_are_given(void **state) {
    (void)state;
    const char *model = scratch_model("decoder.onnx", DECODER("total"));
    json_t *replies = gdbg_json(0, WORDS("run", model, "--feed", "k=zeros[2,1,5,2]", "--make-up"),
                                WORDS("feed ids [[1,2],[3,4]]", "run", "pf position_ids", "pf attention_mask"));
    assert_json(replies, "2.value", "[[5, 6], [5, 6]]");
    assert_json(replies, "3.shape", "[2, 7]");
}

static void formulas_are_worked_out(void **state) {
    (void)state;
    const char *model = scratch_model_renamed("step.onnx", DECODER("FORMULA1"), WORDS("FORMULA1", "past + 1"));
    assert_json(gdbg_json(0, WORDS("run", model), NULL), "0.fetches.0.shape", "[1, 1, 1, 2]");

    model = scratch_model_renamed(
        "halves.onnx", "opset 17  a = Input(float32[1,side])  b = Input(float32[FORMULA_ONE,FORMULA_2])  return a, b",
        WORDS("FORMULA_ONE", "side//2 + 3", "FORMULA_2", "load('f')"));
    assert_json(gdbg_json(0, WORDS("run", model), NULL), "0.fetches.1.shape", "[19, 32]");
}

static void a_size_that_the_graph_wants_is_found_for_every_input_of_that_name(void **state) {
    (void)state;
    const char *model =
        scratch_model("sized.onnx", "opset 17  a = Input(float32[batch,n])  b = Input(float32[batch,n]) "
                                    "y = Mul(Add(a, b), float32[1,5]{iota})  return y");
    assert_json(gdbg_json(0, WORDS("run", model), NULL), "0.fetches.0.shape", "[1, 5]");
}

static void lengths_scales_and_other_masks_get_values_that_do_no_harm(void **state) {
    (void)state;
    const char *model = scratch_model(
        "voice.onnx",
        "opset 17  text = Input(int64[batch,n])  text_lengths = Input(int64[batch])  pace = Input(float32[1]) "
        "token_type_ids = Input(int64[batch,n])  padding_mask = Input(bool[batch,n]) "
        "mask = Input(float32[batch,n])  y = Add(Div(2.0, pace), mask) "
        "return text, text_lengths, token_type_ids, padding_mask, y");
    json_t *replies = gdbg_json(0, WORDS("run", model), NULL);
    assert_json(replies, "0.fetches.1.value", "[32]");
    assert_json(replies, "0.fetches.2.max", "0");
    assert_json(replies, "0.fetches.3.max", "0");
    assert_json(replies, "0.fetches.4.min", "2");
    assert_json(replies, "0.fetches.4.max", "2");
}

static void a_default_may_be_replaced_in_any_declared_shape(void **state) {
    (void)state;
    const char *model = scratch_model("default.onnx", "opset 17  w = Input(float32[n], [1.0,2])  y = Neg(w)  return y");
    assert_json(gdbg_json(0, WORDS("run", model), NULL), "0.fetches.0.value", "[-1, -2]");
    assert_json(gdbg_json(0, WORDS("show", model), NULL), "0.inputs.0.shape", "[-1]");
    assert_json(gdbg_json(0, WORDS("run", model, "--feed", "w=[3,4,5]"), NULL), "0.fetches.0.value", "[-3, -4, -5]");
}

static void sequences_and_optionals_are_fed_as_tensors(void **state) {
    (void)state;
    const char *model = scratch_model("held.onnx", "opset 18  s = Input(seq(float32))  o = Input(optional(float32)) "
                                                   "y = Add(SequenceAt(s, 1), OptionalGetElement(o))  return y");
    json_t *replies = gdbg_json(0, WORDS("run", model, "--feed", "s=[[1,2],[3,4]]", "--feed", "o=10"), NULL);
    assert_json(replies, "0.fetches.0.value", "[13, 14]");
    assert_contains(gdbg_text(WORDS("run", model, "--feed", "s=zeros[3,2]", "--fetch", "s"), NULL),
                    "sequence, 3 of float32");
    assert_json(gdbg_json(0, WORDS("run", model), NULL), "0.stopped", "'finished'");
    assert_contains(program_run(WORDS("run", model, "--batch", "--feed", "s=1"), NULL).err, "takes a sequence");
}

static const char *tensor_file(const char *file, const char *name, const char *value) {
    AUTO(gdbg_tensor) tensor = tensor_of(value);
    SCOPED(text) holder = {0};
    struct bytes message = {0};
    onnx_add_tensor(&holder, 1, name, tensor);
    assert_ok(wire_find(text_bytes(&holder), 1, &message));
    assert_ok(file_write(scratch_path(file), message));
    return scratch_path(file);
}

static void tensor_files_are_fed_by_name_or_by_number(void **state) {
    (void)state;
    const char *model = scratch_model("sub.onnx", "opset 17  w = Input(float32[], 1.0)  a = Input(float32[2]) "
                                                  "b = Input(float32[2])  y = Mul(Sub(a, b), w)  return y");
    assert_ok(folder_create(scratch_path("set"), 0700));
    tensor_file("set/input_0.pb", "", "[10.0,20]");
    tensor_file("set/input_1.pb", "", "[1.0,2]");
    const char *named = tensor_file("other.pb", "b", "[5.0,5]"), *nameless = tensor_file("nameless.pb", "", "[0.0,0]");
    const char *set = scratch_path("set");
    assert_json(gdbg_json(0, WORDS("run", model, "--feeds", set), NULL), "0.fetches.0.value", "[9, 18]");
    assert_json(gdbg_json(0, WORDS("run", model, "--feeds", set, "--feeds", named), NULL), "0.fetches.0.value",
                "[5, 15]");

    SCOPED(text) flag = {0};
    text_printf(&flag, "a=%s", nameless);
    assert_json(gdbg_json(0, WORDS("run", model, "--feeds", set, "--feed", flag.data), NULL), "0.fetches.0.value",
                "[-1, -2]");
    assert_contains(program_run(WORDS("run", model, "--batch", "--feeds", nameless), NULL).err,
                    "which input it is for");
    assert_contains(
        program_run(
            WORDS("run", model, "--batch", "--feeds", scratch_model("m.pb", "opset 17  y = Neg(1.0)  return y")), NULL)
            .err,
        "an ONNX model, not a tensor");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_decoder_gets_ids_positions_a_mask_and_an_empty_cache),
        cmocka_unit_test(made_up_inputs_follow_those_that_are_given),
        cmocka_unit_test(formulas_are_worked_out),
        cmocka_unit_test(a_size_that_the_graph_wants_is_found_for_every_input_of_that_name),
        cmocka_unit_test(lengths_scales_and_other_masks_get_values_that_do_no_harm),
        cmocka_unit_test(a_default_may_be_replaced_in_any_declared_shape),
        cmocka_unit_test(sequences_and_optionals_are_fed_as_tensors),
        cmocka_unit_test(tensor_files_are_fed_by_name_or_by_number),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
