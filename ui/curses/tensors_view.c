// The tensor list: a list view that sorts, folds and narrows.
#include "ui/curses/list_view.h"

#include "src/panes/tree.h"

static gdbg_status *narrow(struct view *view) {
    struct list_view *self = (struct list_view *)view;
    if (!self->listing) return NULL;
    struct tree_shape shape = tree_shape(self->listing);
    shape.regex = view->search;
    return tree_reshape(self->listing, shape);
}

void tensors_view_show(struct view *view, const struct tensors_topic *topic, bool afresh) {
    struct list_view *self = (struct list_view *)view;
    struct listing *tree = NULL;
    gdbg_status *problem = tree_new(view->shell, topic, afresh ? NULL : self->listing, &tree);
    list_view_replace(self, tree, problem);
    if (!tree || !tree_shape(tree).regex) status_free(view_set_search(view, ""));
}

static void refresh(struct view *view) { tensors_view_show(view, NULL, false); }

// The next order, or the one that a column's title names; that one again is reversed.
static void choose_order(struct tree_shape *shape, const char *name) {
    enum tree_order order = (shape->order + 1) % ORDER_COUNT;
    for (enum tree_order each = 0; name && each < ORDER_COUNT; each++) {
        if (strcmp(name, tree_order_names[each]) == 0) order = each;
    }
    shape->reversed = order == shape->order && !shape->reversed;
    shape->order = order;
}

// A sorted list is flat, so there the key leads back to the layers.
static void choose_layers(struct tree_shape *shape) {
    shape->layers = !shape->layers || shape->order != ORDER_TIME || shape->reversed;
    shape->order = ORDER_TIME;
    shape->reversed = false;
}

static gdbg_status *obey(struct view *view, struct order order, struct reply *reply) {
    struct listing *tree = ((struct list_view *)view)->listing;
    if (!tree) return list_view_obey(view, order, reply);
    if (order.request == REQUEST_ALL) TRY(view_set_search(view, ""));
    struct tree_shape shape = tree_shape(tree);
    switch (order.request) {
    case REQUEST_SORT: choose_order(&shape, order.argument); break;
    case REQUEST_REVERSE: shape.reversed = !shape.reversed; break;
    case REQUEST_LAYERS: choose_layers(&shape); break;
    case REQUEST_PLUMBING: shape.plumbing = !shape.plumbing; break;
    case REQUEST_CANCEL:
    case REQUEST_ALL:
        reply->declined = !shape.chosen;
        if (!shape.chosen) return NULL;
        shape.chosen = false;
        break;
    case REQUEST_FOLDS: tree_toggle_folds(tree); return NULL;
    case REQUEST_SEARCH: return tree->count ? NULL : view_no_match(view);
    default: return list_view_obey(view, order, reply);
    }
    return tree_reshape(tree, shape);
}

static void hint(const struct view *view, const struct situation *situation, struct hints *hints) {
    const struct listing *tree = ((const struct list_view *)view)->listing;
    if (tree) {
        bool chosen = tree_shape(tree).chosen;
        bool is_open = false, is_on_fold = tree_is_on_fold(tree, &is_open);
        hints_add(hints, REQUEST_ENTER, !is_on_fold ? NULL : is_open ? "fold" : "unfold");
        if (pick_is_bad(listing_pick(tree))) hints_add(hints, REQUEST_WHY, NULL);
        if (chosen) hints_add(hints, REQUEST_ALL, NULL);
        if (tree_has_bad(tree)) hints_add(hints, REQUEST_NEXT_BAD, NULL);
        hints_add(hints, REQUEST_SEARCH, "narrow");
    }
    if (situation->stepping) {
        hints_add(hints, REQUEST_STEP, NULL);
        hints_add(hints, REQUEST_EXIT_STEPPER, "exit stepper");
    } else {
        hints_add(hints, REQUEST_RUN, NULL);
    }
    if (!situation->alarming) hints_add(hints, REQUEST_HUNT, NULL);
    if (!situation->alarming) hints_add(hints, REQUEST_CHECK, NULL);
    static const enum request more[] = {REQUEST_HIST, REQUEST_HEAT, REQUEST_TREND, REQUEST_SORT, REQUEST_LAYERS};
    for (size_t i = 0; tree && i < ARRAY_SIZE(more); i++) hints_add(hints, more[i], NULL);
    if (!situation->stepping) hints_add(hints, REQUEST_STEP, NULL);
}

static const struct view_class tensors_class = {
    KEYS_TENSORS, list_view_draw, obey, hint, list_view_pick, list_view_free, refresh, narrow,
};

gdbg_status *tensors_view_new(struct shell *shell, struct view **out) {
    struct list_view *self = NULL;
    TRY(list_view_new(&tensors_class, shell, sizeof *self, &self));
    self->heading_request = REQUEST_SORT;
    *out = &self->view;
    return NULL;
}
