// The graph: a list view of boxes and edges.
#include "ui/curses/list_view.h"

#include "src/panes/diagram.h"

struct diagram_view {
    struct list_view list;
    struct text centre; // a link to the tensor under the cursor, which lasts when the debugger moves
};

static void note_centre(struct diagram_view *self) {
    struct pick pick = list_view_pick(&self->list.view);
    if (!pick.node) return;
    text_truncate(&self->centre, 0);
    text_add(&self->centre, "pt ");
    pick_write_tensor(pick, &self->centre);
}

void diagram_view_centre(struct view *view, struct pick centre, const struct view *from) {
    struct diagram_view *self = (struct diagram_view *)view;
    const struct listing *like =
        from && from->class->draw == list_view_draw ? ((const struct list_view *)from)->listing : NULL;
    struct listing *diagram = NULL;
    gdbg_status *problem = diagram_new(view->shell, centre, like, &diagram);
    list_view_replace(&self->list, diagram, problem);
    self->list.recentres = true;
    note_centre(self);
}

static void refresh(struct view *view) {
    diagram_view_centre(view, pick_from_link(view->shell, text_string(&((struct diagram_view *)view)->centre)), view);
}

static gdbg_status *obey(struct view *view, struct order order, struct reply *reply) {
    struct diagram_view *self = (struct diagram_view *)view;
    if (self->list.listing && (order.request == REQUEST_TO_INPUT || order.request == REQUEST_TO_CONSUMER))
        TRY(diagram_follow(self->list.listing, order.request == REQUEST_TO_INPUT ? -1 : 1));
    else
        TRY(list_view_obey(view, order, reply));
    note_centre(self);
    return NULL;
}

static void hint(const struct view *view, const struct situation *situation, struct hints *hints) {
    const struct listing *diagram = ((const struct list_view *)view)->listing;
    (void)situation;
    if (diagram) {
        hints_add(hints, REQUEST_ENTER, diagram_is_on_layer(diagram) ? "unfold" : NULL);
        if (pick_is_bad(listing_pick(diagram))) hints_add(hints, REQUEST_WHY, NULL);
        hints_add(hints, REQUEST_LEFT, "fold");
    }
    static const enum request more[] = {REQUEST_TO_INPUT, REQUEST_TO_CONSUMER, REQUEST_NEXT_BAD, REQUEST_NEIGHBOURS,
                                        REQUEST_PRINT,    REQUEST_HIST,        REQUEST_SEARCH};
    for (size_t i = 0; diagram && i < ARRAY_SIZE(more); i++)
        hints_add(hints, more[i], more[i] == REQUEST_NEIGHBOURS ? "all edges" : NULL);
    hints_add(hints, REQUEST_RUN, NULL);
}

static void diagram_view_free(struct view *view) {
    text_free(&((struct diagram_view *)view)->centre);
    list_view_free(view);
}

static const struct view_class diagram_class = {
    KEYS_GRAPH, list_view_draw, obey, hint, list_view_pick, diagram_view_free, refresh,
};

gdbg_status *diagram_view_new(struct shell *shell, struct view **out) {
    struct list_view *self = NULL;
    TRY(list_view_new(&diagram_class, shell, sizeof(struct diagram_view), &self));
    self->detail_rows = 0;
    *out = &self->view;
    return NULL;
}
