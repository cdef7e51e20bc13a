#include "src/panes/situation.h"

#include "base/path.h"
#include "src/debugger/queries.h"
#include "src/panes/variable_rows.h"

#include <inttypes.h>

static struct situation_key place_of(const struct debugger_state *state, const struct dump *dump) {
    if (!state->session) return (struct situation_key){.thread = state->thread};
    return (struct situation_key){state->at.run,
                                  state->thread,
                                  state->at.thread_run,
                                  state->in_run && state->run ? run_position(state->run) : 0,
                                  state->phase,
                                  state->edit_count,
                                  dump ? dump->entries.count : 0};
}

static bool model_has_queues(const struct model *model) {
    for (size_t id = 0; id < model->nodes.count; id++) {
        if (node_purpose(model->nodes.items[id]) == PURPOSE_QUEUE) return true;
    }
    return false;
}

bool situation_update(struct situation *situation, const struct shell *shell) {
    const struct debugger *debugger = shell_debugger(shell);
    const struct dump *dump = debugger_dump_at_hand(debugger);
    struct debugger_state state = debugger_state(debugger);
    struct situation now = {.live = state.session != NULL,
                            .paused = state.in_run && state.run,
                            .stepping = state.stepping,
                            .has_run = debugger_run_number(debugger) != 0 || !state.session,
                            .has_tensors = dump != NULL,
                            .alarming = state.session ? state.stop == STOP_FILTER || state.stop == STOP_FAILED
                                                      : dump && dump->error,
                            .wants_mouse = debugger_setting(debugger, SETTING_MOUSE_MODE),
                            .recorder = debugger_hold_dump(debugger),
                            .place = place_of(&state, dump)};
    now.model = debugger_model(debugger);
    now.has_variables = situation->model == now.model ? situation->has_variables : model_has_weights(now.model);
    now.has_queues = situation->model == now.model ? situation->has_queues : model_has_queues(now.model);
    now.has_threads = state.session && session_thread_count(state.session);
    now.has_profile = state.profile != NULL;
    bool moved = now.recorder != situation->recorder || memcmp(&now.place, &situation->place, sizeof now.place) != 0;
    situation_free(situation);
    *situation = now;
    return moved;
}

void situation_free(struct situation *situation) { recorder_release(STEAL(situation->recorder)); }

static void describe_stop(const struct debugger_state *state, struct text *out) {
    static const char *const reasons[] = {
        [STOP_NONE] = "finished",           [STOP_FINISHED] = "finished",     [STOP_FILTER] = "stopped by a filter",
        [STOP_BREAKPOINT] = "breakpoint",   [STOP_WATCHPOINT] = "watchpoint", [STOP_STEP] = "paused",
        [STOP_INTERRUPTED] = "interrupted", [STOP_FAILED] = "failed"};
    bool over = state->phase == PHASE_IDLE || (state->phase == PHASE_FINISHED && state->stop == STOP_STEP);
    text_add(out, reasons[over ? STOP_NONE : state->stop]);
    if (state->in_run && state->at.node)
        text_printf(out, " %s %s", state->phase == PHASE_FAILED ? "at" : "before", state->at.node->name);
    else if (state->stepping)
        text_add(out, ", stepper open");
}

static void describe_state(const struct debugger_state *state, const struct dump *dump, struct text *out) {
    if (state->session && state->at.run == 0)
        text_add(out, "nothing has run yet");
    else if (state->session)
        describe_stop(state, out);
    else if (dump && dump->error)
        text_printf(out, "dump of a run that failed: %s", dump->error);
    else
        text_add(out, "dump");
}

void situation_describe(const struct shell *shell, size_t width, struct row *out) {
    enum { WHOLE, WITHOUT_MAIN_THREAD, WITHOUT_MODEL };
    const struct debugger *debugger = shell_debugger(shell);
    struct debugger_state state = debugger_state(debugger);
    const char *path = state.path ? state.path : "";
    const struct dump *dump = debugger_dump_at_hand(debugger);
    const char *thread = state.session          ? debugger_thread_name(debugger, state.thread)
                         : dump && dump->thread ? dump->thread
                                                : MAIN_THREAD_NAME;
    bool has_run = !state.session || state.at.run;
    SCOPED(text) words = {0};
    if (state.session && shell_is_at_harm(shell))
        text_add(&words, "stopped at a NaN or Inf");
    else
        describe_state(&state, dump, &words);
    for (int brevity = WHOLE; brevity == WHOLE || (brevity <= WITHOUT_MODEL && row_width(out) > width); brevity++) {
        row_clear(out);
        if (*path && brevity < WITHOUT_MODEL)
            row_add(out, STYLE_PLAIN, "%s │ ", *path_name(path) ? path_name(path) : path);
        if (has_run) row_add(out, STYLE_PLAIN, "run %" PRIu64 " │ ", debugger_run_number(debugger));
        if (has_run && (brevity == WHOLE || strcmp(thread, MAIN_THREAD_NAME) != 0))
            row_add(out, STYLE_PLAIN, "%s │ ", thread);
        row_add(out, has_run ? STYLE_HEADING : STYLE_PLAIN, "%s", text_string(&words));
    }
}

uint64_t situation_run_beside(const struct shell *shell, int direction) {
    const struct debugger *debugger = shell_debugger(shell);
    uint64_t run = debugger_run_number(debugger);
    if (debugger_is_live(debugger)) return direction > 0 ? run + 1 : MAX(run, 1) - 1;
    const struct dump_runs *stored = debugger_state(debugger).stored_runs;
    for (size_t i = 0; i < stored->list.count; i++) {
        size_t beside = i + (size_t)direction;
        if (stored->list.items[i].run == run && beside < stored->list.count) return stored->list.items[beside].run;
    }
    return 0;
}
