// Whole debugging sessions, in which either the files or the commands are the fuzzer's. Every page is drawn in full.
#include "base/file.h"
#include "base/path.h"
#include "runtime/export/graph_def.h"
#include "src/commands/command.h"
#include "src/debugger/debugger.h"
#include "src/job/find.h"
#include "src/views/model_view.h"
#include "tests/cli/stepped_models.h"
#include "tests/fuzz/archive.h"
#include "tests/fuzz/targets.h"
#include "tests/fuzz/watchdog.h"

#define DUMPED(name) "tests/dumps/tensorflow/" name
#define FIXTURE(name) "tests/formats/fixtures/" name

enum { MOST_ROWS = 200, MOST_BROWSED = 12 };

struct fuzzed_session {
    struct debugger_options options;
    struct notifier notifier;
    struct debugger *debugger;
    struct shell *shell;
    gdbg_status *first_failure;
};

static void fuzzed_session_free(struct fuzzed_session *visit) {
    shell_free(visit->shell);
    debugger_free(visit->debugger);
    status_free(visit->first_failure);
}

static void expect_printable(const struct text *text) {
    for (size_t i = 0; i < text->size; i++) {
        if ((unsigned char)text->data[i] < ' ')
            check_failed(__FILE__, __LINE__, "a control character would be shown raw");
    }
}

static void read_page(void *context, struct page *page, bool failed) {
    struct fuzzed_session *visit = context;
    SCOPED(row) row = {0};
    for (size_t i = 0; i < MIN(page_row_count(page), MOST_ROWS) && status_ok(page_read_row(page, i, &row)); i++) {
        expect_printable(&row.text);
        if (failed && !visit->first_failure) visit->first_failure = INVALID("%s", text_string(&row.text));
    }
    SCOPED(text) line = {0};
    if (!status_ok(page_read_json(page, &line))) return;
    json_error_t error;
    json_auto_t *parsed = json_loadb(line.data, line.size, JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, &error);
    if (!parsed) check_failed(__FILE__, __LINE__, "%s, in the JSON %.2000s", error.text, line.data);
}

static void ignore_text(void *context, const char *text) { (void)context, (void)text; }
static void ignore_bytes(void *context, struct bytes text) { (void)context, (void)text; }

static gdbg_status *begin_visit(struct fuzzed_session *visit, const char *path, bool inspects) {
    visit->options.path = path;
    visit->options.threads = 1;
    visit->options.dump_root = "dumps";
    visit->options.dump_limit = visit->options.history_limit = 1 << 20;
    visit->options.thread_filter = "";
    visit->options.json = true;
    visit->notifier = (struct notifier){ignore_text, ignore_bytes, ignore_text, NULL, &watchdog_interrupt};
    TRY(inspects ? debugger_inspect(&visit->options, &visit->notifier, &visit->debugger)
                 : debugger_open(&visit->options, &visit->notifier, &visit->debugger, &(bool){false}));
    TRY(shell_new(visit->debugger, (struct page_sink){read_page, visit}, &visit->shell));
    shell_set_screen(visit->shell, (struct screen){24, 80, true, true});
    shell_greet(visit->shell);
    return NULL;
}

// Completes each line before it executes it.
static gdbg_status *type_lines(struct fuzzed_session *visit, const char *lines) {
    while (*lines && !watchdog_has_interrupted() && !shell_is_done(visit->shell)) {
        size_t size = strcspn(lines, "\n");
        AUTO_FREE char *line = memory_string((struct bytes){lines, size});
        TRY(ALLOCATED(line));
        SCOPED(completions) completions = {0};
        status_free(shell_complete(visit->shell, line, &completions));
        shell_execute(visit->shell, line);
        lines += size + (lines[size] != '\0');
    }
    return STEAL(visit->first_failure);
}

// Looks at a spread of the nodes. Any of these commands may have nothing to show.
static void browse(struct fuzzed_session *visit) {
    const struct model *model = debugger_model(visit->debugger);
    SCOPED(text) lines = {0};
    for (size_t i = 0; i < model->nodes.count; i += CEIL_DIV(model->nodes.count, MOST_BROWSED)) {
        SCOPED(text) name = {0};
        node_write_name(model->nodes.items[i], &name);
        const char *word = text_string(&name);
        text_printf(&lines, "pt %s -s\nni -a -d -t %s\nli -r -c %s\n", word, word, word);
    }
    text_add(&lines, "lt -f has_inf_or_nan\nls\nri\nwhy\n");
    status_free(type_lines(visit, text_string(&lines)));
}

// Models: the opening text is the path of one, and may go on, after a space, with that of a checkpoint.

static gdbg_status *run_model(struct bytes paths) {
    const char *space = strchr(paths.data, ' ');
    AUTO_FREE char *path = memory_string((struct bytes){paths.data, strcspn(paths.data, " ")});
    TRY(ALLOCATED(path));
    SCOPED(fuzzed_session) visit = {{.load.checkpoint = space ? space + 1 : NULL}};
    TRY(begin_visit(&visit, path, false));
    AUTO(page) page = NULL;
    TRY(page_new(true, &page));
    TRY(model_view(visit.debugger->session, page));
    read_page(&visit, page, false);
    status_free(type_lines(&visit, "run -n\ninfo variables\nls\nsave saved"));
    return NULL;
}

static void make_model_seeds(struct seed_sink sink) {
    const char *training = FIXTURE("training"), *older = FIXTURE("older.ckpt");
    const char *meta_graph = FIXTURE("training/model.ckpt-7.meta");
    seed_of_files(sink, "m", "m", FIXTURE("saved_model"));
    seed_of_files(sink, "m", "m", training);
    seed_of_files(sink, "m", "m", FIXTURE("logs"));
    seed_of_files(sink, "m c", "m", meta_graph, "c", older);
    // With no saver, variables are restored by name. `parts` is stored in slices.
    const char *bare = scratch_model(
        "seed", "renamed = VariableV2(dtype=float32, shape=(2,2))  parts = VariableV2(dtype=int32, shape=(2,200)) "
                "words = VariableV2(dtype=string, shape=(3))  out = ShapeN(renamed, renamed)");
    seed_of_files(sink, "m c", "m", bare, "c", older);
    seed_of_files(sink, "m c/model.ckpt-7", "m", bare, "c", training);
    seed_of_files(sink, "m", "m", DUMPED("saved_model"));
    seed_of_files(sink, "m/model.meta", "m", DUMPED("meta"));
    seed_of_files(sink, "m", "m", EXAMPLE_MODEL);
    seed_of_files(sink, "m", "m", "tests/formats/templates.pbtxt");
    seed_of_files(sink, "m", "m", scratch_meta_graph("seed", PIPELINE_GRAPH(9), PIPELINE_RUNNERS));
    seed_of_files(sink, "m", "m", scratch_model("seed", CALLS_GRAPH));
    seed_of_files(sink, "m", "m", scratch_model("seed", LOOP_GRAPH));
}

const struct fuzz_target model_target = {"model", run_model, make_model_seeds};

// Captures: the folder is "c".

static gdbg_status *run_capture(struct bytes opening) {
    (void)opening;
    SCOPED(fuzzed_session) visit = {0};
    TRY(begin_visit(&visit, "c", false));
    AUTO(page) page = NULL;
    TRY(page_new(true, &page));
    TRY(model_view(visit.debugger->session, page));
    read_page(&visit, page, false);
    shell_explain(visit.shell, true);
    return type_lines(&visit, "goto 1\nri\nwhy\nrun");
}

static void make_capture_seeds(struct seed_sink sink) { seed_of_files(sink, "", "c", FIXTURE("capture_1")); }

const struct fuzz_target capture_target = {"capture", run_capture, make_capture_seeds};

// Dumps: the root is the folder "r".

static gdbg_status *run_dump(struct bytes opening) {
    (void)opening;
    SCOPED(fuzzed_session) visit = {0};
    TRY(begin_visit(&visit, "r", true));
    TRY(type_lines(&visit, "lt"));
    browse(&visit);
    return NULL;
}

static void make_dump_seeds(struct seed_sink sink) {
    seed_of_files(sink, "", "r", "tests/dumps/format_1");
    seed_of_files(sink, "", "r", DUMPED("loop"));
    seed_of_files(sink, "", "r", DUMPED("training"));
    seed_of_files(sink, "", "r", DUMPED("workers"));
    SCOPED(arena) arena = {0};
    struct path_list modes = {0};
    assert_ok(folder_list(&arena, DUMPED("v2"), "*", &modes));
    for (size_t i = 0; i < modes.count; i++) seed_of_files(sink, "", "r", modes.items[i]);
}

const struct fuzz_target dump_target = {"dump", run_dump, make_dump_seeds};

// Commands: the opening text is a script. Its first line is a comment, whose second character chooses the model.

enum { CLASSIFIER, CALLING, LOOPING, QUEUEING, DEBUGGEE_COUNT };

static struct debuggee {
    const char *fetch, *target;
    struct text file;
} debuggees[DEBUGGEE_COUNT] = {{"loss", "train"}, {"out"}, {"out"}, {"batch"}};

static void keep_file(struct debuggee *debuggee, const char *path) {
    AUTO(mapped_file) file = NULL;
    assert_ok(mapped_file_open(path, &file));
    text_append(&debuggee->file, file->bytes.data, file->bytes.size);
}

static void prepare_debuggees(void) {
    if (debuggees[CLASSIFIER].file.size) return;
    AUTO(model) classifier = NULL;
    assert_ok(model_load(EXAMPLE_MODEL, NULL, &classifier));
    graph_def_export(classifier, GRAPH_DEF_ALL_VALUES, &debuggees[CLASSIFIER].file);
    keep_file(&debuggees[CALLING], scratch_model("debuggee", CALLS_GRAPH));
    keep_file(&debuggees[LOOPING], scratch_model("debuggee", LOOP_GRAPH));
    keep_file(&debuggees[QUEUEING], scratch_meta_graph("debuggee", PIPELINE_GRAPH(9), PIPELINE_RUNNERS));
}

static gdbg_status *run_commands(struct bytes script) {
    struct debuggee *debuggee = &debuggees[script.size > 1 ? (unsigned char)script.data[1] % DEBUGGEE_COUNT : 0];
    TRY(file_write("model", text_bytes(&debuggee->file)));
    const char *init = "init";
    SCOPED(fuzzed_session) visit = {{.fetches = {&debuggee->fetch, 1},
                                     .targets = {&debuggee->target, debuggee->target != NULL},
                                     .inits = {&init, 1}}};
    TRY(begin_visit(&visit, "model", false));
    return type_lines(&visit, script.data);
}

// After the quickest preparation that it works with. The comment's words teach the fuzzer the command's flags.
static void give_example(struct seed_sink sink, const struct command *command) {
    static const char *const preparations[] = {
        "", "step", "run -p", "break loss/Log\nrun", "feed learning_rate 2\nrun -t 7", "step\nstep\nback"};
    SCOPED(text) seed = {0};
    for (size_t i = 0; i < ARRAY_SIZE(preparations); i++) {
        text_truncate(&seed, 0);
        text_add(&seed, "#0 ");
        command_write_usage(command, &seed);
        text_printf(&seed, "\n%s\n%s", preparations[i], command->example);
        if (strstr(command->example, "commands.gdbg")) archive_add(&seed, "commands.gdbg", bytes_of("help"));
        if (status_ok(fuzz_target_run(&commands_target, text_bytes(&seed), SEED_PATIENCE))) break;
    }
    seed_give_text(sink, &seed);
}

static void make_command_seeds(struct seed_sink sink) {
    static const char *const scripts[] = {
        "#1\nbreak grown if iteration == 1\nrun\nbt\ninfo args\ninject a 7\nfinish\nnext\nrs -t 3\nrc\nlt\nexit",
        "#1\nwatch v if `v` > 20\nrun -t 5\npt grown -n 0\ntrend v\ngoto 1\ndiff 1 2\nfeed x 3\nrun -p\nlp -g node",
        "#2\ntbreak /doub/\ncont\nlsn\nlist\ninject doubled 3\nstep -t 9\ninfo variables\nexit --keep\nrun\ntrend "
        "doubled",
        "#3\nbreak --op Neg\nrun\ninfo queues\ninfo threads\nthread 1\nbt\ninject taken 4\ndelete\ncont\nrun -t "
        "9\ngoto 1",
        "#0\nrun -t 7\nwhy\nwhy loss\nhist loss/Log\nheat hidden/Relu\ntrend loss\npt loss/Log[0] -s\nlt -f has_nan",
        "#2\nsource script\nlt > listing\neval `out` -w out.npy\neval load(\"out.npy\")\n==> script\nrun\n# note\nlt",
    };
    for (size_t i = 0; i < ARRAY_SIZE(scripts); i++) sink.take(sink.context, bytes_of(scripts[i]));
    for (size_t i = 0; command_at(i); i++) give_example(sink, command_at(i));
}

const struct fuzz_target commands_target = {"commands", run_commands, make_command_seeds, prepare_debuggees};
