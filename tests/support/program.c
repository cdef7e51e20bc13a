#include "tests/support/program.h"

#include "base/file.h"
#include "proto/wire.h"
#include "runtime/codecs/npy.h"
#include "runtime/export/graph_def.h"
#include "tests/support/onnx_graphs.h"

#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_WORDS = 4096 };

static struct arena kept;
static json_t *kept_json;

static void release_kept(void) {
    arena_free(&kept);
    json_decref(kept_json);
}

static void start_keeping(void) {
    if (kept_json) return;
    kept_json = json_array();
    atexit(release_kept);
}

// The test programs are built in the tests folder beside it.
const char *program_path(void) {
    char self[PATH_MAX] = {0};
    assert_true(readlink("/proc/self/exe", self, sizeof self - 1) > 0);
    start_keeping();
    return arena_printf(&kept, "%.*s/../gdbg", (int)(strrchr(self, '/') - self), self);
}

const char *scratch_file(const char *name, const char *contents) {
    const char *path = scratch_path(name);
    assert_ok(file_write(path, bytes_of(contents)));
    return path;
}

const char *scratch_feeds(const char *name, const char *tensor) {
    const char *path = scratch_path("feeds.npz");
    SCOPED(named_tensors) arrays = {0};
    AUTO(gdbg_tensor) array = tensor_of(tensor);
    assert_ok(named_tensors_add(&arrays, name, array));
    assert_ok(npz_write(path, &arrays));
    return path;
}

const char *scratch_model(const char *name, const char *text) {
    SCOPED(text) bytes = {0};
    if (scan_is_at_onnx(&SCANNER_OF(text))) {
        scan_onnx_file(&SCANNER_OF(text), &bytes);
    } else {
        AUTO(model) model = model_of(text);
        graph_def_export(model, GRAPH_DEF_ALL_VALUES, &bytes);
    }
    const char *path = scratch_path(name);
    assert_ok(file_write(path, text_bytes(&bytes)));
    return path;
}

static void add_queue_runner(const char *words, struct text *out) {
    enum { LIST_VALUE = 1, RUNNER_QUEUE = 1, RUNNER_ENQUEUE = 2, RUNNER_CLOSE = 3 };
    size_t runner = wire_begin(out, LIST_VALUE);
    for (size_t i = 0; *words; i++) {
        struct bytes word = {words, strcspn(words, " ")};
        wire_add_bytes(out, i == 0 ? RUNNER_QUEUE : i == 1 ? RUNNER_CLOSE : RUNNER_ENQUEUE, word);
        words += word.size + strspn(words + word.size, " ");
    }
    wire_end(out, runner);
}

const char *scratch_model_renamed(const char *name, const char *text, const char *const *renames) {
    const char *path = scratch_model(name, text);
    AUTO(mapped_file) file = NULL;
    SCOPED(text) contents = {0};
    assert_ok(mapped_file_open(path, &file));
    text_append(&contents, file->bytes.data, file->bytes.size);
    assert_ok(text_status(&contents));
    for (; *renames; renames += 2) {
        size_t size = strlen(renames[0]);
        assert_int_equal(strlen(renames[1]), size);
        for (char *at = NULL; (at = memmem(contents.data, contents.size, renames[0], size));)
            memcpy(at, renames[1], size);
    }
    assert_ok(file_write(path, text_bytes(&contents)));
    return path;
}

const char *scratch_meta_graph(const char *name, const char *text, const char *const *runners) {
    enum { META_GRAPH = 2, META_COLLECTION = 4, MAP_KEY = 1, MAP_VALUE = 2, COLLECTION_BYTES = 2 };
    AUTO(model) model = model_of(text);
    SCOPED(text) bytes = {0};
    size_t graph = wire_begin(&bytes, META_GRAPH);
    graph_def_export(model, GRAPH_DEF_ALL_VALUES, &bytes);
    wire_end(&bytes, graph);
    size_t entry = wire_begin(&bytes, META_COLLECTION);
    wire_add_bytes(&bytes, MAP_KEY, bytes_of("queue_runners"));
    size_t collection = wire_begin(&bytes, MAP_VALUE);
    size_t list = wire_begin(&bytes, COLLECTION_BYTES);
    for (; *runners; runners++) add_queue_runner(*runners, &bytes);
    wire_end(&bytes, list);
    wire_end(&bytes, collection);
    wire_end(&bytes, entry);
    const char *path = scratch_path(name);
    assert_ok(file_write(path, text_bytes(&bytes)));
    return path;
}

static const char *read_kept(const char *path) {
    AUTO(mapped_file) file = NULL;
    assert_ok(mapped_file_open(path, &file));
    return arena_string(&kept, file->bytes);
}

static json_t *parse_lines(const char *text) {
    json_t *replies = json_array();
    json_array_append_new(kept_json, replies);
    for (size_t size = 0; *text; text += size + (text[size] != '\0')) {
        size = strcspn(text, "\n");
        json_error_t error;
        json_t *reply = json_loadb(text, size, JSON_ALLOW_NUL, &error);
        if (!json_is_object(reply)) check_failed(__FILE__, __LINE__, "not a JSON object: %.*s", (int)size, text);
        json_array_append_new(replies, reply);
    }
    return replies;
}

pid_t program_start(const char *const *words, int input, int output) {
    static const char *argv[MOST_WORDS];
    argv[0] = program_path();
    size_t count = 1;
    const char *device = test_device();
    if (device && *words && (strcmp(*words, "run") == 0 || strcmp(*words, "why") == 0)) {
        argv[count++] = "--device";
        argv[count++] = device;
    }
    for (; *words && count < MOST_WORDS - 1; words++) argv[count++] = *words;
    argv[count] = NULL;
    assert_ok(folder_create(scratch_path("home"), 0700));
    assert_ok(folder_create(scratch_path("tmp"), 0700));
    // NOLINTBEGIN(concurrency-mt-unsafe): a test program has one thread
    setenv("HOME", scratch_path("home"), true);
    setenv("TMPDIR", scratch_path("tmp"), true);
    unsetenv("XDG_CONFIG_HOME");
    unsetenv("XDG_STATE_HOME");
    // NOLINTEND(concurrency-mt-unsafe)

    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&files, STDERR_FILENO, scratch_path("stderr"), O_WRONLY | O_CREAT | O_TRUNC, 0600);
    pid_t child = 0;
    assert_int_equal(posix_spawn(&child, argv[0], &files, NULL, (char *const *)argv, environ), 0);
    posix_spawn_file_actions_destroy(&files);
    return child;
}

struct outcome program_wait(pid_t child) {
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    struct outcome outcome = {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
                              .err = read_kept(scratch_path("stderr"))};
    if (strstr(outcome.err, "Sanitizer") || strstr(outcome.err, "runtime error"))
        check_failed(__FILE__, __LINE__, "%s", outcome.err);
    return outcome;
}

struct outcome program_run(const char *const *words, const char *input) {
    int in = open(scratch_file("stdin", input ? input : ""), O_RDONLY | O_CLOEXEC);
    int out = open(scratch_path("stdout"), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    pid_t child = program_start(words, in, out);
    close(in);
    close(out);
    struct outcome outcome = program_wait(child);
    outcome.out = read_kept(scratch_path("stdout"));
    while (*words && strcmp(*words, "--json") != 0) words++;
    if (*words) outcome.replies = parse_lines(outcome.out);
    return outcome;
}

static struct outcome run_batch(int status, const char *const *words, const char *const *commands, bool json,
                                const char *file, int line) {
    static const char *all[MOST_WORDS];
    size_t count = 0;
    while (*words) all[count++] = *words++;
    all[count++] = "--batch";
    if (json) all[count++] = "--json";
    for (; commands && *commands && count < MOST_WORDS - 4; commands++) {
        all[count++] = "-ex";
        all[count++] = *commands;
    }
    all[count] = NULL;
    struct outcome outcome = program_run(all, NULL);
    if (outcome.status != status)
        check_failed(file, line, "exit status %d, not %d:\n%s%s", outcome.status, status, outcome.err, outcome.out);
    return outcome;
}

json_t *program_json(int status, const char *const *words, const char *const *commands, const char *file, int line) {
    struct outcome outcome = run_batch(status, words, commands, true, file, line);
    size_t count = 0;
    while (commands && commands[count]) count++;
    if (json_array_size(outcome.replies) != MAX(count, 1))
        check_failed(file, line, "%zu commands gave:\n%s", count, outcome.out);
    return outcome.replies;
}

const char *program_text(const char *const *words, const char *const *commands, const char *file, int line) {
    return run_batch(0, words, commands, false, file, line).out;
}

json_t *json_at(const json_t *root, const char *path) {
    json_t *at = (json_t *)root;
    for (size_t size = 0; at && *path; path += size + (path[size] != '\0')) {
        size = strcspn(path, ".");
        long index = strtol(path, NULL, 10);
        if (json_is_array(at))
            at = json_array_get(at, (size_t)(index < 0 ? index + (long)json_array_size(at) : index));
        else
            at = json_object_getn(at, path, size);
    }
    return at;
}

bool json_same(const json_t *a, const json_t *b) {
    if (json_is_number(a) && json_is_number(b)) return json_number_value(a) == json_number_value(b);
    if (!json_is_array(a) || !json_is_array(b)) return a == b || json_equal(a, b);
    bool same = json_array_size(a) == json_array_size(b);
    for (size_t i = 0; same && i < json_array_size(a); i++)
        same = json_same(json_array_get(a, i), json_array_get(b, i));
    return same;
}

void check_json(const json_t *root, const char *path, const char *expected, const char *file, int line) {
    json_t *wanted = NULL;
    if (expected) {
        char *text = arena_string(&kept, bytes_of(expected));
        for (char *quote = strchr(text, '\''); quote; quote = strchr(quote, '\'')) *quote = '"';
        wanted = json_loads(text, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
        if (!wanted) check_failed(file, line, "not JSON: %s", text);
        json_array_append_new(kept_json, wanted);
    }
    const json_t *found = json_at(root, path);
    if (json_same(found, wanted)) return;
    check_failed(file, line, "%s is %s, not %s, in:\n%.3000s", path,
                 found ? json_dumps(found, JSON_ENCODE_ANY) : "absent", expected ? expected : "absent",
                 json_dumps(root, 0));
}
