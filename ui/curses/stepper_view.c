// The stepper: a list view of the paused run's nodes.
#include "ui/curses/list_view.h"

#include "src/panes/steps.h"

static void refresh(struct view *view) {
    struct list_view *self = (struct list_view *)view;
    struct listing *steps = NULL;
    gdbg_status *problem = steps_new(view->shell, self->listing, &steps);
    list_view_replace(self, steps, problem);
}

static void hint(const struct view *view, const struct situation *situation, struct hints *hints) {
    static const enum request stepping[] = {
        REQUEST_STEP,         REQUEST_STEP_OVER, REQUEST_CONTINUE,      REQUEST_STEP_BACK, REQUEST_BREAKPOINT,
        REQUEST_EXIT_STEPPER, REQUEST_FINISH,    REQUEST_CONTINUE_BACK, REQUEST_ENTER,     REQUEST_NEXT_LINK};
    for (size_t i = 0; i < (situation->stepping ? ARRAY_SIZE(stepping) : 1); i++) hints_add(hints, stepping[i], NULL);
    if (!((const struct list_view *)view)->listing) hints_add(hints, REQUEST_RUN, NULL);
}

static const struct view_class stepper_class = {
    KEYS_NONE, list_view_draw, list_view_obey, hint, list_view_pick, list_view_free, refresh,
};

gdbg_status *stepper_view_new(struct shell *shell, struct view **out) {
    struct list_view *self = NULL;
    TRY(list_view_new(&stepper_class, shell, sizeof *self, &self));
    self->detail_rows = 9;
    *out = &self->view;
    return NULL;
}
