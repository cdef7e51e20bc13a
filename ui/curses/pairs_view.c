// A comparison: a list view of its tensors, side by side.
#include "ui/curses/list_view.h"

#include "src/panes/pairs.h"

static gdbg_status *obey(struct view *view, struct order order, struct reply *reply) {
    struct listing *pairs = ((struct list_view *)view)->listing;
    if (order.request == REQUEST_NEXT_BAD || order.request == REQUEST_PREVIOUS_BAD) {
        bool found = listing_find(pairs, NULL, order.request == REQUEST_NEXT_BAD ? 1 : -1);
        return found ? NULL : status_new(GDBG_NOT_FOUND, "no tensor differs");
    }
    TRY(list_view_obey(view, order, reply));
    if (order.request != REQUEST_ENTER && !reply->command.size) return NULL;
    text_truncate(&reply->command, 0); // which would open side A alone
    pairs_write_command(pairs, &reply->command);
    return NULL;
}

static void hint(const struct view *view, const struct situation *situation, struct hints *hints) {
    (void)view, (void)situation;
    hints_add(hints, REQUEST_ENTER, "elements");
    hints_add(hints, REQUEST_NEXT_BAD, "next difference");
    hints_add(hints, REQUEST_SEARCH, NULL);
    hints_add(hints, REQUEST_NODE_INFO, "A's node");
}

static const struct view_class pairs_class = {KEYS_NONE, list_view_draw, obey, hint, list_view_pick, list_view_free};

gdbg_status *pairs_view_new(struct shell *shell, struct page *page, struct view **out) {
    AUTO(listing) pairs = NULL;
    TRY(pairs_new(shell, page, &pairs));
    struct list_view *self = NULL;
    TRY(list_view_new(&pairs_class, shell, sizeof *self, &self));
    list_view_replace(self, STEAL(pairs), NULL);
    self->recentres = true;
    *out = &self->view;
    return NULL;
}
