// The views that are open, in the order in which they were visited.
#pragma once

#include "ui/curses/view.h"

enum { VIEW_HISTORY_LENGTH = 32 };

// A zeroed one is empty.
struct view_history {
    struct view *views[VIEW_HISTORY_LENGTH];
    size_t count, at;
};

void view_history_free(struct view_history *history);

// NULL only if it is empty.
struct view *view_history_front(const struct view_history *history);
// The view of a tab, or NULL.
struct view *view_history_find(const struct view_history *history, enum request tab);

// Takes over a view, or moves one that it has, and puts it in front. It closes the pages that `back` had left, another
// view of the same tab, and the oldest views once there are too many or they hold too much.
void view_history_push(struct view_history *history, struct view *view);
// Brings the one before (-1) or after (1) to the front.
MUST_USE gdbg_status *view_history_move(struct view_history *history, int direction);
void view_history_close(struct view_history *history, struct view *view);
