// Captures: opening them, replaying their runs, and holding the replay against what the framework recorded.
#include "base/file.h"
#include "base/text.h"
#include "runtime/codecs/npy.h"
#include "tests/support/program.h"
#include "tests/support/tensors.h"

#include <unistd.h>

// loss = log(w - x), and then w -= rate. w starts at 4; the rate is 1, and 2 from step 12 on. So w is 1 in step 14,
// whose x is [0.5, 1].
#define KEPT "tests/formats/fixtures/capture_1"

static char folder[32];

static const char *inside(const char *name) {
    char path[96];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    return scratch_path(path);
}

// `members` are those of the index beyond the first three, with ' for ".
static const char *begin_capture(const char *model, const char *members) {
    static int count;
    snprintf(folder, sizeof folder, "capture%d", count++);
    assert_ok(folder_create(scratch_path(folder), 0700));
    assert_int_equal(rename(scratch_model("model", model), inside("model")), 0);
    SCOPED(text) index = {0};
    text_printf(&index, "{'format': 'gdbg capture', 'version': 1, 'model': 'model', %s}", members);
    for (char *quote = index.data; (quote = strchr(quote, '\''));) *quote = '"';
    assert_ok(file_write(inside("capture.json"), text_bytes(&index)));
    return scratch_path(folder);
}

#define add_arrays(name, ...) write_arrays(name, WORDS(__VA_ARGS__))
static void write_arrays(const char *name, const char *const *pairs) {
    SCOPED(named_tensors) arrays = {0};
    for (; *pairs; pairs += 2) {
        AUTO(gdbg_tensor) tensor = tensor_of(pairs[1]);
        assert_ok(named_tensors_add(&arrays, pairs[0], tensor));
    }
    assert_ok(npz_write(inside(name), &arrays));
}

static void version_1_opens_and_why_speaks_of_its_steps(void **state) {
    (void)state;
    json_t *why = gdbg_json(1, WORDS("why", KEPT), NULL);
    assert_json(why, "0.node", "'Log'");
    assert_json(why, "0.run", "3");
    assert_json(why, "0.step", "14");
    assert_json(why, "0.index", "[1]");
    assert_json(why, "0.replica", "'worker 1'");
    assert_json(why, "0.replay.agrees", "true");
    assert_json(why, "0.replay.runs_compared", "3");
    struct outcome outcome = program_run(WORDS("why", KEPT "/capture.json"), NULL);
    assert_contains(outcome.out, "holds -inf in step 14 (run 3).");
    assert_contains(outcome.out, "That is on worker 1.");
    assert_contains(outcome.out, "agrees with the framework in steps 11 to 14 (runs 1 to 3)");
    assert_contains(outcome.err, "A callback was left out.");

    assert_json(gdbg_json(0, WORDS("run", KEPT), NULL), "0.run", "3");
    json_t *shown = gdbg_json(0, WORDS("show", KEPT), NULL);
    assert_json(shown, "0.capture.steps", "[11, 14]");
    assert_json(shown, "0.capture.kinds.0.targets", "['train']");
    assert_json(gdbg_json(0, WORDS("diff", KEPT, KEPT), NULL), "0.first", "null");
}

static void why_names_the_replica_on_whose_device_the_fault_is(void **state) {
    (void)state;
    const char *capture = begin_capture(
        "x = Placeholder(dtype=float32)",
        "'fetches': ['root'], 'replica': 'worker 0', 'runs': [{'feeds': 'x.npz'}], 'replicas': "
        "[{'name': 'replica 0', 'device': '/device:CPU:0'}, {'name': 'replica 1', 'device': '/device:CPU:1'}]");
    assert_ok(file_write(inside("model"),
                         bytes_of("node { name: 'x' op: 'Placeholder' attr { key: 'dtype' value { type: DT_FLOAT } } }"
                                  "node { name: 'root' op: 'Sqrt' input: 'x' device: '/device:CPU:1' "
                                  "attr { key: 'T' value { type: DT_FLOAT } } }")));
    add_arrays("x.npz", "x", "-1.0");
    assert_json(gdbg_json(1, WORDS("why", capture), NULL), "0.replica", "'replica 1'");
    assert_json(gdbg_json(1, WORDS("why", capture, "--feed", "x=nan"), NULL), "0.replica", "'worker 0'");
}

static void going_back_gives_each_run_its_own_feeds_and_state(void **state) {
    (void)state;
    json_t *replies = gdbg_json(
        2, WORDS("run", KEPT),
        WORDS("run -t 9", "pf x", "goto 1", "pf x", "info variables", "goto 2", "info variables", "goto 3", "run"));
    assert_json(replies, "0.run", "3");
    assert_json(replies, "1.value", "[0.5, 1]");
    assert_json(replies, "3.value", "[1]");
    assert_json(replies, "4.variables.0.value", "3");
    assert_json(replies, "4.variables.1.value", "1");
    assert_json(replies, "6.variables.0.value", "1");
    assert_json(replies, "6.variables.1.value", "2");
    assert_json(replies, "8.error.code", "'OutOfRange'");
}

static void runs_may_differ_in_what_they_feed_and_fetch(void **state) {
    (void)state;
    const char *capture = begin_capture(
        "a = Placeholder(dtype=float32)  b = Placeholder(dtype=float32)  first = Neg(a)  second = Sqrt(b)",
        "'fetches': ['first'], 'runs': [{'step': 5, 'feeds': 'a.npz'}, {'step': 5, 'feeds': 'b.npz', 'fetches': "
        "['second']}, {'step': 6, 'feeds': 'a.npz'}, {'step': 6, 'feeds': 'c.npz', 'fetches': ['second']}]");
    add_arrays("a.npz", "a", "2.0");
    add_arrays("b.npz", "b", "9.0");
    add_arrays("c.npz", "b", "-1.0");
    json_t *replies = gdbg_json(0, WORDS("run", capture), WORDS("run", "run", "goto 1", "feed b 16", "run -t 3"));
    assert_json(replies, "0.fetches.0.value", "-2");
    assert_json(replies, "1.fetches.0.value", "3");
    assert_json(replies, "2.fetches.0.value", "-2");
    assert_json(replies, "4.fetches.0.value", "4");
    json_t *why = gdbg_json(1, WORDS("why", capture), NULL);
    assert_json(why, "0.node", "'second'");
    assert_json(why, "0.step", "6");
    assert_json(why, "0.run", "4");

    // Two of the runs, with their own feeds and fetches, are the least in which `second` follows `first`.
    SCOPED(text) command = {0};
    text_printf(&command,
                "! '%s' run {} --batch --json -ex run -ex run -ex run | tr -d '\\n' | grep -q 'first:0.*second:0'",
                program_path());
    assert_json(gdbg_json(0, WORDS("reduce", capture, "-o", scratch_path("two"), "--check", command.data), NULL),
                "0.runs", "2");
}

static void state_outlasts_the_initialisers(void **state) {
    (void)state;
    const char *capture =
        begin_capture("v = VariableV2(dtype=float32, shape=())  u = VariableV2(dtype=float32, shape=()) "
                      "set_v = Assign(v, 1.0)  set_u = Assign(u, 10.0)  sum = AddV2(v, u)",
                      "'init': ['set_v', 'set_u'], 'state': 's.npz', 'fetches': ['sum'], 'runs': [{}]");
    add_arrays("s.npz", "v", "5.0");
    assert_json(gdbg_json(0, WORDS("run", capture), NULL), "0.fetches.0.value", "15");
}

#define DOUBLING "opset 17  x = Input(float32[])  y = Add(x, x)  return y"
#define ONE_RUN(more) "'runs': [{'step': 7, 'feeds': 'x.npz', " more "}]"

static void a_replay_that_departs_says_so(void **state) {
    (void)state;
    const char *capture = begin_capture(DOUBLING, ONE_RUN("'recorded': 'y.npz'"));
    add_arrays("x.npz", "x", "2.0");
    add_arrays("y.npz", "y", "4.001");
    assert_json(gdbg_json(0, WORDS("why", capture), NULL), "0.replay.agrees", "true");
    add_arrays("y.npz", "y", "5.0");
    json_t *why = gdbg_json(0, WORDS("why", capture), NULL);
    assert_json(why, "0.replay.agrees", "false");
    assert_json(why, "0.covers", NULL);
    const char *words = "in step 7 (run 1), the framework got y = 5, and the replay gets 4";
    assert_contains(program_run(WORDS("run", capture, "--batch"), NULL).err, words);
    assert_null(strstr(program_run(WORDS("run", capture, "--batch", "--feed", "x=1"), NULL).err, "departs"));
}

static void a_program_that_went_wrong_is_never_cleared(void **state) {
    (void)state;
    const char *capture = begin_capture(DOUBLING, ONE_RUN("'recorded': 'y.npz'"));
    add_arrays("x.npz", "x", "2.0");
    add_arrays("y.npz", "y", "nan");
    json_t *why = gdbg_json(1, WORDS("why", capture), NULL);
    assert_json(why, "0.unexplained.step", "7");
    assert_json(gdbg_json(1, WORDS("check", capture), NULL), "0.unexplained.step", "7");
    assert_json(why, "0.covers", NULL);

    capture = begin_capture(DOUBLING, ONE_RUN("'error': 'out of memory'"));
    add_arrays("x.npz", "x", "2.0");
    assert_json(gdbg_json(3, WORDS("why", capture), NULL), "0.unexplained.raised", "'out of memory'");
    gdbg_json(3, WORDS("check", capture), NULL);

    capture =
        begin_capture("x = Placeholder(dtype=int32)  y = GatherV2([1.0], x, 0)", ONE_RUN("'error': 'no such row'"));
    add_arrays("x.npz", "x", "3");
    why = gdbg_json(3, WORDS("why", capture), NULL);
    assert_json(why, "0.error.step", "7");
    assert_json(why, "0.replay.agrees", "true");
}

static void expect_refusal(const char *capture, const char *words) {
    assert_contains(json_string_value(json_at(gdbg_json(2, WORDS("why", capture), NULL), "0.error.message")), words);
}

static void bad_captures_are_refused_with_the_cause(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"'runs': []", "at least one run"},
        {"'runs': [{'step': 4}, {'step': 3}]", "run 2: \"step\" must be a whole number from 4"},
        {"'runs': [{'feeds': 'gone.npz'}]", "gone.npz"},
        {"'runs': [{'feeds': '../feeds.npz'}]", "does not lie within"},
        {"'runs': [{'feeds': 'link.npz'}]", "does not lie within"},
        {"'runs': [{'state': 'x.npz'}]", "is not a variable"},
        {"'fetches': ['z'], 'runs': [{}]", "'z'"},
        {"'notes': 3, 'runs': [{}]", "\"notes\" must be a list"},
        {"'runs': [{}", "capture.json:1:"},
    };
    const char *outside = scratch_feeds("x", "1.0");
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        const char *capture = begin_capture(DOUBLING, cases[i][0]);
        add_arrays("x.npz", "x", "2.0");
        assert_int_equal(symlink(outside, inside("link.npz")), 0);
        expect_refusal(capture, cases[i][1]);
    }
    assert_ok(file_write(inside("capture.json"), bytes_of("{\"format\": \"gdbg capture\", \"version\": 2}")));
    expect_refusal(scratch_path(folder), "use a newer gdbg");
    expect_refusal(scratch_path("."), "captures; name one");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(version_1_opens_and_why_speaks_of_its_steps),
        cmocka_unit_test(why_names_the_replica_on_whose_device_the_fault_is),
        cmocka_unit_test(going_back_gives_each_run_its_own_feeds_and_state),
        cmocka_unit_test(runs_may_differ_in_what_they_feed_and_fetch),
        cmocka_unit_test(state_outlasts_the_initialisers),
        cmocka_unit_test(a_replay_that_departs_says_so),
        cmocka_unit_test(a_program_that_went_wrong_is_never_cleared),
        cmocka_unit_test(bad_captures_are_refused_with_the_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
