// The debug wrapper's options and callbacks, with no front end.
#include "tests/library/fixture.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define NO_UI .ui_type = GDBG_UI_NONE

// What the callbacks were told last.
struct witness {
    gdbg_action answer;
    const char *filter, *watched_ops;
    int starts, ends;
    uint64_t number;
    gdbg_action action;
    gdbg_error code;
    float result;
    size_t timings;
    char thread[32], fetch[32], folder[300], found[200];
};

static gdbg_action note_start(void *context, gdbg_call *call) {
    struct witness *witness = context;
    witness->starts++;
    witness->number = gdbg_call_number(call);
    snprintf(witness->thread, sizeof witness->thread, "%s", gdbg_call_thread(call));
    const gdbg_request *request = gdbg_call_request(call);
    snprintf(witness->fetch, sizeof witness->fetch, "%s", request->fetch_count ? request->fetches[0] : "");
    gdbg_status_free(gdbg_call_watch(call, NULL, witness->watched_ops, NULL));
    return witness->answer;
}

static void note_end(void *context, const gdbg_call *call) {
    struct witness *witness = context;
    witness->ends++;
    witness->action = gdbg_call_action(call);
    witness->code = gdbg_status_code(gdbg_call_status(call));
    const gdbg_tensor *result = gdbg_call_result(call, 0);
    witness->result = result ? take_float(gdbg_tensor_retain(result)) : -1;
    witness->timings = gdbg_call_metadata(call) ? gdbg_metadata_count(gdbg_call_metadata(call)) : 0;
    const char *folder = gdbg_call_dump_folder(call);
    snprintf(witness->folder, sizeof witness->folder, "%s", folder ? folder : "");
    if (!witness->filter) return;
    gdbg_tensor *names = NULL;
    gdbg_status *status = gdbg_call_find_tensors(call, witness->filter, &names);
    int size = snprintf(witness->found, sizeof witness->found, "%s", gdbg_status_message(status));
    for (size_t i = 0; names && i < gdbg_tensor_count(names); i++)
        size += snprintf(witness->found + size, 30, "%s ", gdbg_tensor_string(names, i, NULL));
    gdbg_tensor_release(names);
    gdbg_status_free(status);
}

static gdbg_debug_options witnessed(struct witness *witness) {
    witness->answer = GDBG_ACTION_DEBUG;
    return GDBG_INIT(gdbg_debug_options, NO_UI, .on_run_start = note_start, note_end, witness);
}

static void the_dump_root_is_cleaned_up_unless_kept(void **state) {
    (void)state;
    const char *root = temporary("root");
    for (uint32_t keep = 0; keep < 2; keep++) {
        gdbg_session *session = wrapper_of(COUNTER, (gdbg_debug_options){.dump_root = root, NO_UI, .keep_dumps = keep});
        for (int i = 1; i <= 3; i++) assert_true(run_float(session, "count", "step", 1) == (float)i);
        run_float(gdbg_session_inner(session), "total");
        assert_int_equal(entries_in(root), 3);
        succeeds(gdbg_session_close(session));
        assert_int_equal(entries_in(root), keep ? 3 : 0);
        assert_int_equal(access(root, F_OK), keep ? 0 : -1);
        fails(try_run(&(struct simple_run){session, "total"}), GDBG_ERROR_FAILED_PRECONDITION, "closed");
        gdbg_session_free(session);
    }
}

static gdbg_status *try_wrapping(gdbg_session *session, gdbg_debug_options options) {
    options.struct_size = sizeof options;
    return gdbg_session_wrap(session, &options, &(gdbg_session *){NULL});
}

static gdbg_status *refuse(void *context, gdbg_session *inner) {
    *(float *)context = run_float(inner, "count", "step", 2);
    return gdbg_status_new(GDBG_ERROR_ABORTED, "not today");
}

static gdbg_status *accept_session(void *context, gdbg_session *inner) {
    *(gdbg_session **)context = inner;
    return NULL;
}

static void a_refused_wrapping_leaves_the_session_as_it_was(void **state) {
    (void)state;
    gdbg_session *session = session_of(COUNTER), *told = NULL, *wrapper = NULL;
    fails(try_wrapping(session, (gdbg_debug_options){.dump_root = CLASSIFIER}), GDBG_ERROR_ALREADY_EXISTS,
          "not a folder");
    fails(try_wrapping(session, (gdbg_debug_options){.dump_root = "examples"}), GDBG_ERROR_ALREADY_EXISTS, "not empty");
    fails(try_wrapping(session, (gdbg_debug_options){.thread_name_filter = "("}), GDBG_ERROR_INVALID_ARGUMENT,
          "thread_name_filter");
    fails(try_wrapping(session, (gdbg_debug_options){.ui_type = (gdbg_ui)9}), GDBG_ERROR_INVALID_ARGUMENT, "ui_type");
    fails(try_wrapping(session, (gdbg_debug_options){.log_usage = "no/such/log"}), GDBG_ERROR_NOT_FOUND, "no/such/log");
    float total = 0;
    fails(try_wrapping(session, (gdbg_debug_options){.on_session_init = refuse, .context = &total}), GDBG_ERROR_ABORTED,
          "not today");
    assert_true(total == 2);

    succeeds(gdbg_session_wrap(
        session, &GDBG_INIT(gdbg_debug_options, NO_UI, .on_session_init = accept_session, .context = &told), &wrapper));
    assert_true(told == session && gdbg_session_inner(wrapper) == session && gdbg_session_inner(session) == session);
    fails(try_wrapping(wrapper, (gdbg_debug_options){0}), GDBG_ERROR_FAILED_PRECONDITION, "already");
    assert_true(run_float(wrapper, "total") == 2);
    gdbg_session_free(wrapper);
}

static void on_run_start_chooses_what_is_done(void **state) {
    (void)state;
    struct witness witness = {0};
    gdbg_session *session = wrapper_of(COUNTER, witnessed(&witness));
    assert_true(run_float(session, "count", "step", 1) == 1);
    assert_true(witness.number == 1 && witness.action == GDBG_ACTION_DEBUG && witness.result == 1 && !witness.timings);
    assert_string_equal(witness.thread, "MainThread");
    assert_string_equal(witness.fetch, "count");
    assert_true(entries_in(witness.folder) > 0);
    char first[sizeof witness.folder];
    memcpy(first, witness.folder, sizeof first);

    witness.answer = GDBG_ACTION_PLAIN;
    assert_true(run_float(session, "count", "step", 1) == 2);
    assert_true(witness.number == 2 && witness.action == GDBG_ACTION_PLAIN && witness.result == 2 && !*witness.folder);
    witness.answer = GDBG_ACTION_PROFILE;
    assert_true(run_float(session, "count", "step", 1) == 3);
    assert_true(witness.action == GDBG_ACTION_PROFILE && witness.timings >= 2 && !*witness.folder);

    struct simple_run refused = {session, "count", "step", 1};
    witness.answer = GDBG_ACTION_STEP;
    fails(try_run(&refused), GDBG_ERROR_FAILED_PRECONDITION, "front end");
    witness.answer = (gdbg_action)0;
    fails(try_run(&refused), GDBG_ERROR_INVALID_ARGUMENT, "answered 0");
    witness.answer = (gdbg_action)5;
    fails(try_run(&refused), GDBG_ERROR_INVALID_ARGUMENT, "answered 5");
    succeeds(gdbg_session_run(session, &GDBG_INIT(gdbg_request, .fetch_count = 0), NULL, NULL));
    assert_true(witness.starts == 6 && witness.ends == 3 && run_float(gdbg_session_inner(session), "total") == 3);
    gdbg_session_free(session);
    assert_int_equal(entries_in(first), 0);
}

static bool is_above(void *context, const gdbg_node *node, size_t slot, const gdbg_tensor *value) {
    return slot == 0 && strcmp(gdbg_node_op(node), "Const") != 0 && gdbg_tensor_dtype(value) == GDBG_FLOAT32 &&
           *(const float *)gdbg_tensor_data(value) > *(const float *)context;
}

static void filters_find_dumped_tensors(void **state) {
    (void)state;
    struct witness witness = {.filter = "big"};
    gdbg_session *session = wrapper_of(COUNTER "log = Log(Neg(doubled))", witnessed(&witness));
    run_float(session, "log", "step", 3);
    assert_has(witness.found, "no filter");
    float bar = 5;
    succeeds(gdbg_session_add_tensor_filter(session, "big", is_above, &bar));
    run_float(session, "log", "step", 3);
    assert_string_equal(witness.found, "doubled:0 ");
    succeeds(gdbg_session_add_tensor_filter_expression(session, "big", "op == \"Log\" or max > 5"));
    run_float(session, "log", "step", 3);
    assert_string_equal(witness.found, "doubled:0 log:0 ");
    witness.watched_ops = "Log";
    run_float(session, "log", "step", 3);
    assert_string_equal(witness.found, "log:0 ");

    for (gdbg_session *each = session; each; each = each == session ? gdbg_session_inner(session) : NULL) {
        fails(gdbg_session_add_tensor_filter_expression(each, "bad", "max >"), GDBG_ERROR_INVALID_ARGUMENT, "");
        fails(gdbg_session_add_tensor_filter(each, "", is_above, NULL), GDBG_ERROR_INVALID_ARGUMENT, "name");
    }
    gdbg_session_free(session);
}

static void a_failure_is_the_runs_status_and_leaves_a_dump(void **state) {
    (void)state;
    struct witness witness = {.filter = "has_inf_or_nan"};
    gdbg_session *session = wrapper_of(
        COUNTER QUEUE ENDLESS "log = Log(step)  checked = CheckNumerics(log, message='bad log')", witnessed(&witness));
    gdbg_status *status = try_run(&(struct simple_run){session, "checked", "step", 0});
    assert_string_equal(gdbg_status_detail(status, GDBG_DETAIL_NODE), "checked");
    fails(status, GDBG_ERROR_INVALID_ARGUMENT, "bad log");
    assert_true(witness.code == GDBG_ERROR_INVALID_ARGUMENT && witness.result == -1);
    assert_string_equal(witness.found, "log:0 ");
    witness.watched_ops = "Log";
    fails(try_run(&(struct simple_run){session, "endless", .timeout_ms = 10}), GDBG_ERROR_DEADLINE_EXCEEDED, "10 ms");
    fails(try_run(&(struct simple_run){session, "take", .timeout_ms = 10}), GDBG_ERROR_DEADLINE_EXCEEDED, "queue");
    assert_true(run_float(session, "checked", "step", 1) == 0);
    gdbg_session_free(session);
}

static void the_thread_filter_matches_the_callers_name(void **state) {
    (void)state;
    struct witness witness = {0};
    gdbg_debug_options options = witnessed(&witness);
    options.thread_name_filter = "train";
    gdbg_session *session = wrapper_of(COUNTER, options);
    run_float(session, "total");
    static const char *const names[] = {"trainer-1", "retrainer"};
    for (size_t i = 0; i < 2; i++) {
        struct simple_run run = {session, "total", .thread_name = names[i]};
        start_run(&run);
        succeeds(join_run(&run));
    }
    assert_true(witness.starts == 1 && witness.ends == 1);
    assert_string_equal(witness.thread, "trainer-1");
    gdbg_session_free(session);
}

static void the_dump_limit_drops_older_runs(void **state) {
    (void)state;
    const char *root = temporary("small");
    gdbg_session *session = wrapper_of(COUNTER, (gdbg_debug_options){.dump_root = root, .dump_limit = 100000, NO_UI});
    for (int i = 0; i < 20; i++) run_float(session, "count", "step", 1);
    assert_in_range(entries_in(root), 1, 5);
    gdbg_session_free(session);
}

static void parts_of_a_run_and_added_nodes_are_debugged(void **state) {
    (void)state;
    struct witness witness = {.filter = "all_zero"};
    gdbg_session *session = wrapper_of(COUNTER, witnessed(&witness));
    run_float(session, "total");
    static const char more[] =
        "node { name: 'none' op: 'ZerosLike' input: 'doubled' attr { key: 'T' value { type: DT_FLOAT } } }";
    succeeds(gdbg_session_extend(session, more, strlen(more)));
    gdbg_partial *partial = NULL;
    gdbg_tensor *step = scalar(2), *out = NULL;
    gdbg_request request = GDBG_INIT(gdbg_request, .feeds = NAMES("step"), &step, 1, NAMES("doubled", "none"), 2);
    succeeds(gdbg_session_partial_run_setup(session, &request, &partial));
    request.fetch_count = 1;
    succeeds(gdbg_session_partial_run(session, partial, &request, &out, NULL));
    assert_true(take_float(out) == 4 && witness.result == 4);
    assert_string_equal(witness.found, "");
    gdbg_metadata *metadata = NULL;
    succeeds(gdbg_session_partial_run(session, partial, &GDBG_INIT(gdbg_request, .fetches = NAMES("none"), 1), &out,
                                      &metadata));
    assert_true(take_float(out) == 0 && witness.ends == 3);
    assert_string_equal(witness.found, "none:0 ");
    assert_string_equal(gdbg_node_name(gdbg_metadata_timing(metadata, gdbg_metadata_count(metadata) - 1)->node),
                        "none");
    gdbg_metadata_free(metadata);
    gdbg_partial_free(partial);
    gdbg_tensor_release(step);
    gdbg_session_free(session);
}

static bool signals_are_untouched(void *context, const gdbg_node *node, size_t slot, const gdbg_tensor *value) {
    (void)node, (void)slot, (void)value;
    struct sigaction now;
    sigaction(SIGTERM, NULL, &now);
    return now.sa_handler == ((const struct sigaction *)context)->sa_handler;
}

static void with_no_front_end_nothing_is_printed_or_handled(void **state) {
    (void)state;
    struct sigaction before;
    sigaction(SIGTERM, NULL, &before);
    begin_typing("run\n");
    struct witness witness = {.filter = "untouched"};
    gdbg_debug_options options = witnessed(&witness);
    options.keep_dumps = true;
    options.dump_root = temporary("quiet");
    gdbg_session *session = wrapper_of("say = PrintV2('hello')  x = Const(^say, value=1.0)", options);
    succeeds(gdbg_session_add_tensor_filter(session, "untouched", signals_are_untouched, &before));
    run_float(session, "x");
    gdbg_session_free(session);
    char unread[8];
    ssize_t size = read(STDIN_FILENO, unread, sizeof unread);
    assert_string_equal(end_typing(), "");
    assert_int_equal(size, 4);
    assert_has(witness.found, "x:0");
}

// Commands

static const char *answer_to(gdbg_session *session, const char *command, bool as_json) {
    static char kept[4000];
    gdbg_page *page = NULL;
    succeeds(gdbg_session_execute(session, command, &page));
    snprintf(kept, sizeof kept, "%s%s", gdbg_page_failed(page) ? "FAILED " : "",
             as_json ? gdbg_page_json(page) : gdbg_page_text(page));
    gdbg_page_free(page);
    return kept;
}

static void a_command_gives_its_page_and_its_json(void **state) {
    (void)state;
    const char *root = temporary("calls");
    gdbg_session *session =
        wrapper_of(COUNTER "root = Sqrt(count)", (gdbg_debug_options){.dump_root = root, .ui_type = GDBG_UI_CALLS});
    assert_has(answer_to(session, "lt", false), "FAILED error: nothing has run yet");
    run_float(session, "root", "step", 4);
    run_float(session, "root", "step", -13);
    assert_int_equal(entries_in(root), 0);
    assert_has(answer_to(session, "why", true), "\"node\": \"root\"");
    assert_has(answer_to(session, "why", false), "-9");
    assert_has(answer_to(session, "goto 1\npt root", true), "\"value\": 2");
    assert_has(answer_to(session, "pt rot\nversion", true), "FAILED {\"error\": {\"code\": \"NotFound\"");
    assert_string_equal(answer_to(session, "", true), "{}");

    gdbg_page *page = NULL;
    fails(gdbg_session_execute(session, "run", &page), GDBG_ERROR_FAILED_PRECONDITION, "has not asked for");
    fails(gdbg_session_execute(gdbg_session_inner(session), "lt", &page), GDBG_ERROR_FAILED_PRECONDITION, "wrapper");
    assert_true(run_float(session, "count", "step", 10) == 1);
    assert_true(gdbg_session_is_debugging(session));
    succeeds(gdbg_session_close(session));
    assert_false(gdbg_session_is_debugging(session));
    fails(gdbg_session_execute(session, "lt", &page), GDBG_ERROR_FAILED_PRECONDITION, "closed");
    gdbg_session_free(session);
}

static void a_command_loses_nothing_that_the_program_has_changed(void **state) {
    (void)state;
    gdbg_session *session = wrapper_of(COUNTER, (gdbg_debug_options){.ui_type = GDBG_UI_CALLS});
    run_float(session, "count", "step", 1);
    run_float(session, "count", "step", 2);
    run_float(gdbg_session_inner(session), "count", "step", 100);
    assert_has(answer_to(session, "goto 1\npt count", true), "\"value\": 1");
    assert_has(answer_to(session, "version", true), "version");
    assert_true(run_float(session, "count", "step", 4) == 107);
    assert_has(answer_to(session, "goto 1\ngoto 3\npt count", true), "\"value\": 107");
    gdbg_session_free(session);
}

static void why_explains_a_failed_run(void **state) {
    (void)state;
    gdbg_session *session = wrapper_of(COUNTER "root = Sqrt(count)  checked = CheckNumerics(root, message='oops')",
                                       (gdbg_debug_options){.ui_type = GDBG_UI_CALLS});
    fails(try_run(&(struct simple_run){session, "checked", "step", -1}), GDBG_ERROR_INVALID_ARGUMENT, "oops");
    assert_has(answer_to(session, "why", true), "oops");
    assert_has(answer_to(session, "why", true), "\"root\"");
    assert_true(run_float(session, "checked", "step", 10) == 3);
    gdbg_session_free(session);
}

static void a_request_can_name_its_thread(void **state) {
    (void)state;
    struct witness witness = {0};
    gdbg_debug_options options = witnessed(&witness);
    options.thread_name_filter = "Thread-1 \\(train_model\\)";
    gdbg_session *session = wrapper_of(COUNTER, options);
    gdbg_request request = GDBG_INIT(gdbg_request, .targets = NAMES("read"), .target_count = 1);
    succeeds(gdbg_session_run(session, &request, NULL, NULL));
    assert_int_equal(witness.starts, 0);
    request.thread_name = "Thread-1 (train_model)";
    succeeds(gdbg_session_run(session, &request, NULL, NULL));
    assert_string_equal(witness.thread, request.thread_name);
    gdbg_session_free(session);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_dump_root_is_cleaned_up_unless_kept),
        cmocka_unit_test(a_refused_wrapping_leaves_the_session_as_it_was),
        cmocka_unit_test(on_run_start_chooses_what_is_done),
        cmocka_unit_test(filters_find_dumped_tensors),
        cmocka_unit_test(a_failure_is_the_runs_status_and_leaves_a_dump),
        cmocka_unit_test(the_thread_filter_matches_the_callers_name),
        cmocka_unit_test(the_dump_limit_drops_older_runs),
        cmocka_unit_test(parts_of_a_run_and_added_nodes_are_debugged),
        cmocka_unit_test(with_no_front_end_nothing_is_printed_or_handled),
        cmocka_unit_test(a_command_gives_its_page_and_its_json),
        cmocka_unit_test(a_command_loses_nothing_that_the_program_has_changed),
        cmocka_unit_test(why_explains_a_failed_run),
        cmocka_unit_test(a_request_can_name_its_thread),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
