// Only the importers and the readers of TensorFlow's dumps know ops by name. All else asks their traits.
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "runtime/ops/op.h"
#include "tests/support/check.h"

static const char *const exempt[] = {"runtime/ops/", "runtime/import/", "dumps/read/tfdbg/", "dumps/read/v2/"};
// These write names, in the rows of kernels and in the nodes that they make, but compare none.
static const char *const writers[] = {"runtime/kernels/", "runtime/graph/builder.c", "runtime/rewrite/"};

static bool is_under(const char *path, const char *const *starts, size_t count) {
    while (count && !bytes_start_with(bytes_of(path), bytes_of(starts[count - 1]))) count--;
    return count != 0;
}

static bool holds(struct bytes line, const char *part) { return memmem(line.data, line.size, part, strlen(part)); }

// Takes what comes before the next `stop`, and drops that too.
static struct bytes take_until(struct bytes *rest, char stop) {
    const char *end = memchr(rest->data, stop, rest->size);
    struct bytes taken = {rest->data, end ? (size_t)(end - rest->data) : rest->size};
    size_t used = taken.size + (end != NULL);
    *rest = (struct bytes){rest->data + used, rest->size - used};
    return taken;
}

static bool is_op_name(struct bytes word) {
    for (enum dialect dialect = 0; dialect < DIALECT_COUNT; dialect++) {
        for (size_t i = 0; op_name_at(dialect, i); i++) {
            if (bytes_is(word, op_name_at(dialect, i))) return true;
        }
    }
    return false;
}

static bool is_list_of_ops(struct bytes literal) {
    bool all = literal.size != 0;
    while (all && literal.size) all = is_op_name(take_until(&literal, ' '));
    return all;
}

static bool quotes_ops(struct bytes line) {
    for (take_until(&line, '"'); line.size; take_until(&line, '"')) {
        if (is_list_of_ops(take_until(&line, '"'))) return true;
    }
    return false;
}

static bool compares_text(struct bytes line) {
    static const char *const calls[] = {"cmp(", "strstr(", "memmem(", "bytes_is(", "bytes_equal(", "_with("};
    for (size_t i = 0; i < ARRAY_SIZE(calls); i++) {
        if (holds(line, calls[i])) return true;
    }
    return false;
}

static bool knows_op_by_name(const char *path, struct bytes line) {
    const char *comment = memmem(line.data, line.size, "// ", 3);
    if (comment) line.size = (size_t)(comment - line.data);
    if (!holds(line, "\"") || is_under(path, exempt, ARRAY_SIZE(exempt))) return false;
    bool compares = compares_text(line);
    if (compares && (holds(line, "op->name") || holds(line, "(op,"))) return true;
    return (compares || !is_under(path, writers, ARRAY_SIZE(writers))) && quotes_ops(line);
}

// Returns how many files it has read.
static size_t check_folder(const char *folder, struct text *faults) {
    SCOPED(arena) arena = {0};
    struct path_list entries = {0}, sources = {0};
    assert_ok(folder_list(&arena, folder, "*.[ch]", &sources));
    for (size_t i = 0; i < sources.count; i++) {
        AUTO(mapped_file) file = NULL;
        assert_ok(mapped_file_open(sources.items[i], &file));
        for (struct bytes rest = file->bytes; rest.size;) {
            struct bytes line = take_until(&rest, '\n');
            if (knows_op_by_name(sources.items[i], line))
                text_printf(faults, "%s: %.*s\n", sources.items[i], BYTES_ARGS(line));
        }
    }
    size_t count = sources.count;
    assert_ok(folder_list(&arena, folder, "*", &entries));
    for (size_t i = 0; i < entries.count; i++) {
        if (path_is_folder(entries.items[i])) count += check_folder(entries.items[i], faults);
    }
    return count;
}

// The other folders cannot see a node: layers_test.c holds them to that.
static void nothing_else_compares_op_names(void **state) {
    (void)state;
    static const char *const folders[] = {"runtime", "dumps", "src", "ui/library", "ui/program"};
    SCOPED(text) faults = {0};
    for (size_t i = 0; i < ARRAY_SIZE(folders); i++) assert_true(check_folder(folders[i], &faults) > 0);
    assert_string_equal(text_string(&faults), "");
}

static void the_rule_finds_each_way_of_comparing(void **state) {
    (void)state;
    static const char *const refused[][2] = {
        {"src/a.c", "return is(node, \"MatMul\");"},
        {"src/a.c", "{\"Sum Mean\", REDUCES},"},
        {"dumps/a.c", "if (strstr(node->op->name, \"Queue\")) return;"},
        {"runtime/exec/a.c", "if (strncmp(op, \"Ref\", 3) == 0) op += 3;"},
        {"runtime/kernels/a.c", "dense = strcmp(name, \"DenseBincount\") == 0;"},
    };
    static const char *const allowed[][2] = {
        {"src/a.c", "say(\"Add a small number\"); // unlike \"Log\""},
        {"src/a.c", "return strcmp(a->op->name, b->op->name);"},
        {"runtime/kernels/a.c", "{\"Log\", DT_ANY, log_compute},"},
        {"runtime/import/a.c", "if (strcmp(op, \"Placeholder\") != 0) return NULL;"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(refused); i++)
        assert_true(knows_op_by_name(refused[i][0], bytes_of(refused[i][1])));
    for (size_t i = 0; i < ARRAY_SIZE(allowed); i++)
        assert_false(knows_op_by_name(allowed[i][0], bytes_of(allowed[i][1])));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nothing_else_compares_op_names),
        cmocka_unit_test(the_rule_finds_each_way_of_comparing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
