// Includes point one way only, from the front ends down to base/.
#include "base/file.h"
#include "base/text.h"
#include "tests/support/check.h"
#include "tests/support/sources.h"

// Every folder that holds C, the lowest first. A file may include from its own folder and from those before it.
static const char *const layers[] = {
    "include/gdbg",
    "base",
    "proto",

    "runtime/threads",
    "runtime/elements",
    "runtime/device",
    "runtime/tensor",
    "runtime/ops",
    "runtime/ops/onnx",
    "runtime/graph",
    "runtime/state",
    "runtime/blas",
    "runtime/codecs",
    "runtime/checkpoint",
    "runtime/import/onnx",
    "runtime/import/derive",
    "runtime/import",
    "runtime/export",
    "runtime/kernels",
    "runtime/kernels/device",
    "runtime/kernels/math",
    "runtime/kernels/cores",
    "runtime/kernels/array",
    "runtime/kernels/variables",
    "runtime/kernels/random",
    "runtime/kernels/containers",
    "runtime/kernels/sparse",
    "runtime/kernels/reduce",
    "runtime/kernels/nn",
    "runtime/kernels/quantize",
    "runtime/kernels/image",
    "runtime/kernels/linalg",
    "runtime/kernels/queues",
    "runtime/kernels/strings",
    "runtime/kernels/io",
    "runtime/kernels/lookup",
    "runtime/kernels/logging",
    "runtime/kernels/codecs",
    "runtime/kernels/checkpoints",
    "runtime/kernels/data",
    "runtime/kernels/onnx",
    "runtime/kernels/onnx/elementwise",
    "runtime/kernels/onnx/shapes",
    "runtime/kernels/onnx/reduce",
    "runtime/kernels/onnx/nn",
    "runtime/kernels/onnx/recurrent_attention",
    "runtime/kernels/onnx/quantize",
    "runtime/kernels/onnx/signal_image",
    "runtime/kernels/onnx/text",
    "runtime/kernels/onnx/control",
    "runtime/kernels/onnx/contrib",
    "runtime/exec",
    "runtime/rewrite",
    "runtime/cuda/kernels",
    "runtime/cuda",

    "dumps/format",
    "dumps/read/common",
    "dumps/read/tfdbg",
    "dumps/read/v2",
    "dumps/read",
    "dumps/write",

    "src/layers",
    "src/page",
    "src/values",
    "src/expr",
    "src/job",
    "src/training",
    "src/replay",
    "src/watch",
    "src/debugger",
    "src/diagnosis/history",
    "src/diagnosis/trace",
    "src/diagnosis/blame",
    "src/diagnosis/harm",
    "src/diagnosis/nan",
    "src/diagnosis/shapes",
    "src/diagnosis/errors",
    "src/diagnosis/check",
    "src/compare/record",
    "src/compare/pairing",
    "src/compare",
    "src/precision",
    "src/charts",
    "src/views",
    "src/reduce",
    "src/commands",
    "src/panes",

    "ui/common",
    "ui/readline",
    "ui/curses",
    "ui/program",
    "ui/library",
};

static const char *const roots[] = {"include", "base", "proto", "runtime", "dumps", "src", "ui"};

// The place of a file's folder in `layers`, or -1.
static int layer_of(const char *path) {
    const char *slash = strrchr(path, '/');
    if (!slash || strstr(path, "..")) return -1;
    for (size_t i = 0; i < ARRAY_SIZE(layers); i++) {
        size_t size = strlen(layers[i]);
        if (path + size == slash && strncmp(path, layers[i], size) == 0) return (int)i;
    }
    return -1;
}

static bool may_include(const char *file, const char *header) {
    return layer_of(header) >= 0 && layer_of(header) <= layer_of(file);
}

// Adds those of the file's headers that the list lacks.
static void list_includes(struct arena *arena, const char *path, name_list *out) {
    static const char directive[] = "#include \"";
    AUTO(mapped_file) file = NULL;
    assert_ok(mapped_file_open(path, &file));
    const char *at = file->bytes.data, *end = at + file->bytes.size;
    while ((at = memmem(at, (size_t)(end - at), directive, strlen(directive)))) {
        struct bytes name = {at += strlen(directive), 0};
        while (at + name.size < end && at[name.size] != '"') name.size++;
        bool is_new = true;
        for (size_t i = 0; i < out->count; i++) is_new &= !bytes_is(name, out->items[i]);
        if (is_new) assert_ok(VEC_PUSH(out, arena_string(arena, name)));
    }
}

static void every_folder_has_a_place_and_includes_only_lower_ones(void **state) {
    (void)state;
    SCOPED(arena) arena = {0};
    SCOPED(text) faults = {0};
    AUTO_FREE name_list sources = {0};
    for (size_t i = 0; i < ARRAY_SIZE(roots); i++) list_sources(&arena, roots[i], &sources);
    size_t include_count = 0;
    for (size_t i = 0; i < sources.count; i++) {
        const char *path = sources.items[i];
        if (layer_of(path) < 0) {
            text_printf(&faults, "the folder of %s is not among the layers\n", path);
            continue;
        }
        AUTO_FREE name_list headers = {0};
        list_includes(&arena, path, &headers);
        include_count += headers.count;
        for (size_t h = 0; h < headers.count; h++) {
            if (!may_include(path, headers.items[h])) text_printf(&faults, "%s includes %s\n", path, headers.items[h]);
        }
    }
    assert_true(include_count > sources.count);
    assert_string_equal(text_string(&faults), "");
}

// The files of the folders, and all that they include at any depth.
static void list_reached(struct arena *arena, const char *const *folders, name_list *out) {
    for (; *folders; folders++) list_sources(arena, *folders, out);
    size_t own_count = out->count;
    for (size_t i = 0; i < out->count; i++) {
        if (path_exists(out->items[i])) list_includes(arena, out->items[i], out); // or else it is generated
    }
    assert_true(out->count > own_count);
}

static bool starts_with_any(const char *path, const char *const *prefixes) {
    while (*prefixes && !bytes_start_with(bytes_of(path), bytes_of(*prefixes))) prefixes++;
    return *prefixes != NULL;
}

#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

static void front_ends_see_only_pages_and_panes(void **state) {
    (void)state;
    SCOPED(arena) arena = {0};
    AUTO_FREE name_list reached = {0};
    list_reached(&arena, NAMES("ui/common", "ui/readline", "ui/curses"), &reached);
    for (size_t i = 0; i < reached.count; i++) {
        if (!starts_with_any(reached.items[i],
                             NAMES("base/", "src/page/", "src/commands/shell.h", "src/panes/", "ui/")))
            fail_msg("a front end sees %s", reached.items[i]);
    }
}

// Every header that can move or change a debugger brings debugger.h with it.
static void views_and_panes_never_see_inside_the_debugger(void **state) {
    (void)state;
    SCOPED(arena) arena = {0};
    AUTO_FREE name_list reached = {0};
    list_reached(&arena, NAMES("src/charts", "src/views", "src/panes"), &reached);
    assert_true(path_exists("src/debugger/debugger.h"));
    for (size_t i = 0; i < reached.count; i++) assert_string_not_equal(reached.items[i], "src/debugger/debugger.h");
}

static void the_rule_refuses_what_points_up_or_is_unknown(void **state) {
    (void)state;
    static const char *const refused[][2] = {
        {"base/text.c", "proto/wire.h"},
        {"proto/wire.c", "runtime/tensor/tensor.h"},
        {"runtime/exec/run.c", "dumps/format/dump.h"},
        {"runtime/exec/run.c", "runtime/../src/page/page.h"},
        {"dumps/read/v2/run.c", "dumps/read/indexed_run.h"},
        {"src/replay/driver.c", "src/debugger/host.h"},
        {"src/commands/shell.c", "ui/common/console.h"},
        {"src/commands/shell.c", "src/unlisted/file.h"},
        {"src/commands/shell.c", "src/page/unlisted/file.h"},
        {"src/unlisted/file.c", "base/text.h"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(refused); i++) assert_false(may_include(refused[i][0], refused[i][1]));
    assert_true(may_include("dumps/read/runs.c", "dumps/read/v2/run.h"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_folder_has_a_place_and_includes_only_lower_ones),
        cmocka_unit_test(front_ends_see_only_pages_and_panes),
        cmocka_unit_test(views_and_panes_never_see_inside_the_debugger),
        cmocka_unit_test(the_rule_refuses_what_points_up_or_is_unknown),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
