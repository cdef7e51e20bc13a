#include "ui/curses/view_history.h"

enum { MOST_BYTES = 1 << 30 };

void view_history_free(struct view_history *history) {
    while (history->count) view_free(history->views[--history->count]);
}

struct view *view_history_front(const struct view_history *history) {
    return history->count ? history->views[history->at] : NULL;
}

struct view *view_history_find(const struct view_history *history, enum request tab) {
    for (size_t i = 0; i < history->count && tab != REQUEST_NONE; i++) {
        if (history->views[i]->tab == tab) return history->views[i];
    }
    return NULL;
}

static void take_out(struct view_history *history, const struct view *view) {
    for (size_t i = 0; i < history->count; i++) {
        if (history->views[i] != view) continue;
        memmove(history->views + i, history->views + i + 1, (--history->count - i) * sizeof(struct view *));
        if (history->at >= i && history->at) history->at--;
        return;
    }
}

void view_history_close(struct view_history *history, struct view *view) {
    take_out(history, view);
    view_free(view);
}

static size_t bytes_held(const struct view_history *history) {
    size_t bytes = 0;
    for (size_t i = 0; i < history->count; i++) bytes += history->views[i]->bytes;
    return bytes;
}

void view_history_push(struct view_history *history, struct view *view) {
    for (size_t i = history->count; i-- > history->at + 1;) {
        if (history->views[i] != view && !history->views[i]->class->refresh)
            view_history_close(history, history->views[i]);
    }
    take_out(history, view);
    view_history_close(history, view_history_find(history, view->tab));
    while (history->count == VIEW_HISTORY_LENGTH ||
           (history->count && bytes_held(history) + view->bytes > MOST_BYTES)) {
        size_t oldest = 0; // but the lists, which are few and keep the user's place, stay for as long as any
        while (oldest < history->count && history->views[oldest]->class->refresh) oldest++;
        if (oldest == history->count) break;
        view_history_close(history, history->views[oldest]);
    }
    size_t at = history->count ? history->at + 1 : 0;
    memmove(history->views + at + 1, history->views + at, (history->count++ - at) * sizeof(struct view *));
    history->views[history->at = at] = view;
}

gdbg_status *view_history_move(struct view_history *history, int direction) {
    if (direction < 0 ? history->at == 0 : history->at + 1 >= history->count)
        return status_new(GDBG_OUT_OF_RANGE, "there is no %s view", direction < 0 ? "earlier" : "later");
    history->at += (size_t)direction;
    return NULL;
}
