#include "base/interrupt.h"
#include "src/commands/command.h"

#include "base/clock.h"
#include "base/encoding.h"
#include "base/file.h"
#include "base/number.h"
#include "src/commands/checking.h"
#include "src/commands/comparing.h"
#include "src/commands/parse.h"
#include "src/commands/shell_state.h"
#include "src/debugger/host.h"
#include "src/debugger/running.h"
#include "src/page/error.h"
#include "src/views/stop_view.h"
#include "src/views/why_view.h"

#include <errno.h>
#include <inttypes.h>

enum { DEFAULT_WIDTH = 100, DEFAULT_HEIGHT = 40, MOST_VISITED = 10, DEEPEST_SCRIPT = 16 };

static gdbg_status *cannot_log(const struct shell *shell) {
    return status_errno(errno, "--log-usage: cannot append to %s", shell->debugger->options->usage_log);
}

gdbg_status *shell_new(struct debugger *debugger, struct page_sink sink, struct shell **out) {
    AUTO(shell) shell = NULL;
    TRY(NEW(shell, 1));
    *shell = (struct shell){debugger, sink, DEFAULT_WIDTH};
    const char *log = debugger->options->usage_log;
    if (log) TRY(status_prefix(input_files_guard(&debugger->inputs, log, INPUT_ANY), "--log-usage"));
    if (log) shell->usage_log = fopen(log, "ae");
    if (log && !shell->usage_log) return cannot_log(shell);
    *out = STEAL(shell);
    return NULL;
}

static void forget_pages_after(struct shell *shell, size_t count) {
    while (shell->visited.count > count) page_release(shell->visited.items[--shell->visited.count]);
}

void shell_free(struct shell *shell) {
    if (!shell) return;
    forget_pages_after(shell, 0);
    free(shell->visited.items);
    page_release(shell->error_page);
    kept_comparison_release(shell->comparison);
    free(shell->repeatable);
    text_free(&shell->postponed);
    status_free(shell->failure);
    error_place_free(&shell->failure_place);
    if (shell->usage_log) fclose(shell->usage_log);
    free(shell);
}

void shell_set_interactive(struct shell *shell, struct page_sink sink) {
    shell->interactive = shell->debugger->interactive = true;
    shell->exit_status = 0;
    shell->sink = sink;
}

void shell_set_width(struct shell *shell, size_t columns) { shell->width = columns ? columns : DEFAULT_WIDTH; }

void shell_set_screen(struct shell *shell, struct screen screen) {
    shell->screen = screen;
    shell_set_width(shell, screen.columns);
}

struct screen shell_screen(const struct shell *shell) {
    struct screen screen = shell->screen;
    return (struct screen){screen.rows ? screen.rows : DEFAULT_HEIGHT, shell->width,
                           screen.colour && !shell->redirected, screen.utf8 && !shell->redirected};
}

bool shell_is_fresh(const struct shell *shell) { return shell->visited.count == 0; }

struct debugger *shell_debugger(const struct shell *shell) {
    return shell->debugger;
}

struct screen shell_terminal(const struct shell *shell) {
    return shell->screen;
}

bool shell_wants_pager(const struct shell *shell) { return debugger_setting(shell->debugger, SETTING_PAGER); }

bool shell_is_done(const struct shell *shell) {
    const struct debugger *debugger = shell->debugger;
    const struct host *host = debugger->driver.host;
    return shell->done || host_postpones(debugger) || (host && host->only_steps && !debugger->stepper.open);
}

bool shell_has_much_to_lose(const struct shell *shell, struct text *out) {
    enum { MANY_RUNS = 100, LONG_SECONDS = 10 };
    const struct debugger *debugger = shell->debugger;
    uint64_t runs = debugger->driver.furthest;
    if (debugger->driver.host || !runs || (runs < MANY_RUNS && shell->running_seconds < LONG_SECONDS)) return false;
    text_printf(out, "Quitting loses the history of %" PRIu64 " run%s", runs, PLURAL(runs));
    if (shell->running_seconds >= LONG_SECONDS) text_printf(out, ", which took %.0f s", shell->running_seconds);
    text_add(out, ".");
    return true;
}

bool shell_is_at_harm(const struct shell *shell) {
    return shell->debugger->stop == STOP_FILTER && shell->hunted_run == debugger_run_number(shell->debugger);
}

void shell_stay(struct shell *shell) { shell->done = false; }

int shell_exit_status(const struct shell *shell) { return shell->exit_status; }

void shell_describe_position(const struct shell *shell, struct text *out) {
    const struct debugger *debugger = shell->debugger;
    if (debugger_run_number(debugger)) text_printf(out, "run %" PRIu64, debugger_run_number(debugger));
    if (!debugger_is_live(debugger)) return;
    const char *thread = debugger_thread_name(debugger, MAIN_THREAD);
    if (strcmp(thread, MAIN_THREAD_NAME) != 0) text_printf(out, "%s%s", out->size ? " on " : "", thread);
    if (debugger->driver.phase == PHASE_FAILED)
        text_add(out, ", failed");
    else if (debugger->stepper.open)
        text_add(out, ", stepping");
}

// Showing pages

void shell_note_status(struct shell *shell, int exit_status) {
    if (shell->interactive) return;
    if (!shell->exit_status || exit_status == EXIT_INTERRUPTED) shell->exit_status = exit_status;
    shell->done |= exit_status == EXIT_INTERRUPTED;
}

void shell_note_failure(struct shell *shell, gdbg_status *error) {
    status_free(shell->failure);
    shell->failure = explain_run_error(shell->debugger, error, &shell->failure_place);
    shell_note_status(shell, EXIT_RUN_FAILED);
}

// Takes over `error`.
static void show_error(struct shell *shell, gdbg_status *error) {
    AUTO(gdbg_status) owned = error;
    struct debugger *debugger = shell->debugger;
    bool is_the_runs = debugger->run_has_failed && debugger->stop == STOP_FAILED;
    if (is_the_runs) {
        shell_note_failure(shell, STEAL(owned));
        owned = status_copy(shell->failure);
    }
    if (owned->code == GDBG_RESOURCE_EXHAUSTED) memory_take_failure();
    bool interrupted =
        owned->code == GDBG_CANCELLED && (!debugger->run_has_failed || *debugger_notifier(debugger)->interrupt);
    shell_note_status(shell, interrupted                ? EXIT_INTERRUPTED
                             : debugger->run_has_failed ? EXIT_RUN_FAILED
                                                        : EXIT_BAD_INPUT);
    AUTO(page) page = NULL;
    if (!status_ok(page_new(debugger->options->json, &page))) {
        debugger_notifier(debugger)->notice(debugger_notifier(debugger)->context, owned->message);
        return;
    }
    run_error_view(owned, is_the_runs ? &shell->failure_place : &(struct error_place){0}, page);
    if (shell->interactive && is_the_runs) failure_view(debugger, page);
    shell->sink.show(shell->sink.context, page, true);
    page_release(shell->error_page);
    shell->error_page = STEAL(page);
}

void shell_set_latest(struct shell *shell, struct page *page) {
    forget_pages_after(shell, shell->sink.navigate ? 0 : shell->visiting);
    if (shell->visited.count == MOST_VISITED) {
        page_release(shell->visited.items[0]);
        memmove(shell->visited.items, shell->visited.items + 1, --shell->visited.count * sizeof page);
    }
    if (status_ok(VEC_PUSH(&shell->visited, page))) page_retain(page);
    shell->visiting = shell->visited.count;
    shell->page_is_fresh = true;
}

void shell_show_latest(struct shell *shell) {
    if (shell->error_page)
        shell->sink.show(shell->sink.context, shell->error_page, true);
    else if (shell->page_is_fresh && shell->visiting)
        shell->sink.show(shell->sink.context, shell->visited.items[shell->visiting - 1], false);
}

static gdbg_status *write_page(const struct page *page, const char *path, const atomic_bool *interrupt) {
    AUTO(new_file) file = NULL;
    TRY(new_file_open(path, &file));
    SCOPED(row) row = {0};
    for (size_t i = 0; i < page_row_count(page) && !ferror(file->stream); i++) {
        if (*interrupt) return status_new(GDBG_CANCELLED, "interrupted; %s was not written", path);
        TRY(page_read_row(page, i, &row));
        fprintf(file->stream, "%s\n", text_string(&row.text));
    }
    return new_file_commit(file);
}

// Executing

static gdbg_status *guard_inputs(const struct input_files *inputs, const struct invocation *invocation) {
    for (const struct command_arg *arg = invocation->command->args; arg && arg->name; arg++) {
        if (arg->kind != ARG_OUTPUT) continue;
        const char *path = *(const char *const *)((const char *)invocation->args + arg->offset);
        if (path) TRY(input_files_guard(inputs, path, INPUT_ANY));
    }
    return invocation->redirection ? input_files_guard(inputs, invocation->redirection, INPUT_ANY) : NULL;
}

static gdbg_status *invoke(struct shell *shell, const char *line) {
    struct debugger *debugger = shell->debugger;
    SCOPED(invocation) invocation = {0};
    TRY(invocation_parse(line, &debugger->filters, &invocation));
    const struct command *command = invocation.command;
    if (command->live && !debugger_is_live(debugger)) {
        return status_new(GDBG_FAILED_PRECONDITION, "`%s` needs a model that runs, and these are only its dumps",
                          command->name);
    }
    TRY(guard_inputs(&debugger->inputs, &invocation));
    if (command->repeats && !shell->script_depth) shell->repeatable = memory_string(bytes_of(line));
    AUTO(page) page = NULL;
    TRY(page_new(debugger->options->json, &page));
    shell->redirected = invocation.redirection != NULL;
    const atomic_bool *heeded = interrupt_heed(debugger_notifier(debugger)->interrupt);
    uint64_t furthest = debugger->driver.furthest;
    double started = clock_seconds();
    gdbg_status *error = command->run(shell, invocation.args, page);
    if (debugger->driver.furthest > furthest && !command->navigates)
        shell->running_seconds += clock_seconds() - started;
    interrupt_heed(heeded);
    TRY(error);
    struct page *shown = shell->revisited ? STEAL(shell->revisited) : page;
    if (invocation.redirection) TRY(write_page(shown, invocation.redirection, debugger_notifier(debugger)->interrupt));
    if (!command->navigates && page_row_count(page)) shell_set_latest(shell, page);
    shell->sink.show(shell->sink.context, shown, false);
    return NULL;
}

static void log_usage(struct shell *shell, const char *line, double seconds, bool failed) {
    char when[32];
    struct tm parts;
    strftime(when, sizeof when, "%FT%TZ", gmtime_r(&(time_t){time(NULL)}, &parts));
    SCOPED(text) printable = {0};
    text_add_printable(&printable, bytes_of(line));
    fprintf(shell->usage_log, "%s\t%.6f\t%s\t%s\n", when, seconds, failed ? "failed" : "ok", text_string(&printable));
    if (fflush(shell->usage_log) == 0) return;
    AUTO(gdbg_status) error = cannot_log(shell);
    notify(debugger_notifier(shell->debugger), "Warning: %s", error->message);
    fclose(STEAL(shell->usage_log));
}

// Ctrl-C has paused a run, or come too late to stop the command: either way a script goes no further.
static void note_interrupt(struct shell *shell) {
    struct debugger *debugger = shell->debugger;
    bool paused = debugger_is_live(debugger) && debugger->driver.interrupted;
    debugger->driver.interrupted = false;
    if (!atomic_exchange(debugger_notifier(debugger)->interrupt, false) && !paused) return;
    shell_note_status(shell, EXIT_INTERRUPTED);
    shell->script_interrupted = shell->script_depth > 0;
}

void shell_execute(struct shell *shell, const char *line) {
    line = without_byte_order_mark(bytes_of(line)).data;
    line += strspn(line, BLANKS);
    AUTO_FREE char *previous = STEAL(shell->repeatable);
    if (!*line && previous && shell->interactive && !shell->script_depth) line = previous;
    if (!*line || *line == '#') {
        note_interrupt(shell);
        return;
    }
    shell->debugger->run_has_failed = shell->page_is_fresh = false;
    page_release(STEAL(shell->error_page));
    double started = clock_seconds();
    gdbg_status *error = invoke(shell, line);
    if (host_postpones(shell->debugger)) {
        if (error) text_printf(&shell->postponed, "%s\n", line); // else it is a script, which has seen to itself
        status_free(error);
        return;
    }
    if (shell->debugger->driver.host) shell->debugger->driver.host->runs_in_order = 0;
    if (shell->usage_log) log_usage(shell, line, clock_seconds() - started, error != NULL);
    if (error) show_error(shell, error);
    notify_if_memory_ran_short(debugger_notifier(shell->debugger));
    note_interrupt(shell);
}

static void execute_lines(struct shell *shell, char *rest) {
    shell->script_depth++;
    while (rest && !shell_is_done(shell) && !shell->script_interrupted) shell_execute(shell, strsep(&rest, "\r\n"));
    if (rest && *rest && !shell->done && !shell->script_interrupted) text_printf(&shell->postponed, "%s\n", rest);
    if (--shell->script_depth == 0) shell->script_interrupted = false;
    shell->debugger->run_has_failed = false;
}

void shell_execute_postponed(struct shell *shell, struct page_sink sink) {
    SCOPED(text) lines = shell->postponed;
    shell->postponed = (struct text){0};
    shell->sink = sink;
    execute_lines(shell, lines.data);
}

void shell_execute_instead(struct shell *shell, const char *line, struct page_sink sink) {
    SCOPED(text) lines = shell->postponed;
    shell->postponed = (struct text){0};
    shell->debugger->driver.host->runs_in_order = 0;
    shell->sink = sink;
    shell_execute(shell, line);
    const char *end = strchr(text_string(&lines), '\n');
    if (end && end[1]) text_add(&shell->postponed, end + 1);
}

void shell_forget_postponed(struct shell *shell) {
    text_truncate(&shell->postponed, 0);
    shell->debugger->driver.host->runs_in_order = 0;
}

gdbg_status *shell_source(struct shell *shell, const char *path) {
    if (shell->script_depth == DEEPEST_SCRIPT)
        return INVALID("%s: scripts are nested more than %d deep", path, DEEPEST_SCRIPT);
    AUTO(mapped_file) file = NULL;
    TRY(mapped_file_open(path, &file));
    AUTO_FREE char *script = memory_string(file->bytes);
    TRY(ALLOCATED(script));
    if (strlen(script) != file->bytes.size) return INVALID("%s is not UTF-8 text", path);
    TRY(input_files_add(&shell->debugger->inputs, path, INPUT_SCRIPT));
    execute_lines(shell, script);
    return NULL;
}

void shell_execute_file(struct shell *shell, const char *path) {
    gdbg_status *error = shell_source(shell, path);
    if (error) show_error(shell, error);
}

static gdbg_status *run_plainly(struct shell *shell, struct page *page) {
    struct debugger *debugger = shell->debugger;
    int64_t times = (int64_t)MAX(debugger_planned_runs(debugger), 1);
    TRY(debugger_run(debugger, &(struct run_order){.times = times, .unwatched = true}));
    return results_view(debugger, shell->width, page);
}

static void show_own_page(struct shell *shell, gdbg_status *(*fill)(struct shell *shell, struct page *page)) {
    AUTO(page) page = NULL;
    gdbg_status *error = page_new(shell->debugger->options->json, &page);
    if (!error) error = fill(shell, page);
    if (!error && !shell->interactive) shell_set_latest(shell, page);
    if (error)
        show_error(shell, error);
    else
        shell->sink.show(shell->sink.context, page, false);
    note_interrupt(shell);
}

void shell_run_plainly(struct shell *shell) {
    if (debugger_is_live(shell->debugger))
        show_own_page(shell, run_plainly);
    else
        shell_execute(shell, "lt");
}

static void show_nothing(void *context, struct page *page, bool failed) { (void)context, (void)page, (void)failed; }

static void do_action(struct shell *shell, gdbg_status *(*fill)(struct shell *shell, struct page *page), bool shown) {
    struct page_sink sink = shell->sink;
    if (!shown) shell->sink.show = show_nothing;
    show_own_page(shell, fill);
    shell->sink = sink;
}

void shell_explain(struct shell *shell, bool shown) {
    do_action(shell, hunt_and_explain, shown);
    shell->hunted_run = debugger_run_number(shell->debugger);
}

void shell_check(struct shell *shell, bool shown, bool stays) {
    do_action(shell, stays ? check_program_and_stay : check_program, shown);
}

static gdbg_status *greet(struct shell *shell, struct page *page) {
    return greeting_view(shell->debugger, shell->width, page);
}

void shell_greet(struct shell *shell) { show_own_page(shell, greet); }
