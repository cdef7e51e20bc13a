#include "tests/kernels/case_file.h"

#include "base/file.h"

enum { GRAPH_VERSION = 2129 }; // that of TensorFlow 2.19, which fills in the cases

// Expectations

void outcome_free(struct outcome *outcome) {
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

gdbg_status *check_outcome(struct scanner *scanner, const struct outcome *outcome, double tolerance) {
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

// Scripts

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

static void read_statements(struct graph_reader *reader, struct script *script) {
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
}

void script_read(const struct op_case *op_case, struct script *out) {
    assert_ok(model_new(&out->model));
    out->model->path = op_case->file;
    out->model->producer = GRAPH_VERSION;
    struct scanner scanner = {op_case->text, op_case->text, op_case->file, op_case->line};
    out->reader = (struct graph_reader){&scanner, out->model, &out->model->main};
    read_statements(&out->reader, out);
    out->reader.scanner = NULL;
}

void script_free(struct script *script) {
    for (size_t i = 0; i < script->steps.count; i++) {
        free(script->steps.items[i].wanted.items);
        free(script->steps.items[i].fed.items);
        free(script->steps.items[i].values.items);
    }
    free(script->steps.items);
    graph_reader_free(&script->reader);
    model_free(script->model);
}

// Files

struct path_list case_files(struct arena *arena) {
    struct path_list paths = {0};
    assert_ok(folder_list(arena, "tests/kernels", "*.cases", &paths));
    if (!paths.count) check_failed(__FILE__, __LINE__, "no cases found: run this from the project's root");
    return paths;
}

// The file's text after a newline, with the scratch folder filled in.
static char *read_text(struct arena *arena, const char *path, const char *scratch) {
    static const char variable[] = "$SCRATCH";
    AUTO(mapped_file) file = NULL;
    assert_ok(mapped_file_open(path, &file));
    SCOPED(text) text = {0};
    text_add(&text, "\n");
    for (struct bytes rest = file->bytes; rest.size;) {
        bool found = bytes_start_with(rest, bytes_of(variable));
        size_t size = found ? strlen(variable) : 1;
        if (found)
            text_add(&text, scratch);
        else
            text_append(&text, rest.data, size);
        rest = (struct bytes){rest.data + size, rest.size - size};
    }
    assert_ok(text_status(&text));
    return arena_string(arena, text_bytes(&text));
}

void case_list_read(struct case_list *cases, const char *path, const char *scratch) {
    static const char heading[] = "\ncase ";
    struct arena *arena = &cases->arena;
    const char *text = read_text(arena, path, scratch);
    assert_ok(ALLOCATED(text));
    struct scanner place = {text, text, path, 0};
    if (scan_peek(&place) && strncmp(place.at - 1, heading, strlen(heading)) != 0) scan_fail(&place, "expected `case`");
    for (const char *at = strstr(text, heading), *next = NULL; at; at = next) {
        const char *title = at + strlen(heading), *body = place.at = strchrnul(title, '\n');
        next = strstr(body, heading);
        struct op_case op_case = {
            path, arena_string(arena, (struct bytes){title, (size_t)(body - title)}),
            arena_string(arena, (struct bytes){body, next ? (size_t)(next - body) : strlen(body)}), scan_line(&place)};
        assert_true(op_case.title && op_case.text);
        assert_ok(VEC_PUSH(&cases->all, op_case));
    }
}

void case_list_free(struct case_list *cases) {
    free(cases->all.items);
    arena_free(&cases->arena);
}
