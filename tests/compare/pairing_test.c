// `diff` of graphs that are named, built or laid out differently.
#include "tests/support/program.h"

#include "base/text.h"

#include <math.h>

#define DIFF(a, b) "diff", scratch_model("a.model", a), scratch_model("b.model", b)
#define X "x = Placeholder(dtype=float32, shape=(4)) "
#define ONNX_X "opset 17  x = Input(float32[4]) "
#define FEED "--feed", "x=[1,-2,4,3]"

static const json_t *pair_named(const json_t *replies, const char *name) {
    size_t i = 0;
    const json_t *tensor = NULL;
    json_array_foreach(json_at(replies, "0.tensors"), i, tensor) {
        if (strcmp(json_string_value(json_at(tensor, "name")), name) == 0) return tensor;
    }
    check_failed(__FILE__, __LINE__, "%s was not compared", name);
}

static void a_serial_number_is_no_evidence(void **state) {
    (void)state;
    const char *a = X "c_1 = 2.0  c_2 = 3.0  m_1 = Mul(x, c_1)  m_2 = Mul(x, c_2)  y = Sub(m_1, m_2)";
    json_t *replies = gdbg_json(
        0, WORDS(DIFF(a, X "c_1 = 3.0  c_2 = 2.0  m_1 = Mul(x, c_1)  m_2 = Mul(x, c_2)  y = Sub(m_2, m_1)"), FEED),
        NULL);
    assert_json(pair_named(replies, "m_1:0"), "partner.name", "'m_2:0'");
    assert_json(pair_named(replies, "m_1:0"), "paired_by", "'structure'");
    assert_json(pair_named(replies, "y:0"), "paired_by", "'name'");
    // The same graph with its weights exchanged is another matter.
    replies = gdbg_json(
        1, WORDS(DIFF(a, X "c_1 = 3.0  c_2 = 2.0  m_1 = Mul(x, c_1)  m_2 = Mul(x, c_2)  y = Sub(m_1, m_2)"), FEED),
        NULL);
    assert_json(replies, "0.first.op", "'Const'");
}

#define SCALED "opset 17  x = Input(float32[4])  h = Mul(x, 2.0)  s = Mul(h, 3.0)  t = Tanh(Mul(s, 0.01)) "

static void another_way_to_the_same_numbers_is_no_difference(void **state) {
    (void)state;
    const char *folded = ONNX_X "h = Mul(x, 0.06)  t = Tanh(h)  y = Neg(t)  return y";
    gdbg_json(0, WORDS(DIFF(SCALED "y = Neg(t)  return y", folded), FEED), NULL);
    // Nor does it hide a fault further on, or take the blame for it.
    json_t *replies = gdbg_json(1, WORDS(DIFF(SCALED "y = Abs(t)  return y", folded), FEED), NULL);
    assert_json(replies, "0.first.node", "'y'");
}

static void a_rewriting_after_a_fault_is_no_second_fault(void **state) {
    (void)state;
    json_t *replies = gdbg_json(1,
                                WORDS(DIFF(X "f = Abs(x)  p = Mul(f, 2.0)  q = Mul(p, 3.0)  y = Neg(q)",
                                           X "g = Square(x)  r = Mul(g, 3.0)  s = Mul(r, 2.0)  y = Neg(s)"),
                                      FEED),
                                NULL);
    assert_json(replies, "0.first.node", "'f'");
    assert_json(pair_named(replies, "q:0"), "role", "'passes'");
}

static void a_mask_hides_no_fault(void **state) {
    (void)state;
#define MASKED(mask, s, op) X s " = " op "(x)  y = Softmax(AddV2(" s ", [0.0,0,0," mask "]))"
    json_t *replies = gdbg_json(1, WORDS(DIFF(MASKED("-1e9", "s", "Abs"), MASKED("-1e9", "t", "Neg")), FEED), NULL);
    assert_json(replies, "0.first.node", "'s'");
    const char *a = "y = [1.0,2,-3.4e38]", *b = "y = [1.0,3,-3.4e38]";
    assert_json(gdbg_json(1, WORDS(DIFF(a, b), "--fetch", "y"), NULL), "0.first.index", "[1]");
}

static void nodes_without_a_partner_are_blamed(void **state) {
    (void)state;
    const char *plain = X "h = Square(x)  y = Neg(h)", *longer = X "h = Square(x)  extra = Sqrt(h)  y = Neg(extra)";
    json_t *replies = gdbg_json(1, WORDS(DIFF(plain, longer), FEED), NULL);
    assert_json(replies, "0.first.node", "'y'");
    assert_json(replies, "0.first.origin", "'extra'");
    replies = gdbg_json(1, WORDS(DIFF(longer, plain), FEED), NULL);
    assert_json(replies, "0.first.origin", NULL);
    assert_json(replies, "0.first.unpaired_in_a.0.node", "'extra'");
    assert_contains(program_run(WORDS(DIFF(longer, plain), FEED), NULL).out, "only A has:\n    extra:0 (Sqrt)");
}

static void outputs_never_pair_by_value(void **state) {
    (void)state;
    const char *a = ONNX_X "p = Neg(x)  q = Exp(x)  return p, q";
    gdbg_json(1, WORDS(DIFF(a, ONNX_X "q = Neg(x)  p = Exp(x)  return p, q"), FEED), NULL);
    gdbg_json(1, WORDS(DIFF(a, ONNX_X "r = Neg(x)  s = Exp(x)  return s, r"), FEED), NULL);
    gdbg_json(0, WORDS(DIFF(a, ONNX_X "r = Neg(x)  s = Exp(x)  return r, s"), FEED), NULL);
    gdbg_json(1, WORDS(DIFF(ONNX_X "p = Neg(x)  return p", ONNX_X "r = Neg(x)  s = Abs(r)  return s"), FEED), NULL);
    gdbg_json(2, WORDS(DIFF(a, ONNX_X "r = Neg(x)  s = Exp(x)  t = Abs(s)  return r, s, t"), FEED), NULL);
    gdbg_json(1,
              WORDS(DIFF("x = Placeholder(dtype=float32, shape=(2,2))  y = Neg(x)",
                         "opset 17  x = Input(float32[2,2])  y = Transpose(Neg(x))  return y"),
                    "--feed", "x=[[1,2],[3,4]]"),
              NULL);
}

// Two layers with a kernel of 1 by 1 on two channels, the first with a scale that the conversion has folded.
#define CHANNELS_LAST                                                                        \
    "image = Placeholder(dtype=float32, shape=(1,3,4,2)) "                                   \
    "first = Conv2D(image, float32[1,1,2,2]{1,2,-3,4}, strides=[1,1,1,1], padding='VALID') " \
    "scaled = Mul(first, [2.0,0.5])  bent = Tanh(scaled) "                                   \
    "second = Conv2D(bent, float32[1,1,2,2]{1,-1,2,1}, strides=[1,1,1,1], padding='VALID') " \
    "again = Mul(second, [0.5,2])  out = Sigmoid(again)"
#define CHANNELS_FIRST(input, weights, activation)                                                 \
    "opset 17 " input " = Input(float32[1,2,3,4])  n1 = Conv(" input ", float32[2,2,1,1]{" weights \
    "})  n2 = " activation "(n1)  n3 = Conv(n2, float32[2,2,1,1]{0.5,1,-2,2})  n4 = Sigmoid(n3)  return n4"

static void a_conversion_pairs_by_value_in_its_own_layout(void **state) {
    (void)state;
    json_t *replies = gdbg_json(0, WORDS(DIFF(CHANNELS_LAST, CHANNELS_FIRST("n0", "2,-6,1,2", "Tanh"))), NULL);
    assert_json(pair_named(replies, "scaled:0"), "partner.name", "'n1'");
    assert_json(pair_named(replies, "scaled:0"), "paired_by", "'value'");
    assert_json(pair_named(replies, "out:0"), "transposed", "true");

    replies = gdbg_json(1, WORDS(DIFF(CHANNELS_LAST, CHANNELS_FIRST("n0", "2,-6,1,2", "Softsign"))), NULL);
    assert_json(replies, "0.first.node", "'bent'");
    assert_json(replies, "0.first.partner.node", "'n2'");
    replies = gdbg_json(1, WORDS(DIFF(CHANNELS_LAST, CHANNELS_FIRST("n0", "2,1,-6,2", "Tanh"))), NULL);
    assert_json(replies, "0.first.node", "'scaled'");
    assert_json(replies, "0.first.origin", "'n1'");
}

static void a_feed_is_transposed_for_the_model_that_needs_it(void **state) {
    (void)state;
    const char *a = scratch_model("a.pb", CHANNELS_LAST),
               *b = scratch_model("b.onnx", CHANNELS_FIRST("image", "2,-6,1,2", "Tanh"));
    gdbg_json(0, WORDS("diff", a, b), NULL);
    gdbg_json(0, WORDS("diff", a, b, "--feed", "image=random"), NULL);
    gdbg_json(0, WORDS("diff", a, b, "--feed", "image=random[1,2,3,4]"), NULL);
    struct outcome outcome = program_run(WORDS("diff", a, b, "--feed", "image=random[1,3,4,2]"), NULL);
    assert_int_equal(outcome.status, 0);
    assert_contains(outcome.err, "transposed, as [1,2,3,4]");
    gdbg_json(2, WORDS("diff", a, b, "--feed", "image=random[1,4,3,2]"), NULL);
}

static void the_tolerance_follows_the_narrower_dtype(void **state) {
    (void)state;
    const char *wide = X "w = 1.003  h = Mul(x, w)  y = Exp(h)";
#define NARROW(weight) \
    X "w = " weight "  h = Mul(Cast(x, DstT=bfloat16), Cast(w, DstT=bfloat16))  y = Cast(Exp(h), DstT=float32)"
    assert_json(gdbg_json(0, WORDS(DIFF(wide, NARROW("1.003")), FEED), NULL), "0.rtol", "0.125");
    gdbg_json(1, WORDS(DIFF(wide, NARROW("1.003")), FEED, "--rtol", "1e-3"), NULL);
    // What has not been rounded gets no more room.
    assert_json(gdbg_json(1, WORDS(DIFF(wide, NARROW("1.01")), FEED), NULL), "0.first.node", "'w'");
}

// In bfloat16, 256 + 0.9 is 256, so a hundred such steps lose a quarter of the sum.
static void rounding_that_only_builds_up_counts_at_the_outputs(void **state) {
    (void)state;
    struct text models[2] = {0};
    for (int side = 0; side <= 1; side++) {
        const char *dtype = side ? "bfloat16" : "float32";
        text_printf(&models[side], "n0 = Cast(256.0, DstT=%s)  step = Cast(0.9, DstT=%s) ", dtype, dtype);
        for (int i = 1; i <= 100; i++) text_printf(&models[side], "n%d = AddV2(n%d, step) ", i, i - 1);
        text_add(&models[side], "y = Log(n100)");
    }
    const char *const *words = WORDS(DIFF(models[0].data, models[1].data));
    assert_json(pair_named(gdbg_json(0, WORDS(words[0], words[1], words[2], "--fetch", "y"), NULL), "n100:0"),
                "rounding", "true");
    assert_json(gdbg_json(1, WORDS(words[0], words[1], words[2], "--fetch", "n100"), NULL), "0.first.node", "'n100'");
    text_free(&models[0]);
    text_free(&models[1]);
}

#define ROUNDED(name, scale)                                                                                   \
    name "_q = QuantizeLinear(" name ", " scale ", int8{0})  " name "_d = DequantizeLinear(" name "_q, " scale \
         ", int8{0}) "
#define JOINED(input) ONNX_X "big = Mul(x, 100.0)  small = Mul(x, 0.1)  both = Concat(big, small, axis=0) " input

static void a_quantiser_is_the_origin_of_what_a_slice_shows(void **state) {
    (void)state;
    json_t *replies = gdbg_json(1,
                                WORDS(DIFF(JOINED("y = Slice(both, [4], [8])  return y"),
                                           JOINED(ROUNDED("both", "4.0") "y = Slice(both_d, [4], [8])  return y")),
                                      FEED, "--rtol", "0.1"),
                                NULL);
    assert_json(replies, "0.first.node", "'y'");
    assert_json(replies, "0.first.role", "'passes'");
    assert_json(replies, "0.first.origin", "'both_q'");
}

// Each rounding is to whole numbers, and takes 0.25 off. That of `a` reaches the output four times over.
static void quantised_nodes_are_ranked_by_their_error_in_the_outputs(void **state) {
    (void)state;
    const char *plain = ONNX_X "a = Add(x, 8.25)  b = Sub(x, 0.75)  y = Add(Mul(a, 4.0), b)  return y";
    const char *quantised = ONNX_X "a = Add(x, 8.25)  b = Sub(x, 0.75) " ROUNDED("a", "1.0")
        ROUNDED("b", "1.0") "y = Add(Mul(a_d, 4.0), b_d)  return y";
    for (int swapped = 0; swapped <= 1; swapped++) {
        const char *const *words = WORDS(DIFF(swapped ? quantised : plain, swapped ? plain : quantised), FEED);
        json_t *replies = gdbg_json(1, words, NULL);
        assert_json(replies, "0.quantisation.0.node", "'a'");
        assert_json(replies, "0.quantisation.1.node", "'b'");
        assert_float_equal(json_number_value(json_at(replies, "0.quantisation.0.output_diff")), 1 / 52.25, 1e-6);
        assert_float_equal(json_number_value(json_at(replies, "0.quantisation.1.output_diff")), 0.25 / 52.25, 1e-6);
        assert_json(gdbg_json(1, words, WORDS("pt y")), "0.value",
                    swapped ? "[36,21,51,46]" : "[37.25,22.25,52.25,47.25]");
    }
}

// More places than there are trials.
static void the_worst_of_many_quantised_nodes_is_found(void **state) {
    (void)state;
    struct text models[2] = {0};
    for (int quantised = 0; quantised <= 1; quantised++) {
        text_add(&models[quantised], ONNX_X "d0 = Neg(x) ");
        for (int i = 1; i <= 300; i++) {
            const char *scale = i == 211 ? "0.5" : "0.0001";
            text_printf(&models[quantised], "%c%d = Add(d%d, 0.001) ", quantised ? 'n' : 'd', i, i - 1);
            if (quantised)
                text_printf(&models[1], "d%d = DequantizeLinear(QuantizeLinear(n%d, %s, int16{0}), %s, int16{0}) ", i,
                            i, scale, scale);
        }
        text_add(&models[quantised], "return d300");
        memcpy(models[quantised].data, "opset 21", strlen("opset 21"));
    }
    json_t *replies = gdbg_json(1, WORDS(DIFF(models[0].data, models[1].data), "--feed", "x=[1,-2,2,0]"), NULL);
    assert_json(replies, "0.quantisation.0.node", "'d211'");
    text_free(&models[0]);
    text_free(&models[1]);
}

static void an_onnx_model_is_compared_with_its_dump(void **state) {
    (void)state;
#define ONNX_LOOP(op)                                                                                        \
    ONNX_X "function body(i: int64, go: bool, s: float32[4]) next = " op "(s, x) return Identity(go), next " \
           "last = Loop(int64{3}, true, x, body='body')  y = Neg(last)  return y"
    const char *same = scratch_model("same.onnx", ONNX_LOOP("Add")),
               *other = scratch_model("other.onnx", ONNX_LOOP("Mul"));
    const char *roots[] = {scratch_path("same"), scratch_path("other")};
    gdbg_json(0, WORDS("run", same, FEED, "--keep-dumps", "--dump-root", roots[0]), WORDS("run"));
    gdbg_json(0, WORDS("run", other, FEED, "--keep-dumps", "--dump-root", roots[1]), WORDS("run"));
    gdbg_json(0, WORDS("diff", roots[0], same), NULL);
    const char *const *forms[] = {WORDS("diff", roots[0], other), WORDS("diff", roots[0], roots[1]),
                                  WORDS("diff", same, other, FEED)};
    for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
        json_t *replies = gdbg_json(1, forms[i], NULL);
        assert_json(replies, "0.first.name", "'next'");
        assert_json(replies, "0.first.iteration", "0");
        assert_json(pair_named(replies, "y"), "role", "'passes'");
    }
}

// Each side makes 100 tensors of 1 MB.
static void tensors_that_do_not_fit_in_memory_are_compared(void **state) {
    (void)state;
    struct text models[2] = {0};
    for (int side = 0; side <= 1; side++) {
        text_add(&models[side], "n0 = Placeholder(dtype=float32, shape=(512,512)) ");
        for (int i = 1; i <= 100; i++)
            text_printf(&models[side], "n%d = %s(n%d) ", i, side && i == 91 ? "Abs" : "Neg", i - 1);
    }
    json_t *replies =
        gdbg_json(1, WORDS(DIFF(models[0].data, models[1].data), "--feed", "n0=random", "--memory-limit", "40M"), NULL);
    assert_json(replies, "0.first.node", "'n91'");
    text_free(&models[0]);
    text_free(&models[1]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_serial_number_is_no_evidence),
        cmocka_unit_test(another_way_to_the_same_numbers_is_no_difference),
        cmocka_unit_test(a_rewriting_after_a_fault_is_no_second_fault),
        cmocka_unit_test(a_mask_hides_no_fault),
        cmocka_unit_test(nodes_without_a_partner_are_blamed),
        cmocka_unit_test(outputs_never_pair_by_value),
        cmocka_unit_test(a_conversion_pairs_by_value_in_its_own_layout),
        cmocka_unit_test(a_feed_is_transposed_for_the_model_that_needs_it),
        cmocka_unit_test(the_tolerance_follows_the_narrower_dtype),
        cmocka_unit_test(rounding_that_only_builds_up_counts_at_the_outputs),
        cmocka_unit_test(a_quantiser_is_the_origin_of_what_a_slice_shows),
        cmocka_unit_test(quantised_nodes_are_ranked_by_their_error_in_the_outputs),
        cmocka_unit_test(the_worst_of_many_quantised_nodes_is_found),
        cmocka_unit_test(an_onnx_model_is_compared_with_its_dump),
        cmocka_unit_test(tensors_that_do_not_fit_in_memory_are_compared),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
