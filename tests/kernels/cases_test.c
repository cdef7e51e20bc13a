// Runs the .cases files named on the command line, or all those in this folder. README.md describes them.
#include "base/file.h"
#include "runtime/exec/session.h"
#include "runtime/graph/builder.h"
#include "tests/support/graphs.h"

#include <glob.h>

enum { GRAPH_VERSION = 2129 }; // that of TensorFlow 2.19, which fills in the cases

struct op_case {
    const char *file, *text; // the text follows the `case` line
    int line;
};

// One `run` line.
struct step {
    VEC(struct operand) wanted;
    VEC(const char *) fed;
    VEC(gdbg_tensor *) values;
    struct scanner expectation; // at the first `>` or `!`, if there is one
    double tolerance;
};

struct script {
    VEC(struct step) steps;
};

static void script_free(struct script *script) {
    for (size_t i = 0; i < script->steps.count; i++) {
        free(script->steps.items[i].wanted.items);
        free(script->steps.items[i].fed.items);
        free(script->steps.items[i].values.items);
    }
    free(script->steps.items);
}

struct outcome {
    gdbg_status *error;
    gdbg_tensor **results;
    size_t count;
};

static void outcome_free(struct outcome *outcome) {
    status_free(outcome->error);
    for (size_t i = 0; i < outcome->count; i++) tensor_release(outcome->results[i]);
    free(outcome->results);
}

// Keeps the first of two problems.
static gdbg_status *first_of(gdbg_status *first, gdbg_status *second) {
    if (first) status_free(second);
    return first ? first : second;
}

static gdbg_status *check_error(struct scanner *scanner, const gdbg_status *error) {
    SCOPED(arena) arena = {0};
    struct bytes code = scan_word(scanner);
    struct attr words = {.kind = ATTR_STRING};
    if (scan_peek(scanner) == '\'') scan_check(scanner, attr_parse(&arena, &scanner->at, &words));
    if (!error) return INVALID("it succeeded, but %.*s was expected", BYTES_ARGS(code));
    if (!bytes_is(code, status_code_name(error->code)))
        return INVALID("%.*s was expected, not %s: %s", BYTES_ARGS(code), status_code_name(error->code),
                       error->message);
    if (words.count && !strstr(error->message, words.strings[0].data))
        return INVALID("\"%s\" is not in the message: %s", words.strings[0].data, error->message);
    return NULL;
}

// Reads to the end of the expectation, whatever it finds wrong.
static gdbg_status *check_outcome(struct scanner *scanner, const struct outcome *outcome, double tolerance) {
    const gdbg_status *error = outcome->error;
    if (scan_take(scanner, '!')) return check_error(scanner, error);
    gdbg_status *problem = error ? INVALID("%s: %s", status_code_name(error->code), error->message) : NULL;
    size_t count = 0;
    for (; scan_take(scanner, '>'); count++) {
        const gdbg_tensor *got = count < outcome->count ? outcome->results[count] : NULL;
        problem = first_of(problem, status_prefix(scan_and_compare(scanner, got, tolerance), "result %zu", count));
    }
    if (problem || count == outcome->count) return problem;
    return INVALID("it gives %zu results, and %zu are written down", outcome->count, count);
}

static gdbg_status *compare_outcomes(const struct outcome *got, const struct outcome *want) {
    if (got->error || want->error) {
        bool same = got->error && want->error && strcmp(got->error->message, want->error->message) == 0;
        return same ? NULL : INVALID("%s", got->error ? got->error->message : "it succeeds");
    }
    for (size_t i = 0; i < got->count; i++) TRY(tensors_compare(got->results[i], want->results[i], 0));
    return NULL;
}

static void read_feeds(struct graph_reader *reader, struct step *step) {
    do {
        assert_ok(VEC_PUSH(&step->fed, graph_read_operand(reader).name));
        scan_expect(reader->scanner, '=');
        gdbg_tensor *value = scan_tensor(reader->scanner);
        assert_ok(model_keep_tensor(reader->model, value));
        assert_ok(VEC_PUSH(&step->values, value));
    } while (scan_take(reader->scanner, ','));
}

static struct step read_step(struct graph_reader *reader, double tolerance) {
    struct scanner *scanner = reader->scanner;
    struct step step = {.tolerance = tolerance};
    bool has_keyword = scan_take_word(scanner, "run");
    do {
        assert_ok(VEC_PUSH(&step.wanted, graph_read_operand(reader)));
    } while (scan_take(scanner, ','));
    if (!has_keyword && !step.wanted.items[0].is_call) scan_fail(scanner, "expected a node, an op or `run`");
    if (scan_take_word(scanner, "with")) read_feeds(reader, &step);
    step.expectation = *scanner;
    status_free(check_outcome(scanner, &(struct outcome){0}, 0));
    return step;
}

static void read_script(struct graph_reader *reader, struct script *script) {
    struct scanner *scanner = reader->scanner;
    double tolerance = USUAL_TOLERANCE;
    while (scan_peek(scanner)) {
        if (graph_read_definition(reader) || scan_take_word(scanner, "reasoned")) continue;
        if (scan_take_word(scanner, "tolerance"))
            tolerance = scan_double(scanner);
        else
            assert_ok(VEC_PUSH(&script->steps, read_step(reader, tolerance)));
    }
    if (!script->steps.count) scan_fail(scanner, "the case runs nothing");
    scan_check(scanner, model_link(reader->model));
}

static struct outcome run_step(struct session *session, const struct step *step) {
    const struct model *model = session_model(session);
    AUTO_VEC(struct edge) feeds = {0}, fetches = {0};
    AUTO_VEC(const struct node *) targets = {0};
    for (size_t i = 0; i < step->fed.count; i++) assert_ok(VEC_PUSH(&feeds, edge_of(model, step->fed.items[i])));
    for (size_t i = 0; i < step->wanted.count; i++) {
        struct operand wanted = step->wanted.items[i];
        bool is_target = wanted.name[0] == '^';
        struct edge edge = edge_of(model, wanted.name + is_target);
        int count = is_target ? 0 : wanted.is_call ? edge.node->output_count : 1;
        if (count == 0) assert_ok(VEC_PUSH(&targets, edge.node));
        for (int k = 0; k < count; k++) assert_ok(VEC_PUSH(&fetches, (struct edge){edge.node, edge.slot + k}));
    }
    struct run_request request = {feeds.items, fetches.items, targets.items, feeds.count, fetches.count, targets.count};
    struct outcome outcome = {0};
    assert_ok(NEW(outcome.results, fetches.count));
    outcome.error = session_run(session, &request, step->values.items, outcome.results);
    if (!outcome.error) outcome.count = fetches.count;
    return outcome;
}

static struct session *session_of(const struct model *model, int threads) {
    struct session *session = NULL;
    struct session_options options = {threads, .allow_writes = true, .device = test_device()};
    assert_ok(session_new(model, &options, &session));
    return session;
}

// Reports every step that goes wrong, and gives their number.
static int run_script(const struct model *model, const struct script *script) {
    AUTO(session) serial = session_of(model, 1);
    AUTO(session) threaded = session_of(model, 3);
    int failures = 0;
    for (size_t i = 0; i < script->steps.count; i++) {
        const struct step *step = &script->steps.items[i];
        SCOPED(outcome) one = run_step(serial, step), three = run_step(threaded, step);
        struct scanner expectation = step->expectation;
        AUTO(gdbg_status) problem = check_outcome(&expectation, &one, step->tolerance);
        if (!problem) problem = status_prefix(compare_outcomes(&three, &one), "with three threads");
        if (problem) print_error("%s:%d: %s\n", expectation.file, scan_line(&step->expectation), problem->message);
        failures += problem != NULL;
    }
    return failures;
}

static int run_case(const struct op_case *op_case) {
    struct scanner scanner = {op_case->text, op_case->text, op_case->file, op_case->line};
    AUTO(model) model = NULL;
    assert_ok(model_new(&model));
    model->path = op_case->file;
    model->producer = GRAPH_VERSION;
    SCOPED(graph_reader) reader = {&scanner, model, &model->main};
    SCOPED(script) script = {0};
    read_script(&reader, &script);
    return run_script(model, &script);
}

static void case_gives_what_is_written(void **state) {
    const struct op_case *op_case = *state;
    if (run_case(op_case)) check_failed(op_case->file, op_case->line, "the case failed");
}

// The file's text after a newline, with the scratch folder filled in.
static char *read_text(struct arena *arena, const char *path) {
    static const char scratch[] = "$SCRATCH";
    AUTO(mapped_file) file = NULL;
    assert_ok(mapped_file_open(path, &file));
    SCOPED(text) text = {0};
    text_add(&text, "\n");
    for (struct bytes rest = file->bytes; rest.size;) {
        bool found = bytes_start_with(rest, bytes_of(scratch));
        size_t size = found ? strlen(scratch) : 1;
        if (found)
            text_add(&text, scratch_path("."));
        else
            text_append(&text, rest.data, size);
        rest = (struct bytes){rest.data + size, rest.size - size};
    }
    assert_ok(text_status(&text));
    return arena_string(arena, text_bytes(&text));
}

static int run_file(const char *path) {
    static const char heading[] = "\ncase ";
    SCOPED(arena) arena = {0};
    AUTO_VEC(struct CMUnitTest) tests = {0};
    const char *text = read_text(&arena, path);
    assert_ok(ALLOCATED(text));
    struct scanner place = {text, text, path, 0};
    if (scan_peek(&place) && strncmp(place.at - 1, heading, strlen(heading)) != 0) scan_fail(&place, "expected `case`");
    for (const char *at = strstr(text, heading), *next = NULL; at; at = next) {
        const char *name = at + strlen(heading), *body = place.at = strchrnul(name, '\n');
        next = strstr(body, heading);
        struct bytes body_text = {body, next ? (size_t)(next - body) : strlen(body)};
        struct op_case op_case = {path, arena_string(&arena, body_text), scan_line(&place)};
        struct CMUnitTest test = {arena_string(&arena, (struct bytes){name, (size_t)(body - name)}),
                                  case_gives_what_is_written,
                                  .initial_state = arena_copy(&arena, &op_case, 1, sizeof op_case)};
        assert_true(op_case.text && test.name && test.initial_state);
        assert_ok(VEC_PUSH(&tests, test));
    }
    return _cmocka_run_group_tests(path, tests.items, tests.count, NULL, NULL);
}

int main(int argc, char **argv) {
    glob_t all = {0};
    // NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread has started
    if (argc == 1 && glob("tests/kernels/*.cases", 0, NULL, &all) != 0) {
        print_error("no cases found: run this from the project's root\n");
        return 1;
    }
    int failures = 0;
    for (char **path = argc == 1 ? all.gl_pathv : argv + 1; *path; path++) failures += run_file(*path);
    globfree(&all);
    return failures != 0;
}
