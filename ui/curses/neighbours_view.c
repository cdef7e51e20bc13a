// A list view of one node between its inputs and its consumers.
#include "ui/curses/list_view.h"

#include "src/panes/neighbours.h"

struct neighbours_view {
    struct list_view list;
    struct text centre; // a link to the node, which lasts when the debugger moves
};

static void note_centre(struct neighbours_view *self) {
    if (!self->list.listing || !self->list.listing->count) return;
    text_truncate(&self->centre, 0);
    text_add(&self->centre, "pt ");
    pick_write_tensor(neighbours_centre(self->list.listing), &self->centre);
}

void neighbours_view_centre(struct view *view, struct pick centre) {
    struct neighbours_view *self = (struct neighbours_view *)view;
    struct listing *neighbours = NULL;
    gdbg_status *problem = neighbours_new(view->shell, centre, &neighbours);
    list_view_replace(&self->list, neighbours, problem);
    note_centre(self);
}

static void refresh(struct view *view) {
    neighbours_view_centre(view, pick_from_link(view->shell, text_string(&((struct neighbours_view *)view)->centre)));
}

static gdbg_status *obey(struct view *view, struct order order, struct reply *reply) {
    TRY(list_view_obey(view, order, reply));
    note_centre((struct neighbours_view *)view);
    return NULL;
}

static void hint(const struct view *view, const struct situation *situation, struct hints *hints) {
    (void)situation;
    hints_add(hints, REQUEST_LEFT, "input");
    hints_add(hints, REQUEST_RIGHT, "consumer");
    if (pick_is_bad(list_view_pick(view))) hints_add(hints, REQUEST_WHY, NULL);
    static const enum request more[] = {REQUEST_PRINT,   REQUEST_NODE_INFO, REQUEST_BREAKPOINT, REQUEST_INPUTS,
                                        REQUEST_OUTPUTS, REQUEST_HIST,      REQUEST_HEAT};
    for (size_t i = 0; i < ARRAY_SIZE(more); i++) hints_add(hints, more[i], NULL);
}

static void neighbours_view_free(struct view *view) {
    text_free(&((struct neighbours_view *)view)->centre);
    list_view_free(view);
}

static const struct view_class neighbours_class = {
    KEYS_NONE, list_view_draw, obey, hint, list_view_pick, neighbours_view_free, refresh,
};

gdbg_status *neighbours_view_new(struct shell *shell, struct view **out) {
    struct list_view *self = NULL;
    TRY(list_view_new(&neighbours_class, shell, sizeof(struct neighbours_view), &self));
    *out = &self->view;
    return NULL;
}
