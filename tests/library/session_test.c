// A plain session, on one thread.
#include "tests/library/fixture.h"

#include <fenv.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#define NEGATE "node { name: 'minus' op: 'Neg' input: 'doubled' attr { key: 'T' value { type: DT_FLOAT } } }"

static gdbg_status *extend(gdbg_session *session, const char *text) {
    return gdbg_session_extend(session, text, strlen(text));
}

static void tensors_keep_what_they_were_given(void **state) {
    (void)state;
    const int16_t numbers[] = {1, 2, 3, 4, 5, 6};
    gdbg_tensor *tensor = NULL;
    fails(gdbg_tensor_new(GDBG_INT16, (int64_t[]){2, 2}, 2, numbers, sizeof numbers, &tensor),
          GDBG_ERROR_INVALID_ARGUMENT, "has 8 bytes, not 12");
    fails(gdbg_tensor_new(GDBG_INT16, (int64_t[]){-1}, 1, numbers, 2, &tensor), GDBG_ERROR_INVALID_ARGUMENT, "-1");
    fails(gdbg_tensor_new((gdbg_dtype)77, NULL, 0, numbers, 2, &tensor), GDBG_ERROR_INVALID_ARGUMENT, "77");
    fails(gdbg_tensor_new(GDBG_STRING, NULL, 0, numbers, 2, &tensor), GDBG_ERROR_INVALID_ARGUMENT, "string");
    assert_null(tensor);
    succeeds(gdbg_tensor_new(GDBG_INT16, (int64_t[]){2, 3}, 2, numbers, sizeof numbers, &tensor));
    gdbg_tensor *again = gdbg_tensor_retain(tensor);
    gdbg_tensor_release(tensor);
    assert_string_equal(gdbg_dtype_name(gdbg_tensor_dtype(again)), "int16");
    assert_true(gdbg_tensor_rank(again) == 2 && gdbg_tensor_dims(again)[1] == 3 && gdbg_tensor_count(again) == 6);
    assert_int_equal(gdbg_tensor_size(again), sizeof numbers);
    assert_memory_equal(gdbg_tensor_data(again), numbers, sizeof numbers);
    gdbg_tensor_release(again);

    succeeds(gdbg_tensor_new_strings((int64_t[]){2}, 1, NAMES("a\0b", ""), (size_t[]){3, 0}, 2, &tensor));
    size_t size = 0;
    assert_memory_equal(gdbg_tensor_string(tensor, 0, &size), "a\0b", 4);
    assert_int_equal(size, 3);
    assert_string_equal(gdbg_tensor_string(tensor, 1, NULL), "");
    assert_null(gdbg_tensor_string(tensor, 2, NULL));
    assert_null(gdbg_tensor_data(tensor));
    gdbg_tensor_release(tensor);
}

static void an_onnx_model_runs_by_value_names(void **state) {
    (void)state;
    gdbg_session *session =
        session_of("opset 17  x = Input(float32[])  y = Neg(x, name='flip')  z = Mul(y, 2.0)  return z");
    assert_true(run_float(session, "z", "x", 3) == -6 && run_float(session, "z", "y", 3) == 6);
    fails(try_run(&(struct simple_run){session, "z:0", "x", 3}), GDBG_ERROR_NOT_FOUND, "no value or node named 'z:0'");
    assert_string_equal(gdbg_node_op(gdbg_graph_find(gdbg_session_graph(session), "flip")), "Neg");
    fails(gdbg_session_graph_def(session, &(gdbg_tensor *){NULL}), GDBG_ERROR_INVALID_ARGUMENT, "ONNX");
    fails(gdbg_session_extend(session, "", 0), GDBG_ERROR_INVALID_ARGUMENT, "ONNX");
    gdbg_session_free(session);
}

static void a_run_feeds_fetches_and_keeps_variables(void **state) {
    (void)state;
    gdbg_session *session = session_of(COUNTER);
    gdbg_tensor *step = scalar(3), *out[2];
    gdbg_request request =
        GDBG_INIT(gdbg_request, .feeds = NAMES("step"), &step, 1, NAMES("doubled:0", "step"), 2, NAMES("count"), 1);
    for (int i = 0; i < 2; i++) {
        succeeds(gdbg_session_run(session, &request, out, NULL));
        assert_true(take_float(out[0]) == 6 && take_float(out[1]) == 3);
    }
    assert_true(take_float(step) == 3);
    gdbg_tensor *total = NULL;
    succeeds(gdbg_session_run(session, &GDBG_INIT(gdbg_request, .fetches = NAMES("total"), 1), &total, NULL));
    run_float(session, "count", "step", 1);
    gdbg_session_free(session);
    assert_true(take_float(total) == 6);
}

static void a_bad_request_says_what_is_wrong(void **state) {
    (void)state;
    gdbg_session *session = session_of(COUNTER);
    gdbg_status *status = try_run(&(struct simple_run){session, "dubled"});
    assert_has(gdbg_status_detail(status, GDBG_DETAIL_SUGGESTIONS), "doubled");
    assert_null(gdbg_status_detail(status, (gdbg_detail)99));
    fails(status, GDBG_ERROR_NOT_FOUND, "dubled");
    fails(try_run(&(struct simple_run){session, "doubled"}), GDBG_ERROR_INVALID_ARGUMENT, "step");

    gdbg_tensor *whole = NULL, *out = NULL;
    succeeds(gdbg_tensor_new(GDBG_INT32, NULL, 0, &(int32_t){1}, 4, &whole));
    gdbg_request request = GDBG_INIT(gdbg_request, .feeds = NAMES("step"), &whole, 1, NAMES("doubled"), 1);
    fails(gdbg_session_run(session, &request, &out, NULL), GDBG_ERROR_INVALID_ARGUMENT, "float32, but was fed int32");
    fails(gdbg_session_run(session, &request, NULL, NULL), GDBG_ERROR_INVALID_ARGUMENT, "`out` is NULL");
    request.feed_values = NULL;
    fails(gdbg_session_run(session, &request, &out, NULL), GDBG_ERROR_INVALID_ARGUMENT, "no value");
    fails(gdbg_session_run(NULL, &request, &out, NULL), GDBG_ERROR_INVALID_ARGUMENT, "`session` is NULL");
    assert_null(out);
    gdbg_tensor_release(whole);

    succeeds(gdbg_session_close(session));
    succeeds(gdbg_session_close(session));
    fails(try_run(&(struct simple_run){session, "total"}), GDBG_ERROR_FAILED_PRECONDITION, "closed");
    gdbg_session_free(session);
}

static void a_struct_may_come_from_a_later_header(void **state) {
    (void)state;
    gdbg_session *session = session_of(COUNTER);
    struct {
        gdbg_request known;
        uint64_t later;
    } grown = {{sizeof grown, .targets = NAMES("init"), 1}};
    succeeds(gdbg_session_run(session, &grown.known, NULL, NULL));
    grown.later = 1;
    fails(gdbg_session_run(session, &grown.known, NULL, NULL), GDBG_ERROR_UNIMPLEMENTED, gdbg_version());
    fails(gdbg_session_run(session, &(gdbg_request){0}, NULL, NULL), GDBG_ERROR_INVALID_ARGUMENT, "struct_size");
    gdbg_session_free(session);
}

static void a_graph_can_be_read_and_opened_again_from_bytes(void **state) {
    (void)state;
    gdbg_session *session = session_of(COUNTER QUEUE ENDLESS), *copy = NULL;
    const gdbg_graph *graph = gdbg_session_graph(session);
    const gdbg_node *node = gdbg_graph_find(graph, "count_then_take");
    size_t slot = 9, count = gdbg_graph_node_count(graph);
    assert_string_equal(gdbg_node_op(node), "QueueDequeueV2");
    assert_null(gdbg_node_function(node));
    assert_string_equal(gdbg_node_name(gdbg_node_input(node, 0, &slot)), "queue");
    assert_string_equal(gdbg_node_name(gdbg_node_control(node, 0)), "one_more");
    assert_true(slot == 0 && gdbg_node_input_count(node) == 1 && gdbg_node_control_count(node) == 1);
    assert_true(gdbg_node_output_count(node) == 1 && gdbg_node_output_dtype(node, 0) == GDBG_FLOAT32);
    assert_true(!gdbg_node_input(node, 1, NULL) && !gdbg_node_control(node, 1) && !gdbg_node_output_dtype(node, 1));
    assert_true(gdbg_graph_node(graph, count - 1) && !gdbg_graph_node(graph, count) && !gdbg_graph_find(graph, "x"));

    gdbg_tensor *bytes = NULL, *devices = NULL;
    succeeds(extend(session, NEGATE));
    succeeds(gdbg_session_graph_def(session, &bytes));
    succeeds(gdbg_session_open_bytes(gdbg_tensor_data(bytes), gdbg_tensor_size(bytes), NULL, &copy));
    gdbg_tensor_release(bytes);
    assert_int_equal(gdbg_graph_node_count(gdbg_session_graph(copy)), count + 1);
    assert_true(run_float(copy, "minus", "step", 4) == -8);
    succeeds(gdbg_session_list_devices(copy, &devices));
    assert_string_equal(gdbg_tensor_string(devices, 0, NULL), "/job:localhost/replica:0/task:0/device:CPU:0");
    gdbg_tensor_release(devices);
    gdbg_session_free(copy);
    gdbg_session_free(session);
    fails(gdbg_session_open("no/such/model", NULL, &copy), GDBG_ERROR_NOT_FOUND, "no/such/model");
}

static void a_failed_extension_changes_nothing(void **state) {
    (void)state;
    gdbg_session *session = NULL;
    succeeds(gdbg_session_open_bytes(NULL, 0, NULL, &session));
    succeeds(
        extend(session, "node { name: 'doubled' op: 'Placeholder' attr { key: 'dtype' value { type: DT_FLOAT } } }"));
    fails(extend(session, NEGATE "node { name: 'lost' op: 'NoOp' input: '^nowhere' }"), GDBG_ERROR_INVALID_ARGUMENT,
          "nowhere");
    fails(extend(session, NEGATE "node { name: 'doubled' op: 'NoOp' }"), GDBG_ERROR_INVALID_ARGUMENT, "doubled");
    assert_int_equal(gdbg_graph_node_count(gdbg_session_graph(session)), 1);
    fails(try_run(&(struct simple_run){session, "minus"}), GDBG_ERROR_NOT_FOUND, "minus");
    succeeds(extend(session, NEGATE));
    assert_true(run_float(session, "minus", "doubled", 5) == -5);
    gdbg_session_free(session);
}

static void keep_message(void *context, const gdbg_node *node, const char *text, size_t size) {
    snprintf(context, 200, "%s: %.*s", node ? gdbg_node_name(node) : "", (int)size, text);
}

static float first_random(uint64_t seed) {
    gdbg_session *session = NULL;
    succeeds(gdbg_session_open(graph_file("dice = RandomUniform(int32[0]{}, dtype=float32)"),
                               &GDBG_INIT(gdbg_session_options, .seed = seed, .device = "CPU:0"), &session));
    float value = run_float(session, "dice");
    gdbg_session_free(session);
    return value;
}

static void a_session_follows_its_options(void **state) {
    (void)state;
    assert_true(first_random(1) == first_random(1) && first_random(1) != first_random(2));

    char graph[600], heard[200] = "";
    snprintf(graph, sizeof graph,
             COUNTER "say = PrintV2('hello')  prefix = '%s'  save = SaveV2(prefix, ['total'], [''], read)",
             temporary("saved"));
    gdbg_session_options options = GDBG_INIT(gdbg_session_options, .on_message = keep_message, .context = heard);
    gdbg_session *session = NULL;
    for (options.allow_writes = 0; options.allow_writes < 2; options.allow_writes++) {
        succeeds(gdbg_session_open(graph_file(graph), &options, &session));
        run_float(session, "^init");
        run_float(session, "count", "step", 7);
        expect_status(try_run(&(struct simple_run){session, "^save"}),
                      options.allow_writes ? GDBG_ERROR_NONE : GDBG_ERROR_PERMISSION_DENIED, "", __FILE__, __LINE__);
        run_float(session, "^say");
        gdbg_session_free(session);
    }
    assert_has(heard, "say: hello");

    options.checkpoint = temporary("saved");
    options.tags = "serve";
    succeeds(gdbg_session_open(graph_file(COUNTER), &options, &session));
    assert_true(run_float(session, "total") == 7);
    assert_has(heard, "tags");
    gdbg_session_free(session);
    options.signature = "predict";
    fails(gdbg_session_open(graph_file(COUNTER), &options, &session), GDBG_ERROR_NOT_FOUND, "predict");
    fails(gdbg_session_open(CLASSIFIER, &GDBG_INIT(gdbg_session_options, .device = "TPU:0"), &session),
          GDBG_ERROR_INVALID_ARGUMENT, "TPU:0");
}

static void metadata_times_each_execution(void **state) {
    (void)state;
    gdbg_session *session = session_of("a = float32[3]{1,2,3}  b = Neg(a)  c = Exp(b)  unused = Abs(a)");
    gdbg_tensor *out = NULL;
    gdbg_metadata *metadata = NULL;
    succeeds(gdbg_session_run(session, &GDBG_INIT(gdbg_request, .fetches = NAMES("c"), 1), &out, &metadata));
    assert_int_equal(gdbg_metadata_count(metadata), 3);
    const gdbg_timing *second = gdbg_metadata_timing(metadata, 1), *last = gdbg_metadata_timing(metadata, 2);
    assert_string_equal(gdbg_node_name(last->node), "c");
    assert_has(last->device, "CPU:0");
    assert_true(last->iteration == -1 && last->output_bytes == 12 && last->start >= second->start + second->seconds);
    assert_null(gdbg_metadata_timing(metadata, 3));
    gdbg_metadata_free(metadata);
    gdbg_tensor_release(out);
    gdbg_session_free(session);
}

static void a_timeout_ends_a_loop_and_a_wait(void **state) {
    (void)state;
    gdbg_session *session = session_of(COUNTER QUEUE ENDLESS);
    fails(try_run(&(struct simple_run){session, "endless", .timeout_ms = 10}), GDBG_ERROR_DEADLINE_EXCEEDED, "10 ms");
    gdbg_status *status = try_run(&(struct simple_run){session, "take", .timeout_ms = 10});
    assert_has(gdbg_status_detail(status, GDBG_DETAIL_QUEUE), "queue");
    fails(status, GDBG_ERROR_DEADLINE_EXCEEDED, "timed out");
    run_float(session, "^put", "item", 5);
    assert_true(run_float(session, "take", .timeout_ms = 60000) == 5);
    gdbg_session_free(session);
}

static void queue_runners_start_and_stop(void **state) {
    (void)state;
    gdbg_session *session = NULL;
    const char *model = meta_graph_file(COUNTER QUEUE "fill = QueueEnqueueV2(queue, 4.0)  shut = QueueCloseV2(queue)",
                                        NAMES("queue shut fill", NULL));
    succeeds(gdbg_session_open(model, NULL, &session));
    fails(try_run(&(struct simple_run){session, "take", .timeout_ms = 5}), GDBG_ERROR_DEADLINE_EXCEEDED, "");
    succeeds(gdbg_session_start_queue_runners(session));
    for (int i = 0; i < 5; i++) assert_true(run_float(session, "take") == 4);
    succeeds(gdbg_session_stop_queue_runners(session));
    for (int left = (int)run_float(session, "size"); left > 0; left--) run_float(session, "take");
    fails(try_run(&(struct simple_run){session, "take"}), GDBG_ERROR_OUT_OF_RANGE, "closed");
    gdbg_session_free(session);
}

static gdbg_status *run_part(gdbg_session *session, gdbg_partial *partial, const char *feed, float value,
                             const char *fetch, float *result) {
    gdbg_tensor *fed = scalar(value), *out = NULL;
    gdbg_request request = GDBG_INIT(gdbg_request, .feeds = &feed, &fed, feed != NULL, &fetch, 1);
    gdbg_status *status = gdbg_session_partial_run(session, partial, &request, &out, NULL);
    gdbg_tensor_release(fed);
    if (out) *result = take_float(out);
    return status;
}

static void a_partial_run_runs_each_node_once(void **state) {
    (void)state;
    gdbg_session *session =
        session_of(COUNTER "factor = Placeholder(dtype=float32)  counted = Identity(count)  "
                           "product = Mul(counted, factor)  last = AssignAdd(total, 100.0, ^product)");
    gdbg_partial *partial = NULL;
    gdbg_request whole = GDBG_INIT(gdbg_request, .feeds = NAMES("step", "factor"), NULL, 2, NAMES("counted", "product"),
                                   2, NAMES("last"), 1);
    succeeds(gdbg_session_partial_run_setup(session, &whole, &partial));
    float result = 0;
    fails(run_part(session, partial, "step", 3, "product", &result), GDBG_ERROR_INVALID_ARGUMENT, "factor");
    fails(run_part(session, partial, "step", 3, "doubled", &result), GDBG_ERROR_INVALID_ARGUMENT, "doubled");
    succeeds(run_part(session, partial, "step", 3, "counted", &result));
    assert_true(result == 3 && run_float(session, "total") == 3);
    fails(run_part(session, partial, "step", 3, "counted", &result), GDBG_ERROR_INVALID_ARGUMENT, "already");
    succeeds(run_part(session, partial, "factor", result + 1, "product", &result));
    assert_true(result == 12 && run_float(session, "total") == 103);
    gdbg_partial_free(partial);
    gdbg_session_free(session);
}

static void the_callers_floating_point_mode_is_kept_and_not_used(void **state) {
    (void)state;
    gdbg_session *session =
        session_of("x = Placeholder(dtype=float32)  third = RealDiv(x, 3.0)  none = Log(Sub(x, x))");
    volatile float nearest = 1.0F / 3, tiny = 1e-38F;
    feclearexcept(FE_ALL_EXCEPT);
    fesetround(FE_DOWNWARD);
    feenableexcept(FE_DIVBYZERO);
    float third = run_float(session, "third", "x", 1), none = run_float(session, "none", "x", 1);
    assert_int_equal(fetestexcept(FE_ALL_EXCEPT), 0);
    assert_int_equal(fedisableexcept(FE_DIVBYZERO), FE_DIVBYZERO);
    assert_int_equal(fegetround(), FE_DOWNWARD);
    fesetround(FE_TONEAREST);
    assert_true(third == nearest && isinf(none));
    assert_true(tiny / 16 > 0);
    gdbg_session_free(session);
}

static void variables_are_read_and_set_by_name(void **state) {
    (void)state;
    gdbg_session *session = session_of(COUNTER "unset = VarHandleOp(dtype=float32, shape=())");
    gdbg_tensor *value = NULL, *five = scalar(5), *whole = NULL, *half = scalar(0.5F);
    succeeds(gdbg_session_get_variable(session, "unset", &value));
    assert_null(value);
    succeeds(gdbg_session_set_variable(session, "total", five));
    assert_true(run_float(session, "count", "step", 1) == 6);
    succeeds(gdbg_session_get_variable(session, "total", &value));
    assert_true(take_float(value) == 6);
    fails(gdbg_session_get_variable(session, "count", &value), GDBG_ERROR_INVALID_ARGUMENT, "no variable");

    fails(gdbg_tensor_cast(half, GDBG_INT32, &whole), GDBG_ERROR_INVALID_ARGUMENT, "0.5");
    succeeds(gdbg_tensor_cast(five, GDBG_INT32, &whole));
    assert_int_equal(*(const int32_t *)gdbg_tensor_data(whole), 5);
    fails(gdbg_session_set_variable(session, "total", whole), GDBG_ERROR_INVALID_ARGUMENT, "int32");
    assert_true(take_float(five) == 5);
    gdbg_tensor_release(whole);
    gdbg_tensor_release(half);
    gdbg_session_free(session);
}

static void outputs_and_unsupported_nodes_are_listed(void **state) {
    (void)state;
    gdbg_session *session = session_of("x = Placeholder(dtype=float32)  y = Neg(x)");
    gdbg_tensor *names = NULL;
    succeeds(gdbg_session_list_outputs(session, &names));
    assert_int_equal(gdbg_tensor_count(names), 1);
    assert_string_equal(gdbg_tensor_string(names, 0, NULL), "y:0");
    gdbg_tensor_release(names);

    const char more[] = "node { name: 'odd' op: 'NoSuchOp' input: 'x' }";
    succeeds(gdbg_session_extend(session, more, sizeof more - 1));
    succeeds(gdbg_session_list_unsupported(session, &names));
    assert_int_equal(gdbg_tensor_count(names), 1);
    assert_string_equal(gdbg_tensor_string(names, 0, NULL), "odd");
    gdbg_tensor_release(names);

    const gdbg_node *node = NULL;
    succeeds(gdbg_graph_find_tensor(gdbg_session_graph(session), "y:0", &node, NULL));
    assert_string_equal(gdbg_node_op(node), "Neg");
    fails(gdbg_graph_find_tensor(gdbg_session_graph(session), "z", &node, NULL), GDBG_ERROR_NOT_FOUND, "'z'");
    gdbg_session_free(session);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tensors_keep_what_they_were_given),
        cmocka_unit_test(an_onnx_model_runs_by_value_names),
        cmocka_unit_test(a_run_feeds_fetches_and_keeps_variables),
        cmocka_unit_test(a_bad_request_says_what_is_wrong),
        cmocka_unit_test(a_struct_may_come_from_a_later_header),
        cmocka_unit_test(a_graph_can_be_read_and_opened_again_from_bytes),
        cmocka_unit_test(a_failed_extension_changes_nothing),
        cmocka_unit_test(a_session_follows_its_options),
        cmocka_unit_test(metadata_times_each_execution),
        cmocka_unit_test(a_timeout_ends_a_loop_and_a_wait),
        cmocka_unit_test(queue_runners_start_and_stop),
        cmocka_unit_test(a_partial_run_runs_each_node_once),
        cmocka_unit_test(the_callers_floating_point_mode_is_kept_and_not_used),
        cmocka_unit_test(variables_are_read_and_set_by_name),
        cmocka_unit_test(outputs_and_unsupported_nodes_are_listed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
