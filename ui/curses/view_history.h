// The views that are open, in the order in which they were visited.
#pragma once

#include "ui/curses/view.h"

enum { TRAIL_LENGTH = 32 };

// A zeroed one is empty.
struct trail {
    struct view *views[TRAIL_LENGTH];
    size_t count, at;
};

void trail_free(struct trail *trail);

// NULL only if it is empty.
struct view *trail_front(const struct trail *trail);
// The view of a tab, or NULL.
struct view *trail_find(const struct trail *trail, enum request tab);

// Takes over a view, or moves one that it has, and puts it in front. It closes the pages that `back` had left, another
// view of the same tab, and the oldest views once there are too many or they hold too much.
void trail_push(struct trail *trail, struct view *view);
// Brings the one before (-1) or after (1) to the front.
MUST_USE gdbg_status *trail_move(struct trail *trail, int direction);
void trail_close(struct trail *trail, struct view *view);
