// The public calls that execute a command and read its page.
#include "src/commands/shell_state.h"
#include "ui/library/api_entry.h"
#include "ui/library/shared_debugger.h"
#include "ui/library/wrapper.h"

// Written out at once, since a page's lazy rows need the debugger to stay where it was.
struct gdbg_page {
    struct text text, json;
    bool failed;
    gdbg_status *lost; // why it could not be written out
};

const char *gdbg_page_text(const gdbg_page *page) { return text_string(&page->text); }

const char *gdbg_page_json(const gdbg_page *page) { return page->json.size ? page->json.data : "{}"; }

bool gdbg_page_failed(const gdbg_page *page) { return page->failed; }

void gdbg_page_free(gdbg_page *page) {
    if (!page) return;
    text_free(&page->text);
    text_free(&page->json);
    status_free(page->lost);
    free(page);
}
DEFINE_AUTO(gdbg_page, gdbg_page_free)

static gdbg_status *write_out(const struct page *page, gdbg_page *out) {
    text_truncate(&out->text, 0);
    text_truncate(&out->json, 0);
    SCOPED(row) row = {0};
    for (size_t i = 0; i < page_row_count(page); i++) {
        TRY(page_read_row(page, i, &row));
        text_printf(&out->text, "%s\n", text_string(&row.text));
    }
    TRY(text_status(&out->text));
    return page_read_json(page, &out->json);
}

static void keep_page(void *context, struct page *page, bool failed) {
    gdbg_page *kept = context;
    if (kept->failed || kept->lost) return;
    kept->failed = failed;
    kept->lost = write_out(page, kept);
}

static gdbg_status *execute_lines(struct debugger *debugger, char *lines, gdbg_page *page) {
    AUTO(shell) shell = NULL;
    TRY(shell_new(debugger, (struct page_sink){keep_page, page}, &shell));
    const struct host *host = debugger->driver.host;
    if (debugger->driver.phase == PHASE_FAILED && host->failure) shell_note_failure(shell, status_copy(host->failure));
    while (lines && !page->failed && !page->lost && !shell_is_done(shell)) shell_execute(shell, strsep(&lines, "\r\n"));
    if (!host_postpones(debugger)) return STEAL(page->lost);
    return status_new(GDBG_FAILED_PRECONDITION, "the command needs a run that the program has not asked for");
}

// Whatever a front end has postponed is to go on afterwards.
static gdbg_status *execute_between_runs(struct shared_debugger *shared, char *lines, gdbg_page *page) {
    AUTO(session_snapshot) changes = NULL;
    TRY(host_borrow(shared->debugger, &changes));
    uint64_t runs_in_order = shared->host.runs_in_order;
    shared->options.json = true;
    AUTO(gdbg_status) error = execute_lines(shared->debugger, lines, page);
    shared->options.json = false;
    AUTO(gdbg_status) late = host_give_back(shared->debugger, changes);
    shared->host.runs_in_order = runs_in_order;
    return error ? STEAL(error) : STEAL(late);
}

gdbg_status *gdbg_session_execute(gdbg_session *session, const char *command, gdbg_page **out) {
    REQUIRE_SESSION(session);
    REQUIRE(command);
    REQUIRE(out);
    if (!session->wrapper) return status_new(GDBG_FAILED_PRECONDITION, "commands need a debug wrapper");
    SCOPED(api_entry) api = api_enter();
    AUTO(gdbg_page) page = NULL;
    TRY(NEW(page, 1));
    AUTO_FREE char *lines = memory_string(bytes_of(command));
    TRY(ALLOCATED(lines));

    struct engine *engine = session->engine;
    struct shared_debugger *shared = wrapper_debugger(session->wrapper);
    struct caller caller = {0};
    SCOPED(turn) turn = {0};
    TRY(engine_take(engine, &caller, &turn));
    TRY(shared_debugger_take(shared, &caller));
    session_lock_keep_turn(&engine->lock, shared->notifier.interrupt);
    session_hand_over(engine->session, shared->notifier.interrupt);
    gdbg_status *error = execute_between_runs(shared, lines, page);
    session_lock_keep_turn(&engine->lock, NULL);
    shared_debugger_leave(shared);
    TRY(error);
    *out = STEAL(page);
    return NULL;
}
