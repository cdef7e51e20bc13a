// The variables: a list view of them, layer by layer.
#include "ui/curses/list_view.h"

#include "src/panes/variables.h"

static void refresh(struct view *view) {
    struct list_view *self = (struct list_view *)view;
    struct listing *variables = NULL;
    gdbg_status *problem = variables_new(view->shell, self->listing, &variables);
    list_view_replace(self, variables, problem);
}

static void hint(const struct view *view, const struct situation *situation, struct hints *hints) {
    const struct listing *variables = ((const struct list_view *)view)->listing;
    (void)situation;
    if (!variables) return;
    hints_add(hints, REQUEST_ENTER, NULL);
    if (pick_is_bad(listing_pick(variables))) hints_add(hints, REQUEST_WHY, NULL);
    if (variables_can_open(variables)) hints_add(hints, REQUEST_RIGHT, "slots");
    static const enum request more[] = {REQUEST_HIST,   REQUEST_TREND,    REQUEST_RUN,  REQUEST_HEAT,
                                        REQUEST_SEARCH, REQUEST_NEXT_BAD, REQUEST_CHECK};
    for (size_t i = 0; i < ARRAY_SIZE(more); i++) hints_add(hints, more[i], NULL);
}

static const struct view_class variables_class = {
    KEYS_NONE, list_view_draw, list_view_obey, hint, list_view_pick, list_view_free, refresh,
};

gdbg_status *variables_view_new(struct shell *shell, struct view **out) {
    struct list_view *self = NULL;
    TRY(list_view_new(&variables_class, shell, sizeof *self, &self));
    self->detail_rows = 6;
    *out = &self->view;
    return NULL;
}
