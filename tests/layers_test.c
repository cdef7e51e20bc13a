// Includes point one way only, from the front ends down to base/.
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "tests/support/check.h"

// A file belongs to the first layer whose folder holds it. It may include its own layer and what starts as one of
// `sees` does, but src/app/ is seen by nothing else.
static const struct layer {
    const char *folder, *sees[6];
    bool headers_only; // its other files belong to a later layer
} layers[] = {
    {"base/"},
    {"proto/", {"base/"}},
    {"runtime/", {"base/", "proto/"}},
    {"dumps/", {"base/", "proto/", "runtime/"}},
    {"src/app/", {""}},
    // What front ends see must not bring the rest of the debugger with it.
    {"src/page/", {"base/"}},
    {"src/commands/shell.h", {"base/", "src/page/"}},
    {"src/debugger/notifier.h", {"base/"}},
    {"src/browse/", {"base/", "src/page/", "src/commands/shell.h", "src/debugger/notifier.h"}, true},
    {"src/", {"base/", "proto/", "runtime/", "dumps/"}},
    {"ui/", {"base/", "src/page/", "src/commands/shell.h", "src/debugger/notifier.h", "src/browse/"}},
};

static bool starts_with(struct bytes path, const char *prefix) { return bytes_start_with(path, bytes_of(prefix)); }

static bool may_include(const char *file, struct bytes header) {
    const struct layer *layer = layers;
    bool is_header = file[strlen(file) - 1] == 'h';
    while (!starts_with(bytes_of(file), layer->folder) || (layer->headers_only && !is_header)) layer++;
    if (memmem(header.data, header.size, "..", 2)) return false;
    for (const char *const *seen = layer->sees; *seen; seen++) {
        if (starts_with(header, *seen)) return true;
    }
    return starts_with(header, layer->folder) && !starts_with(header, "src/app/");
}

struct findings {
    struct text faults;
    size_t includes;
};

static void check_file(const char *path, struct findings *findings) {
    static const char directive[] = "#include \"";
    AUTO(mapped_file) file = NULL;
    assert_ok(mapped_file_open(path, &file));
    const char *at = file->bytes.data, *end = at + file->bytes.size;
    while ((at = memmem(at, (size_t)(end - at), directive, strlen(directive)))) {
        struct bytes header = {at += strlen(directive), 0};
        while (at + header.size < end && at[header.size] != '"') header.size++;
        findings->includes++;
        if (!may_include(path, header)) text_printf(&findings->faults, "%s includes %.*s\n", path, BYTES_ARGS(header));
    }
}

static void check_folder(const char *folder, struct findings *findings) {
    SCOPED(arena) arena = {0};
    struct path_list entries = {0}, sources = {0};
    assert_ok(folder_list(&arena, folder, "*.[ch]", &sources));
    for (size_t i = 0; i < sources.count; i++) check_file(sources.items[i], findings);
    assert_ok(folder_list(&arena, folder, "*", &entries));
    for (size_t i = 0; i < entries.count; i++) {
        if (path_is_folder(entries.items[i])) check_folder(entries.items[i], findings);
    }
}

static void every_include_points_down(void **state) {
    (void)state;
    static const char *const folders[] = {"base", "proto", "runtime", "dumps", "src", "ui"};
    for (size_t i = 0; i < ARRAY_SIZE(folders); i++) {
        struct findings findings = {0};
        check_folder(folders[i], &findings);
        assert_true(findings.includes > 0);
        assert_string_equal(text_string(&findings.faults), "");
    }
}

static void the_rules_refuse_what_points_up(void **state) {
    (void)state;
    static const char *const refused[][2] = {
        {"base/text.c", "proto/wire.h"},
        {"proto/wire.c", "runtime/tensor/tensor.h"},
        {"runtime/exec/run.c", "dumps/dump.h"},
        {"runtime/exec/run.c", "runtime/../src/page/page.h"},
        {"dumps/dump.c", "src/page/page.h"},
        {"src/commands/shell.c", "ui/console.h"},
        {"src/commands/shell.c", "src/app/signals.h"},
        {"src/commands/shell.h", "src/debugger/debugger.h"},
        {"src/browse/tree.h", "dumps/dump.h"},
        {"ui/console.c", "src/commands/command.h"},
        {"ui/console.c", "runtime/graph/graph.h"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(refused); i++) assert_false(may_include(refused[i][0], bytes_of(refused[i][1])));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_include_points_down),
        cmocka_unit_test(the_rules_refuse_what_points_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
