// What the lists share: a listing in one pane, and the row under its cursor in another.
#pragma once

#include "src/panes/listing.h"
#include "ui/curses/links.h"
#include "ui/curses/scroll.h"
#include "ui/curses/view.h"

struct list_view {
    struct view view;
    struct listing *listing; // NULL if there is none, for the reason in `problem`
    gdbg_status *problem;
    enum request heading_request; // for a click on a column's title
    size_t detail_rows; // that it would like, under the list; with 0 the detail pane goes there only if asked for
    bool recentres;     // the next drawing has the cursor in the middle

    // As last drawn.
    struct window window;
    struct area rows;
    struct page *detail;
    size_t detail_shown;
    struct link_cursor link; // in the detail pane
};

// `size` is that of a struct that starts with a list_view.
MUST_USE gdbg_status *list_view_new(const struct view_class *class, struct shell *shell, size_t size,
                                    struct list_view **out);
// Takes over a new listing, or the reason that there is none.
void list_view_replace(struct list_view *self, struct listing *listing, gdbg_status *problem);

// For a view_class.
gdbg_status *list_view_draw(struct view *view, struct view_frame *frame);
gdbg_status *list_view_obey(struct view *view, struct order order, struct reply *reply);
struct pick list_view_pick(const struct view *view);
void list_view_free(struct view *view);
