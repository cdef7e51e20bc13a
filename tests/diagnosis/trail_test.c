// What `why` says after it has named the node: the trail to the cause, the remedy, and how that fares in a replay.
#include "tests/support/program.h"

#include <string.h>

#define MODEL(action, text) action, scratch_model("model.pb", text), "--fetch", "out"
#define explain(text, ...) json_at(gdbg_json(1, WORDS(MODEL("why", text), __VA_ARGS__), NULL), "0")
#define explain_once(text) explain(text, "--runs", "1")

#define X "x = Placeholder(dtype=float32, shape=(-1)) "

static void assert_says(const json_t *answer, const char *path, const char *words) {
    assert_non_null(json_string_value(json_at(answer, path)));
    assert_contains(json_string_value(json_at(answer, path)), words);
}

static void a_clip_leads_to_what_it_cut_off(void **state) {
    (void)state;
    json_t *answer = explain(X "out = Log(Minimum(Maximum(x, 0.0), 5.0))", "--feed", "x=[1,-3]");
    assert_says(answer, "clues.1.remark", "cut off");
    assert_json(answer, "clues.-1", "{'name':'x:0','index':[1],'value':-3.0}");
}

static void an_epsilon_that_rounding_swallows_is_noticed(void **state) {
    (void)state;
    json_t *answer = explain(X "out = Log(Sub(AddV2(x, 1e-10), 1.0))", "--feed", "x=[2,1]");
    assert_says(answer, "clues.0.remark", "cancel");
    assert_says(answer, "clues.1.remark", "1e-10 is lost");
    assert_says(answer, "remedy", "lost in rounding");
}

static void an_empty_tensor_is_explained_and_no_row_is_blamed(void **state) {
    (void)state;
    json_t *answer = explain(X "out = Mean(GatherNd(x, Where(Less(x, 1.0))), 0)", "--feeds",
                             scratch_feeds("x", "[0.0,2,7,3]"), "--minibatch", "2");
    assert_json(answer, "run", "2");
    assert_says(answer, "clues.1.remark", "no element of its condition is true");
    assert_says(answer, "clues.-1.remark", "7 < 1");
    assert_json(answer, "rows", NULL);
    assert_json(answer, "trials", NULL);
}

static void a_table_leads_to_the_key(void **state) {
    (void)state;
    json_t *answer = explain("t = HashTableV2(key_dtype=int64, value_dtype=float32)  k = Placeholder(dtype=int64)"
                             "fill = InitializeTableV2(t, int64[1]{1}, [2.0])  out = Log(LookupTableFindV2(t, k, 0.0))",
                             "--init", "fill", "--feed", "k=[1,9]");
    assert_says(answer, "clues.0.remark", "the table's default");
    assert_json(answer, "clues.-1.name", "'k:0'");
    assert_json(answer, "clues.-1.index", "[1]");
}

static void a_loop_leads_to_what_multiplies_its_state(void **state) {
    (void)state;
    json_t *answer = explain("function more(i: int32, state: float32, by: float32) return Less(i, 200) "
                             "function body(i: int32, state: float32, by: float32) "
                             "    return AddV2(i, 1), Mul(state, by), by "
                             "gain = Placeholder(dtype=float32)"
                             "loop = While(0, 1.0, gain, cond='more', body='body')  out = Identity(loop:1)",
                             "--feed", "gain=3");
    assert_json(answer, "clues.-1.name", "'gain:0'");
    assert_says(answer, "remedy", "loop's state grows");
}

// The names are those that tf.gradients and a GradientTape give.
static void a_gradient_is_put_down_to_its_forward_op(void **state) {
    (void)state;
    static const char *const names[][2] = {{"gradients_root_grad_SqrtGrad", "gradients/root_grad/SqrtGrad"},
                                           {"gradient_tape_root__SqrtGrad", "gradient_tape/root/SqrtGrad_"}};
    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        char graph[200];
        snprintf(graph, sizeof graph, "root = Sqrt(0.0)  %s = SqrtGrad(root, 1.0)  out = Neg(%s)", names[i][0],
                 names[i][0]);
        const char *model = scratch_model_renamed("model.pb", graph, WORDS(names[i][0], names[i][1]));
        assert_json(gdbg_json(1, WORDS("why", model, "--fetch", "out"), NULL), "0.forward", "'root'");
    }
}

static void where_is_advised_only_for_a_gradient(void **state) {
    (void)state;
#define GUARDED "x = [0.0,2]  log = Log(x)  kept = Select(Greater(x, 0.0), log, x) "
    const char *model = scratch_model_renamed(
        "model.pb",
        GUARDED "gradients_log_grad_mul = Mul([0.0,1], Reciprocal(x))  out = AddV2(kept, gradients_log_grad_mul)",
        WORDS("gradients_log_grad_mul", "gradients/log_grad/mul"));
    assert_says(gdbg_json(1, WORDS("why", model, "--fetch", "out"), NULL), "0.remedy", "tf.where");
    json_t *answer = explain_once(GUARDED "out = AddV2(kept, Mul(log, [0.0,1]))");
    assert_null(strstr(json_string_value(json_at(answer, "remedy")), "tf.where"));
    model = scratch_model_renamed("model.pb",
                                  "gradients_log_grad_div = Reciprocal([0.0,2])  size = Square(gradients_log_grad_div) "
                                  "out = Mul(gradients_log_grad_div, Select(IsFinite(size), size, [1.0,1]))",
                                  WORDS("gradients_log_grad_div", "gradients/log_grad/div"));
    answer = gdbg_json(1, WORDS("why", model, "--fetch", "out"), NULL);
    assert_null(strstr(json_string_value(json_at(answer, "0.remedy")), "tf.where"));
}

static void the_row_is_named_and_tried(void **state) {
    (void)state;
    json_t *answer =
        explain(X "out = Sum(Log(x), 0)", "--feeds", scratch_feeds("x", "[1.0,2,3,4,5,0,7,8]"), "--minibatch", "2");
    assert_json(answer, "run", "3");
    assert_json(answer, "rows", "[5]");
    assert_json(answer, "trials.0.kind", "'row'");
    assert_json(answer, "trials.0.outcome", "'finite'");
    assert_json(answer, "trials.1.kind", "'floor'");
    assert_json(answer, "trials.1.outcome", "'finite'");
}

static void a_queue_leads_to_the_record_and_its_thread(void **state) {
    (void)state;
    char graph[1000];
    snprintf(graph, sizeof graph,
             "names = FIFOQueueV2(component_types=[string], shapes=[()])  init = QueueEnqueueV2(names, '%s')"
             "line = ReaderReadV2(TextLineReaderV2(), names)  number = DecodeCSV(line:1, [1.0])"
             "q = FIFOQueueV2(component_types=[float32], shapes=[()], capacity=2)  close = QueueCloseV2(q)"
             "put = QueueEnqueueV2(q, number)  out = Log(QueueDequeueV2(q, component_types=[float32]))",
             scratch_file("numbers.csv", "4\n5\n0\n6\n7\n8\n9\n"));
    const char *model = scratch_meta_graph("model.meta", graph, WORDS("q close put"));
    json_t *answer = json_at(gdbg_json(1, WORDS("why", model, "--init", "init", "--fetch", "out"), NULL), "0");
    assert_json(answer, "run", "3");
    assert_says(answer, "record", "numbers.csv:3");
    assert_says(answer, "thread", "put");
}

// A blank must come between two labels that are the same.
static void ctc_says_how_many_steps_it_needs(void **state) {
    (void)state;
    json_t *answer =
        explain_once("loss = CTCLoss(float32[2,1,3]{0}, int64[2,2]{0,0,0,1}, [1,1], [2])  out = Neg(loss)");
    assert_says(answer, "cause", "need 3, and there are 2");
}

static void no_one_row_is_blamed_for_a_column_of_zeros(void **state) {
    (void)state;
    json_t *answer = explain(X "out = Rsqrt(Sum(Square(x), 0))", "--feeds", scratch_feeds("x", "[0.0,0,0]"));
    assert_json(answer, "clues.-1.name", "'x:0'");
    assert_json(answer, "rows", NULL);
}

static void a_cure_that_fails_is_reported(void **state) {
    (void)state;
    json_t *answer =
        explain(X "out = Sum(Log(x), 0)", "--feeds", scratch_feeds("x", "[1.0,2,0,4,5,0,7,8]"), "--minibatch", "2");
    assert_json(answer, "rows", "[2]");
    assert_json(answer, "trials.0.outcome", "'fails'");
}

// Each step multiplies w by 1 - rate: by -4, or with a tenth of the rate by 0.5.
#define DIVERGES                                                                      \
    "w = VariableV2(dtype=float32, shape=(2))  init = Assign(w, [1.0,1])  rate = 5.0" \
    "out = Sum(Square(w), 0)  train = ApplyGradientDescent(w, rate, Mul(w, 1.0), ^out)"
#define TRAIN "--init", "init", "--target", "train"

static void a_lower_rate_is_tried(void **state) {
    (void)state;
    json_t *answer = explain(DIVERGES, TRAIN);
    assert_json(answer, "clues.-1.name", "'w'");
    assert_says(answer, "remedy", "diverging");
    assert_says(answer, "trials.0.change", "With rate:0, which scales the updates, at 0.5 and not 5");
    assert_json(answer, "trials.0.outcome", "'finite'");
}

static void trials_leave_no_trace(void **state) {
    (void)state;
    json_t *replies = gdbg_json(0, WORDS(MODEL("run", DIVERGES), TRAIN),
                                WORDS("run -f has_inf_or_nan", "pt w", "why", "pt w", "goto 3", "why --trials 0"));
    assert_json(replies, "2.trials.0.kind", "'rate'");
    assert_true(json_same(json_at(replies, "1.value"), json_at(replies, "3.value")));
    assert_json(replies, "4.fetches.0.value", "512");
}

static void a_wholly_masked_row_is_named_in_pytorchs_words(void **state) {
    (void)state;
    const char *model = scratch_model("model.onnx", "opset 17  keep = Input(bool[2,2])"
                                                    "masked = Where(keep, float32[2,2]{1}, float32{-inf})"
                                                    "out = Softmax(masked)  return out");
    json_t *answer = gdbg_json(1, WORDS("why", model, "--feed", "keep=[[true,false],[false,false]]"), NULL);
    assert_says(answer, "0.cause", "masks the whole row out[1,:]");
    assert_says(answer, "0.remedy", "torch.finfo");
}

static void a_gradient_from_pytorch_is_put_down_to_its_root(void **state) {
    (void)state;
    const char *model = scratch_model("model.onnx", "opset 17  x = Input(float32[2])  root = Sqrt(x, name='/a/Sqrt')"
                                                    "out = Div(float32{0.5}, root, name='/gradients/a/Sqrt_grad/Div')"
                                                    "return out");
    json_t *answer = gdbg_json(1, WORDS("why", model, "--feed", "x=[4,0]"), NULL);
    assert_json(answer, "0.forward", "'/a/Sqrt'");
    assert_says(answer, "0.cause", "gradient of sqrt at 0");
    assert_says(answer, "0.remedy", "torch.sqrt");
    assert_says(answer, "0.trials.0.change", "x kept at");
}

static void an_integer_is_followed_through_onnxs_moves(void **state) {
    (void)state;
    const char *model =
        scratch_model("model.onnx", "opset 17  n = Input(int64[2])"
                                    "out = Log(Cast(Concat(int64[1]{5}, n, axis=0), to=1))  return out");
    json_t *answer = gdbg_json(1, WORDS("why", model, "--feed", "n=[3,0]"), NULL);
    assert_json(answer, "0.clues.-1", "{'name':'n','index':[1],'value':0.0}");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_clip_leads_to_what_it_cut_off),
        cmocka_unit_test(an_epsilon_that_rounding_swallows_is_noticed),
        cmocka_unit_test(an_empty_tensor_is_explained_and_no_row_is_blamed),
        cmocka_unit_test(a_table_leads_to_the_key),
        cmocka_unit_test(a_loop_leads_to_what_multiplies_its_state),
        cmocka_unit_test(a_gradient_is_put_down_to_its_forward_op),
        cmocka_unit_test(where_is_advised_only_for_a_gradient),
        cmocka_unit_test(the_row_is_named_and_tried),
        cmocka_unit_test(a_queue_leads_to_the_record_and_its_thread),
        cmocka_unit_test(ctc_says_how_many_steps_it_needs),
        cmocka_unit_test(no_one_row_is_blamed_for_a_column_of_zeros),
        cmocka_unit_test(a_cure_that_fails_is_reported),
        cmocka_unit_test(a_lower_rate_is_tried),
        cmocka_unit_test(trials_leave_no_trace),
        cmocka_unit_test(a_wholly_masked_row_is_named_in_pytorchs_words),
        cmocka_unit_test(a_gradient_from_pytorch_is_put_down_to_its_root),
        cmocka_unit_test(an_integer_is_followed_through_onnxs_moves),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
