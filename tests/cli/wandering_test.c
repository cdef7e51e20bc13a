// A seeded property: wherever any mix of steps, reverse steps and `goto` leads, the debugger shows the very bits that
// it showed there when it only went forwards, and `exit` undoes everything.
#include "tests/cli/stepped_models.h"

#include "base/text.h"
#include "runtime/codecs/npy.h"
#include "tests/support/pipelines.h"
#include "tests/support/tensors.h"

enum { RUNS = 4, SEEDS = 4, MOVES = 40, MOST_WORDS = 32, MOST_STEPS = 150 };

enum { REPLIES_PER_STOP = 5 }; // the move's own, and four that show the state

struct wandered_model {
    const char *const *words;
    const char *const *injections;
};

// Every stop of a session that only steps forwards: one before each execution, and one at the end of each run.
struct route {
    json_t *replies;
    size_t ends[RUNS + 1]; // by run; the first stop of run r is ends[r - 1] + 1
};

static uint64_t draw(uint64_t *seed, uint64_t limit) {
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (*seed >> 33) % limit;
}

// Looks round after each line of the script.
static json_t *interact(const struct wandered_model *subject, const char *const *flags, const struct text *script) {
    SCOPED(text) input = {0};
    for (const char *line = text_string(script), *end = NULL; (end = strchr(line, '\n')); line = end + 1)
        text_printf(&input, "%.*s\ninfo args\ninfo variables\ninfo queues\ninfo iterators\n", (int)(end - line), line);
    const char *words[MOST_WORDS] = {0};
    size_t count = 0;
    for (const char *const *word = subject->words; *word; word++) words[count++] = *word;
    for (const char *const *word = flags; *word; word++) words[count++] = *word;
    words[count] = "--json";
    return program_run(words, text_string(&input)).replies;
}

// Whether a variable has changed depends on where the stepper opened, and not only on where it is.
static json_t *reply_at(const json_t *replies, size_t index) {
    json_t *reply = json_array_get(replies, index), *variables = json_object_get(reply, "variables");
    for (size_t i = 0; i < json_array_size(variables); i++) json_object_del(json_array_get(variables, i), "changed");
    return reply;
}

// Stop 0 stands for the moment before the first run.
static struct route survey(const struct wandered_model *subject) {
    struct route route = {0};
    SCOPED(text) script = {0};
    text_add(&script, "version\n");
    for (size_t run = 1; run <= RUNS; run++) {
        text_add(&script, "invoke_stepper\n");
        size_t known = script.size, stop = route.ends[run - 1] + 1;
        for (size_t i = 0; i < MOST_STEPS; i++) text_add(&script, "step\n");
        route.replies = interact(subject, (const char *const[]){NULL}, &script);
        text_truncate(&script, known);
        for (; !json_at(reply_at(route.replies, stop * REPLIES_PER_STOP), "fetches"); stop++) {
            assert_true(stop <= route.ends[run - 1] + MOST_STEPS);
            text_add(&script, "step\n");
        }
        route.ends[run] = stop;
    }
    return route;
}

static size_t run_of(const struct route *route, size_t stop) {
    size_t run = 0;
    while (stop > route->ends[run]) run++;
    return run;
}

static size_t step_back(const struct route *route, size_t stop) {
    if (stop == 1) return stop;
    return stop - 1 == route->ends[run_of(route, stop) - 1] ? stop - 2 : stop - 1;
}

// Writes a command, and returns the stop that it must come to.
static size_t add_move(const struct route *route, size_t stop, uint64_t *seed, struct text *script) {
    size_t run = run_of(route, stop), times = 1 + draw(seed, draw(seed, 2) ? 3 : route->ends[1]);
    bool at_end = stop == route->ends[run];
    uint64_t kind = draw(seed, 10);
    if (kind < 3 && stop < route->ends[RUNS]) {
        text_printf(script, "step -t %zu\n", times);
        return MIN(stop + at_end + times, route->ends[run + at_end]);
    }
    if (kind < 4 && stop < route->ends[RUNS]) {
        text_add(script, "cont\n");
        return route->ends[run + at_end];
    }
    if (kind < 7) {
        text_printf(script, "reverse-step -t %zu\n", times);
        while (times--) stop = step_back(route, stop);
        return stop;
    }
    if (kind < 8) {
        text_add(script, "reverse-continue\n");
        return route->ends[run - 1] + 1;
    }
    run = 1 + draw(seed, RUNS);
    text_printf(script, "goto %zu\n", run);
    return route->ends[run];
}

// Compares the replies from `first` to the last of a stop.
static void expect_stop(const struct route *route, size_t stop, const json_t *replies, size_t move, size_t first,
                        const struct text *script) {
    for (size_t i = first; i < REPLIES_PER_STOP; i++) {
        const json_t *got = reply_at(replies, move * REPLIES_PER_STOP + i);
        const json_t *wanted = reply_at(route->replies, stop * REPLIES_PER_STOP + i);
        if (json_equal(got, wanted)) continue;
        check_failed(__FILE__, __LINE__, "move %zu gave\n%.600s\nand not\n%.600s\nin\n%s", move, json_dumps(got, 0),
                     json_dumps(wanted, 0), script->data);
    }
}

static void wander(const struct wandered_model *subject, const struct route *route, uint64_t seed) {
    enum { INJECTIONS = 3, EXIT = MOVES + 2 * INJECTIONS, LAST = EXIT + 1 };
    const char *limit = seed % 2 ? "1" : "1G";
    size_t stops[LAST + 1] = {0}, opened_after = 1 + draw(&seed, RUNS - 1), injection_count = 0;
    while (subject->injections[injection_count]) injection_count++;
    SCOPED(text) script = {0};
    text_printf(&script, "run -n -t %zu\ninvoke_stepper\n", opened_after);
    stops[0] = route->ends[opened_after];
    stops[1] = stops[0] + 1;
    for (size_t move = 2; move < EXIT; move++) {
        if (move >= MOVES && move % 2 == 0) {
            text_printf(&script, "inject %s\n", subject->injections[draw(&seed, injection_count)]);
            stops[move] = stops[move - 1];
        } else {
            stops[move] = add_move(route, stops[move - 1], &seed, &script);
        }
    }
    text_printf(&script, "exit\nrun -t %zu\n", RUNS - opened_after);

    json_t *replies = interact(subject, WORDS("--history-limit", limit), &script);
    for (size_t move = 0; move < MOVES; move++) expect_stop(route, stops[move], replies, move, 0, &script);
    for (size_t move = MOVES; move < EXIT; move++)
        assert_null(json_at(reply_at(replies, move * REPLIES_PER_STOP), "error"));
    expect_stop(route, stops[0], replies, EXIT, 2, &script);
    expect_stop(route, route->ends[RUNS], replies, LAST, 0, &script);
}

static void check_subject(const struct wandered_model *subject) {
    struct route route = survey(subject);
    json_t *plain = interact(subject, WORDS("--batch", "--runs", "4"), &(struct text){0});
    assert_non_null(json_at(plain, "0.fetches.0.value"));
    assert_true(json_equal(json_at(plain, "0"), reply_at(route.replies, route.ends[RUNS] * REPLIES_PER_STOP)));
    for (uint64_t seed = 0; seed < SEEDS; seed++) wander(subject, &route, seed);
}

static void through_training_on_minibatches(void **state) {
    (void)state;
    SCOPED(named_tensors) data = {0};
    AUTO(gdbg_tensor) x = tensor_of("float32[10,4]{random}");
    AUTO(gdbg_tensor) labels = tensor_of("float32[10,3]{random(1,0,1)}");
    assert_ok(named_tensors_add(&data, "x", x));
    assert_ok(named_tensors_add(&data, "labels", labels));
    assert_ok(npz_write(scratch_path("data.npz"), &data));
    check_subject(&(struct wandered_model){WORDS(EXAMPLE, "--feeds", scratch_path("data.npz"), "--minibatch", "3"),
                                           WORDS("learning_rate 0.01", "hidden/biases ones_like(`hidden/biases`)")});
}

#define NOISE "noise = RandomUniform(int32[0]{}, dtype=float32)  shake = AssignAddVariableOp(v, noise) "

static void through_a_v1_loop_and_random_numbers(void **state) {
    (void)state;
    const char *model = scratch_model("loop.pb", LOOP_GRAPH NOISE);
    check_subject(&(struct wandered_model){WORDS("run", model, "--init", "init", "--fetch", "out", "--target", "shake"),
                                           WORDS("v 100", "doubled 3", "noise 1")});
}

static void through_functions_and_random_numbers(void **state) {
    (void)state;
    const char *model = scratch_model("calls.pb", CALLS_GRAPH NOISE);
    check_subject(&(struct wandered_model){WORDS("run", model, "--init", "init", "--fetch", "out", "--target", "shake"),
                                           WORDS("v 100", "grown 3", "squared 1")});
}

static void through_queue_runners_watched_or_not(void **state) {
    (void)state;
    const char *model = scratch_meta_graph(
        "shuffled.meta",
        PIPELINE_GRAPH(1000) "mixed = RandomShuffleQueueV2(" QUEUE_OF_INTS
                             ", shapes=[()], capacity=5, min_after_dequeue=2) "
                             "mix = QueueEnqueueManyV2(mixed, batch)  close_mixed = QueueCloseV2(mixed) "
                             "out = QueueDequeueManyV2(mixed, 3, " QUEUE_OF_INTS ")",
        WORDS("numbers close_numbers produce", "ready close_ready move move", "mixed close_mixed mix"));
    static const char *const filters[] = {"MainThread$", "Main|.*move", ""};
    for (size_t i = 0; i < ARRAY_SIZE(filters); i++) {
        check_subject(&(struct wandered_model){
            WORDS("run", model, "--init", "init", "--fetch", "out", "--thread-filter", filters[i]),
            WORDS("counter 500", "out [7,7,7]")});
    }
}

// A filter and a map with noise come before a shuffle, and a scan after it. The runs cross an epoch.
#define DATA_GRAPH                                                                                     \
    PARSE_FUNCTION RECORDS RESOURCE_V                                                                  \
        "function keep(x: float32) return NotEqual(Sum(x, 0), 2.0) "                                   \
        "function shake(x: float32) noisy = AddV2(x, RandomUniform([2], dtype=float32)) return noisy " \
        "function add(sum: float32, x: float32) grown = AddV2(sum, x) return grown, Neg(grown) "       \
        "parsed = CacheDataset(" MAP(                                                                  \
            "records", "parse",                                                                        \
            ROWS) ", '', " ROWS ") "                                                                   \
                  "kept = FilterDataset(parsed, predicate='keep', Targuments=[], " ROWS ") "           \
                  "mixed = " SHUFFLE(                                                                  \
                      MAP("kept", "shake", ROWS), 3,                                                   \
                      ROWS) " "                                                                        \
                            "sums = ScanDataset(" REPEAT(                                              \
                                "mixed",                                                               \
                                ROWS) ", 0.0, f='add', Tstate=[float32], Targuments=[], " ROWS         \
                                      ") " ITERATE(BATCH(                                              \
                                          "sums", 2)) "out = Sum(next, [0,1])  train = AssignAddVariableOp(v, out) "

static void through_a_pipeline(void **state) {
    (void)state;
    scratch_records(6, (struct planted_record){0});
    check_subject(&(struct wandered_model){WORDS("run", scratch_model_of_files(DATA_GRAPH), "--init", "init", "--init",
                                                 "start", "--fetch", "out", "--target", "train"),
                                           WORDS("v 100", "grown [3,4]", "out 1")});
}

static void through_a_loop_over_a_dataset(void **state) {
    (void)state;
    const char *model = scratch_model(
        "for.pb",
        "function body(sum: int64, i: int64, handle: resource) total = AddV2(AddV2(sum, sum), i) "
        "    count = AssignAddVariableOp(handle, Cast(total, DstT=float32))  return total, ^count " RESOURCE_V
        "mixed = ShuffleDataset(" RANGE(
            5) ", int64{3}, int64{0}, int64{0}, " NUMBERS ") "
               "out = ReduceDataset(mixed, int64{0}, v, f='body', Tstate=[int64], Targuments=[resource], " NUMBERS ")");
    check_subject(
        &(struct wandered_model){WORDS("run", model, "--init", "init", "--fetch", "out"), WORDS("v 100", "total 3")});
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(through_training_on_minibatches),      cmocka_unit_test(through_a_v1_loop_and_random_numbers),
        cmocka_unit_test(through_functions_and_random_numbers), cmocka_unit_test(through_a_pipeline),
        cmocka_unit_test(through_a_loop_over_a_dataset),        cmocka_unit_test(through_queue_runners_watched_or_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
