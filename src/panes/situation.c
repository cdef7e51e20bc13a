#include "src/panes/situation.h"

#include "base/path.h"
#include "src/commands/command.h"

#include <inttypes.h>

static struct place place_of(const struct debugger *debugger) {
    const struct driver *driver = &debugger->driver;
    const struct dump *dump = debugger_dump_at_hand(debugger);
    if (!debugger->session) return (struct place){.thread = debugger->thread};
    const struct run *run = driver_in_run(driver) ? driver_current_run(driver) : NULL;
    return (struct place){driver->at.run,
                          debugger->thread,
                          driver->at.thread_run,
                          run ? run_position(run) : 0,
                          driver->phase,
                          driver->timeline.edits_made,
                          dump ? dump->entries.count : 0};
}

bool situation_update(struct situation *situation, const struct shell *shell) {
    const struct debugger *debugger = shell->debugger;
    const struct dump *dump = debugger_dump_at_hand(debugger);
    struct situation now = {
        .live = debugger->session != NULL,
        .paused = debugger->session && driver_in_run(&debugger->driver) && driver_current_run(&debugger->driver),
        .stepping = debugger->stepper.open,
        .has_run = debugger_run_number(debugger) != 0 || !debugger->session,
        .has_tensors = dump != NULL,
        .alarming =
            debugger->session ? debugger->stop == STOP_FILTER || debugger->stop == STOP_FAILED : dump && dump->error,
        .wants_mouse = debugger->config.values[SETTING_MOUSE_MODE],
        .recorder = debugger->recorder ? recorder_retain(debugger->recorder) : NULL,
        .place = place_of(debugger)};
    bool moved = now.recorder != situation->recorder || memcmp(&now.place, &situation->place, sizeof now.place) != 0;
    situation_free(situation);
    *situation = now;
    return moved;
}

void situation_free(struct situation *situation) { recorder_release(STEAL(situation->recorder)); }

static void describe_stop(const struct debugger *debugger, struct text *out) {
    static const char *const reasons[] = {
        [STOP_NONE] = "finished",           [STOP_FINISHED] = "finished",     [STOP_FILTER] = "stopped by a filter",
        [STOP_BREAKPOINT] = "breakpoint",   [STOP_WATCHPOINT] = "watchpoint", [STOP_STEP] = "paused",
        [STOP_INTERRUPTED] = "interrupted", [STOP_FAILED] = "failed"};
    const struct driver *driver = &debugger->driver;
    bool over = driver->phase == PHASE_IDLE || (driver->phase == PHASE_FINISHED && debugger->stop == STOP_STEP);
    text_add(out, reasons[over ? STOP_NONE : debugger->stop]);
    if (driver_in_run(driver) && driver->at.node)
        text_printf(out, " %s %s", driver->phase == PHASE_FAILED ? "at" : "before", driver->at.node->name);
    else if (debugger->stepper.open)
        text_add(out, ", stepper open");
}

static void describe_state(const struct debugger *debugger, const struct dump *dump, struct text *out) {
    if (debugger->session && debugger->driver.at.run == 0)
        text_add(out, "nothing has run yet");
    else if (debugger->session)
        describe_stop(debugger, out);
    else if (dump && dump->error)
        text_printf(out, "dump of a run that failed: %s", dump->error);
    else
        text_add(out, "dump");
}

void situation_describe(const struct shell *shell, size_t width, struct row *out) {
    enum { WHOLE, WITHOUT_MAIN_THREAD, WITHOUT_MODEL };
    const struct debugger *debugger = shell->debugger;
    const char *path = debugger->options->path ? debugger->options->path : "";
    const struct dump *dump = debugger_dump_at_hand(debugger);
    const char *thread = debugger->session      ? driver_thread_name(&debugger->driver, debugger->thread)
                         : dump && dump->thread ? dump->thread
                                                : MAIN_THREAD_NAME;
    bool has_run = !debugger->session || debugger->driver.at.run;
    SCOPED(text) state = {0};
    describe_state(debugger, dump, &state);
    for (int brevity = WHOLE; brevity == WHOLE || (brevity <= WITHOUT_MODEL && row_width(out) > width); brevity++) {
        row_clear(out);
        if (*path && brevity < WITHOUT_MODEL)
            row_add(out, STYLE_PLAIN, "%s │ ", *path_name(path) ? path_name(path) : path);
        if (has_run) row_add(out, STYLE_PLAIN, "run %" PRIu64 " │ ", debugger_run_number(debugger));
        if (has_run && (brevity == WHOLE || strcmp(thread, MAIN_THREAD_NAME) != 0))
            row_add(out, STYLE_PLAIN, "%s │ ", thread);
        row_add(out, has_run ? STYLE_HEADING : STYLE_PLAIN, "%s", text_string(&state));
    }
}

uint64_t situation_run_beside(const struct shell *shell, int direction) {
    const struct debugger *debugger = shell->debugger;
    uint64_t run = debugger_run_number(debugger);
    if (debugger->session) return direction > 0 ? run + 1 : MAX(run, 1) - 1;
    const struct dump_runs *stored = &debugger->stored_runs;
    for (size_t i = 0; i < stored->list.count; i++) {
        size_t beside = i + (size_t)direction;
        if (stored->list.items[i].run == run && beside < stored->list.count) return stored->list.items[beside].run;
    }
    return 0;
}
