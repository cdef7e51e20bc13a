// Runs whole sessions of the program in this process, failing each allocation and each write in turn. The sanitizers'
// build then finds what leaked.
#include "base/file.h"
#include "base/text.h"
#include "tests/faults/injection.h"
#include "tests/support/program.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names
int __real_main(int argc, char **argv);
int __wrap_main(int argc, char **argv);
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

#define TRAINING                                                                                                       \
    "function halve(n: float32) half = Mul(n, 0.5) return half  "                                                      \
    "w = VariableV2(dtype=float32, shape=(2))  init = Assign(w, [2.0,1])  x = Placeholder(dtype=float32, shape=(2))  " \
    "queue = FIFOQueueV2(component_types=[float32], shapes=[()], capacity=2)  fill = QueueEnqueueV2(queue, 2.0)  "     \
    "shut = QueueCloseV2(queue)  taken = QueueDequeueV2(queue, component_types=[float32])  "                           \
    "scope/step = PartitionedCall(taken, f='halve')  train = AssignSub(w, Mul(x, scope/step))  loss = Log(train)"

// Whichever command a fault spoils, one of these last two must be answered.
#define LAST_COMMANDS "version\nversion\n"
#define OLD "what was there before"

struct tested_session {
    const char *const *words;
    const char *commands;
    const char *const *files; // that it replaces
};

struct result {
    int status;
    struct text out, err, files[8];
};

static void result_free(struct result *result) {
    text_free(&result->out);
    text_free(&result->err);
    for (size_t i = 0; i < ARRAY_SIZE(result->files); i++) text_free(&result->files[i]);
}

// One pass

// Output goes to pipes, since a limit on the size of files is one of the faults.
struct captured_output {
    int usual, reader;
};

static struct captured_output capture_start(int stream) {
    int ends[2];
    assert_int_equal(pipe2(ends, O_NONBLOCK), 0);
    struct captured_output capture = {dup(stream), ends[0]};
    dup2(ends[stream != STDIN_FILENO], stream);
    close(ends[stream != STDIN_FILENO]);
    capture.reader = ends[stream == STDIN_FILENO];
    return capture;
}

static void read_all(int descriptor, struct text *out) {
    char block[4096];
    for (ssize_t size = 0; (size = read(descriptor, block, sizeof block)) > 0;) text_append(out, block, (size_t)size);
    close(descriptor);
}

static void capture_end(int stream, struct captured_output capture, struct text *out) {
    dup2(capture.usual, stream);
    close(capture.usual);
    if (out) read_all(capture.reader, out);
}

struct fault {
    enum injected_fault kind;
    size_t victim;
    rlim_t largest_file; // 0 for no limit
};

static size_t pass(const struct tested_session *session, struct fault fault, struct result *result) {
    for (const char *const *file = session->files; file && *file; file++) assert_ok(file_write(*file, bytes_of(OLD)));
    char *argv[32] = {"gdbg"};
    int argc = 1;
    for (const char *const *word = session->words; *word; word++) argv[argc++] = (char *)*word;
    fflush(NULL);
    struct captured_output in = capture_start(STDIN_FILENO), out = capture_start(STDOUT_FILENO);
    dprintf(in.reader, "%s", session->commands ? session->commands : "");
    close(in.reader);
    FILE *usual_errors = stderr; // the descriptor stays, for the sanitizers
    char *errors = NULL;
    size_t errors_size = 0;
    stderr = open_memstream(&errors, &errors_size);
    struct rlimit usual_limit;
    getrlimit(RLIMIT_FSIZE, &usual_limit);
    if (fault.largest_file) setrlimit(RLIMIT_FSIZE, &(struct rlimit){fault.largest_file, usual_limit.rlim_max});

    optind = 0;
    injection_start(fault.kind, fault.victim);
    result->status = __real_main(argc, argv);
    size_t calls = injection_stop();

    setrlimit(RLIMIT_FSIZE, &usual_limit);
    fclose(stderr);
    stderr = usual_errors;
    text_add(&result->err, errors);
    free(errors);
    capture_end(STDIN_FILENO, in, NULL);
    capture_end(STDOUT_FILENO, out, &result->out);
    for (size_t i = 0; session->files && session->files[i]; i++)
        read_all(open(session->files[i], O_RDONLY), &result->files[i]);
    return calls;
}

// What must hold after it

static bool says(const struct result *result, const char *words) {
    return strstr(text_string(&result->out), words) || strstr(text_string(&result->err), words);
}

static bool same(const struct text *a, const struct text *b) { return bytes_equal(text_bytes(a), text_bytes(b)); }

static const char *find_flaw(const struct tested_session *session, const struct result *clean,
                             const struct result *result) {
    bool told = says(result, "memory") || says(result, "No space left") || says(result, "File too large");
    if (result->status != clean->status && result->status != 2 && result->status != 3) return "a wrong exit status";
    if (result->status != clean->status && !told) return "a failure that does not name its cause";
    if (!told && !same(&result->out, &clean->out)) return "other output, without a word";
    if (session->commands && result->out.size && says(result, "\"run\"") + says(result, "Run 1") &&
        !says(result, GDBG_VERSION))
        return "the prompt stopped working";
    if (count_entries("tmp")) return "a temporary folder was left";
    size_t files = 0;
    for (; session->files && session->files[files]; files++) {
        const struct text *contents = &result->files[files];
        bool is_old = strcmp(text_string(contents), OLD) == 0;
        if (is_old && !told) return "a file was not written, without a word";
        // After a failed command, the later ones have other values to write.
        if (!is_old && !told && !same(contents, &clean->files[files])) return "a file is wrong";
        if (!is_old && contents->size != clean->files[files].size) return "a file is half written";
    }
    return count_entries("out") == files ? NULL : "a temporary file was left";
}

static bool withstands(const struct tested_session *session, const struct result *clean, struct fault fault) {
    size_t descriptors = count_entries("/proc/self/fd");
    SCOPED(result) result = {0};
    pass(session, fault, &result);
    const char *flaw =
        count_entries("/proc/self/fd") == descriptors ? find_flaw(session, clean, &result) : "an open file";
    if (!flaw) return true;
    fprintf(stderr, "%s, with fault %zu and status %d:\n%s%s\n", flaw, fault.victim + (size_t)fault.largest_file,
            result.status, text_string(&result.err), text_string(&result.out));
    return false;
}

static void sweep(const struct tested_session *session, enum injected_fault kind, int status) {
    SCOPED(result) first = {0}; // what is done once in a process would shift the numbers
    SCOPED(result) clean = {0};
    pass(session, (struct fault){0}, &first);
    size_t calls = pass(session, (struct fault){kind}, &clean), flaws = 0;
    if (clean.status != status)
        check_failed(__FILE__, __LINE__, "%s%s", text_string(&clean.err), text_string(&clean.out));
    for (size_t victim = 1; victim <= calls; victim++)
        flaws += !withstands(session, &clean, (struct fault){kind, victim});
    print_message("failed each of %zu calls\n", calls);
    assert_true(calls > 0);
    assert_int_equal(flaws, 0);
}

// The sessions

#define RUN_MODEL "model.meta", "--init", "init", "--fetch", "loss", "--feed", "x=x.csv", "--threads", "1"

static const struct tested_session browsing = {
    WORDS("run", RUN_MODEL, "--filter", "small=max < 1"),
    "run -n\nrun -f has_inf_or_nan --node_name_filter loss\nwhy\npt loss[0]\nni -a "
    "loss\nli -r loss\neval sum(`loss`) + 1\n"
    "break train if run > 2\ncont\ninject w [7,7]\nreverse-step\ninfo "
    "variables\ninfo queues\nbt\nexit\nhist x\n" LAST_COMMANDS};

static const struct tested_session writing = {
    WORDS("run", RUN_MODEL, "--json", "--out", "out/fetches.npz"),
    "run\nlt -f has_nan\npt loss -w out/loss.npy\nsave out/saved\nli loss > out/page\nrun\n" LAST_COMMANDS,
    WORDS("out/fetches.npz", "out/loss.npy", "out/saved.index", "out/saved.data-00000-of-00001", "out/page")};

static void each_allocation_of_a_session_may_fail(void **state) {
    (void)state;
    sweep(&writing, FAULT_ALLOCATION, 0);
}

static void each_allocation_of_browsing_and_stepping_may_fail(void **state) {
    (void)state;
    sweep(&browsing, FAULT_ALLOCATION, 0);
}

static void each_allocation_of_the_other_actions_may_fail(void **state) {
    (void)state;
    SCOPED(result) kept = {0};
    pass(&(struct tested_session){WORDS("run", RUN_MODEL, "--dump-root", "kept", "--keep-dumps"), "run\n"},
         (struct fault){0}, &kept);
    sweep(&(struct tested_session){WORDS("inspect", "kept", "--json"), "lt\npt loss\n" LAST_COMMANDS}, FAULT_ALLOCATION,
          0);
    sweep(&(struct tested_session){WORDS("diff", "kept", RUN_MODEL, "--json")}, FAULT_ALLOCATION, 0);
    sweep(&(struct tested_session){WORDS("show", "model.pbtxt")}, FAULT_ALLOCATION, 0);
}

static void each_write_may_fail(void **state) {
    (void)state;
    sweep(&writing, FAULT_WRITE, 0);
}

static void the_disk_may_fill_inside_any_file(void **state) {
    (void)state;
    SCOPED(result) clean = {0};
    pass(&writing, (struct fault){0}, &clean);
    for (rlim_t size = 1; size < 4096; size += 1 + size / 2)
        assert_true(withstands(&writing, &clean, (struct fault){.largest_file = size}));
}

// NOLINTBEGIN(concurrency-mt-unsafe): no thread has started
static int move_in(void **state) {
    (void)state;
    scratch_prefer_memory();
    scratch_meta_graph("model.meta", TRAINING, WORDS("queue shut fill"));
    scratch_file("x.csv", "a;b\n0,5;1,5\n");
    scratch_file("model.pbtxt", "node { name: 'c' op: 'Const' attr { key: 'dtype' value { type: DT_STRING } }"
                                "attr { key: 'value' value { tensor { dtype: DT_STRING string_val: 'x' } } } }");
    setenv("HOME", scratch_path("."), true);
    setenv("TMPDIR", "tmp", true);
    unsetenv("XDG_CONFIG_HOME");
    return chdir(scratch_path(".")) || !status_ok(folder_create("tmp", 0700));
}
// NOLINTEND(concurrency-mt-unsafe)

static int empty_outputs(void **state) {
    (void)state;
    for (const char *const *file = writing.files; *file; file++) unlink(*file);
    return !status_ok(folder_create("out", 0700));
}

int __wrap_main(int argc, char **argv) {
    (void)argc, (void)argv;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(each_allocation_of_a_session_may_fail, empty_outputs),
        cmocka_unit_test_setup(each_allocation_of_browsing_and_stepping_may_fail, empty_outputs),
        cmocka_unit_test_setup(each_allocation_of_the_other_actions_may_fail, empty_outputs),
        cmocka_unit_test_setup(each_write_may_fail, empty_outputs),
        cmocka_unit_test_setup(the_disk_may_fill_inside_any_file, empty_outputs),
    };
    return cmocka_run_group_tests(tests, move_in, NULL);
}
