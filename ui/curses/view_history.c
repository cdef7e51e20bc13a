#include "ui/curses/view_history.h"

enum { MOST_BYTES = 1 << 30 };

void trail_free(struct trail *trail) {
    while (trail->count) view_free(trail->views[--trail->count]);
}

struct view *trail_front(const struct trail *trail) {
    return trail->count ? trail->views[trail->at] : NULL;
}

struct view *trail_find(const struct trail *trail, enum request tab) {
    for (size_t i = 0; i < trail->count && tab != REQUEST_NONE; i++) {
        if (trail->views[i]->tab == tab) return trail->views[i];
    }
    return NULL;
}

static void take_out(struct trail *trail, const struct view *view) {
    for (size_t i = 0; i < trail->count; i++) {
        if (trail->views[i] != view) continue;
        memmove(trail->views + i, trail->views + i + 1, (--trail->count - i) * sizeof(struct view *));
        if (trail->at >= i && trail->at) trail->at--;
        return;
    }
}

void trail_close(struct trail *trail, struct view *view) {
    take_out(trail, view);
    view_free(view);
}

static size_t bytes_held(const struct trail *trail) {
    size_t bytes = 0;
    for (size_t i = 0; i < trail->count; i++) bytes += trail->views[i]->bytes;
    return bytes;
}

void trail_push(struct trail *trail, struct view *view) {
    for (size_t i = trail->count; i-- > trail->at + 1;) {
        if (trail->views[i] != view && !trail->views[i]->class->refresh) trail_close(trail, trail->views[i]);
    }
    take_out(trail, view);
    trail_close(trail, trail_find(trail, view->tab));
    while (trail->count == TRAIL_LENGTH || (trail->count && bytes_held(trail) + view->bytes > MOST_BYTES)) {
        size_t oldest = 0; // but the lists, which are few and keep the user's place, stay for as long as any
        while (oldest < trail->count && trail->views[oldest]->class->refresh) oldest++;
        if (oldest == trail->count) break;
        trail_close(trail, trail->views[oldest]);
    }
    size_t at = trail->count ? trail->at + 1 : 0;
    memmove(trail->views + at + 1, trail->views + at, (trail->count++ - at) * sizeof(struct view *));
    trail->views[trail->at = at] = view;
}

gdbg_status *trail_move(struct trail *trail, int direction) {
    if (direction < 0 ? trail->at == 0 : trail->at + 1 >= trail->count)
        return status_new(GDBG_OUT_OF_RANGE, "there is no %s view", direction < 0 ? "earlier" : "later");
    trail->at += (size_t)direction;
    return NULL;
}
