#include "tests/library/fixture.h"

#include "base/arena.h"
#include "base/file.h"
#include "tests/support/program.h"

#include <fcntl.h>
#include <unistd.h>

static struct arena kept;

__attribute__((destructor)) static void release_kept(void) { arena_free(&kept); }

// NOLINTBEGIN(concurrency-mt-unsafe): no thread has started
__attribute__((constructor)) static void leave_the_users_home_alone(void) {
    setenv("HOME", scratch_path("home"), true);
    unsetenv("XDG_CONFIG_HOME");
    unsetenv("XDG_STATE_HOME");
}
// NOLINTEND(concurrency-mt-unsafe)

// Standard streams

static int usual_streams[3], open_input = -1;
static bool is_typing;

static void replace_stream(int stream, int descriptor) {
    dup2(descriptor, stream);
    close(descriptor);
}

void begin_typing(const char *commands) {
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    if (commands) assert_int_equal(write(ends[1], commands, strlen(commands)), strlen(commands));
    open_input = commands ? close(ends[1]) - 1 : ends[1];
    fflush(NULL);
    for (int stream = 0; stream < 3; stream++) usual_streams[stream] = dup(stream);
    replace_stream(STDIN_FILENO, ends[0]);
    replace_stream(STDOUT_FILENO, open(scratch_path("written"), O_WRONLY | O_CREAT | O_TRUNC | O_APPEND, 0600));
    dup2(STDOUT_FILENO, STDERR_FILENO);
    is_typing = true;
}

const char *end_typing(void) {
    if (!is_typing) return "";
    is_typing = false;
    fflush(NULL);
    for (int stream = 0; stream < 3; stream++) replace_stream(stream, usual_streams[stream]);
    if (open_input >= 0) close(open_input);
    return contents_of(scratch_path("written"));
}

// Assertions

void expect_words(const char *text, const char *words, bool wanted, const char *file, int line) {
    if (text && (strstr(text, words) != NULL) == wanted) return;
    check_failed(file, line, "\"%s\" is %s:\n%s\n%s", words, wanted ? "not in" : "in", text ? text : "", end_typing());
}

void expect_status(gdbg_status *status, gdbg_error code, const char *words, const char *file, int line) {
    if (gdbg_status_code(status) != code) {
        check_failed(file, line, "%s, not %s: %s\n%s", gdbg_error_name(gdbg_status_code(status)), gdbg_error_name(code),
                     gdbg_status_message(status), end_typing());
    }
    expect_words(gdbg_status_message(status), words, true, file, line);
    gdbg_status_free(status);
}

// Files

const char *temporary(const char *name) { return scratch_path(name); }

const char *graph_file(const char *graph) { return scratch_model("graph.pb", graph); }

const char *meta_graph_file(const char *graph, const char *const *runners) {
    return scratch_meta_graph("graph.meta", graph, runners);
}

const char *contents_of(const char *path) {
    AUTO(mapped_file) file = NULL;
    assert_ok(mapped_file_open(path, &file));
    return arena_string(&kept, file->bytes);
}

size_t entries_in(const char *folder) { return path_exists(folder) ? count_entries(folder) : 0; }

// Sessions and runs

gdbg_session *session_of(const char *graph) {
    gdbg_session *session = NULL;
    succeeds(gdbg_session_open(graph_file(graph), &GDBG_INIT(gdbg_session_options, .threads = 1), &session));
    if (gdbg_graph_find(gdbg_session_graph(session), "init")) run_float(session, "^init");
    return session;
}

gdbg_session *wrapper_of(const char *graph, gdbg_debug_options options) {
    gdbg_session *session = session_of(graph);
    options.struct_size = sizeof options;
    succeeds(gdbg_session_wrap(session, &options, &session));
    return session;
}

gdbg_tensor *scalar(float value) {
    gdbg_tensor *tensor = NULL;
    gdbg_status_free(gdbg_tensor_new(GDBG_FLOAT32, NULL, 0, &value, sizeof value, &tensor));
    return tensor;
}

float take_float(gdbg_tensor *tensor) {
    const void *data = gdbg_tensor_data(tensor);
    float value = gdbg_tensor_dtype(tensor) == GDBG_INT32 ? (float)*(const int32_t *)data : *(const float *)data;
    gdbg_tensor_release(tensor);
    return value;
}

gdbg_status *try_run(struct simple_run *run) {
    bool is_target = *run->wanted == '^';
    gdbg_tensor *value = scalar(run->value), *result = NULL;
    gdbg_request request = GDBG_INIT(gdbg_request, .feeds = &run->feed, &value, run->feed != NULL, &run->wanted,
                                     !is_target, NAMES(run->wanted + 1), is_target, run->timeout_ms);
    gdbg_status *status = gdbg_session_run(run->session, &request, &result, NULL);
    gdbg_tensor_release(value);
    if (result) run->result = take_float(result);
    return status;
}

float expect_float(struct simple_run *run, const char *file, int line) {
    expect_status(try_run(run), GDBG_ERROR_NONE, "", file, line);
    return run->result;
}

static void *run_on_thread(void *argument) {
    struct simple_run *run = argument;
    if (run->thread_name) pthread_setname_np(pthread_self(), run->thread_name);
    run->status = try_run(run);
    return NULL;
}

void start_run(struct simple_run *run) { assert_int_equal(pthread_create(&run->thread, NULL, run_on_thread, run), 0); }

gdbg_status *join_run(struct simple_run *run) {
    pthread_join(run->thread, NULL);
    return run->status;
}

void await_value(gdbg_session *session, const char *tensor, float value) {
    for (int tries = 0; run_float(session, tensor) != value; tries++) {
        if (tries == 60000) check_failed(__FILE__, __LINE__, "%s never came to %g\n%s", tensor, value, end_typing());
        usleep(1000);
    }
}
