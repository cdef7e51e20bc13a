#include "tests/kernels/case_file.h"

#include "base/file.h"
#include "runtime/import/onnx/model.h"

enum { GRAPH_VERSION = 2129 }; // that of TensorFlow 2.19, which fills in the cases

// Expectations

void case_outcome_free(struct case_outcome *outcome) {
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

gdbg_status *check_outcome(struct scanner *scanner, const struct case_outcome *outcome, double tolerance) {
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

static bool is_onnx(const struct script *script) { return script->onnx.opset; }

static struct graph_operand read_operand(struct script *script) {
    return is_onnx(script) ? onnx_read_operand(&script->onnx) : graph_read_operand(&script->reader);
}

static void read_feeds(struct scanner *scanner, struct script *script, struct case_step *step) {
    do {
        assert_ok(VEC_PUSH(&step->fed, read_operand(script).name));
        scan_expect(scanner, '=');
        gdbg_tensor *value = is_onnx(script) ? scan_onnx_tensor(scanner) : scan_tensor(scanner);
        assert_ok(model_keep_tensor(script->model, value));
        assert_ok(VEC_PUSH(&step->values, value));
    } while (scan_take(scanner, ','));
}

// `step` has only the settings in force.
static struct case_step read_step(struct scanner *scanner, struct script *script, struct case_step step) {
    bool has_keyword = scan_take_word(scanner, "run");
    do {
        assert_ok(VEC_PUSH(&step.wanted, read_operand(script)));
    } while (scan_take(scanner, ','));
    if (!has_keyword && !step.wanted.items[0].is_call) scan_fail(scanner, "expected a node, an op or `run`");
    if (scan_take_word(scanner, "with")) read_feeds(scanner, script, &step);
    step.expectation = *scanner;
    status_free(check_outcome(scanner, &(struct case_outcome){0}, 0));
    return step;
}

static void read_statements(struct scanner *scanner, struct script *script) {
    struct case_step settings = {.tolerance = USUAL_TOLERANCE};
    while (scan_peek(scanner)) {
        if (is_onnx(script) ? onnx_read_definition(&script->onnx) : graph_read_definition(&script->reader)) continue;
        if (scan_take_word(scanner, "reasoned"))
            settings.is_reasoned = true;
        else if (scan_take_word(scanner, "tolerance"))
            settings.tolerance = scan_double(scanner);
        else
            assert_ok(VEC_PUSH(&script->steps, read_step(scanner, script, settings)));
    }
    if (!script->steps.count) scan_fail(scanner, "the case runs nothing");
}

void script_read(const struct op_case *op_case, struct script *out) {
    assert_ok(model_new(&out->model));
    out->model->path = op_case->file;
    out->model->producer = GRAPH_VERSION;
    struct scanner scanner = {op_case->text, op_case->text, op_case->file, op_case->line};
    out->reader = (struct graph_reader){&scanner, out->model, &out->model->main};
    if (scan_is_at_onnx(&scanner)) onnx_reader_start(&out->onnx, &scanner);
    read_statements(&scanner, out);
    out->reader.scanner = out->onnx.scanner = NULL;
    if (!is_onnx(out)) return;
    SCOPED(text) file = {0};
    onnx_reader_write(&out->onnx, (struct bytes){0}, &file);
    check_ok(onnx_import(out->model, &(struct mapped_file){text_bytes(&file)}), op_case->file, op_case->line);
}

void script_free(struct script *script) {
    for (size_t i = 0; i < script->steps.count; i++) {
        free(script->steps.items[i].wanted.items);
        free(script->steps.items[i].fed.items);
        free(script->steps.items[i].values.items);
    }
    free(script->steps.items);
    graph_reader_free(&script->reader);
    onnx_reader_free(&script->onnx);
    model_free(script->model);
}

// Files

struct path_list case_files(struct arena *arena) {
    struct path_list own = {0}, onnx = {0};
    assert_ok(folder_list(arena, "tests/kernels", "*.cases", &own));
    assert_ok(folder_list(arena, "tests/kernels/onnx", "*.cases", &onnx));
    struct path_list paths = {.count = own.count + onnx.count};
    assert_ok(ARENA_NEW(arena, paths.items, paths.count));
    for (size_t i = 0; i < paths.count; i++) paths.items[i] = i < own.count ? own.items[i] : onnx.items[i - own.count];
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
