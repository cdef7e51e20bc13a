// What fills the screen between the bars. A view knows nothing of the others: to open one, it asks for a command.
#pragma once

#include "src/panes/pick.h"
#include "src/panes/situation.h"
#include "ui/curses/canvas.h"

struct view {
    const struct view_class *class;
    struct shell *shell;
    enum request tab;    // the key that opens it, or REQUEST_NONE; no two views have the same
    uint64_t moment;     // how often the debugger had moved when it was made or refreshed
    char *command;       // that made it; may be NULL
    struct pick subject; // on which that command's key was pressed
    size_t bytes;        // that it holds, if they are many
    bool is_picture;     // drawn to fit the screen, so its command is repeated for another size
    struct area drawn_for;
    bool is_greeting; // closed once something has run
    char *pattern;    // of the search, as typed; NULL without one
    struct regex *search;
};

// One drawing of a view.
struct view_frame {
    struct canvas *canvas;
    struct area area;
    size_t usual_rows; // that it has when there is no news
    bool detail_toggled;
    struct row summary;   // out: for the left of the status bar
    struct text position; // out: for its right
};

// A view's answer to an order. A zeroed one says that all is done.
struct reply {
    bool declined;       // it is not for this view
    struct text command; // to execute next
    const atomic_bool *interrupt;
};

struct hints {
    struct hint {
        enum request request;
        const char *label;
    } items[16];
    size_t count;
};
// The most useful come first. A NULL label stands for the key table's.
void hints_add(struct hints *hints, enum request request, const char *label);

struct view_class {
    enum key_group keys;
    gdbg_status *(*draw)(struct view *view, struct view_frame *frame);
    // REQUEST_SEARCH comes once `search` is set, and the other prompts' requests with what was typed.
    gdbg_status *(*obey)(struct view *view, struct order order, struct reply *reply);
    void (*hint)(const struct view *view, const struct situation *situation, struct hints *hints);
    struct pick (*pick)(const struct view *view);
    void (*free)(struct view *view);

    // These may be NULL.
    // Catches up with a debugger that has moved. A view without this goes on showing the past.
    void (*refresh)(struct view *view);
    // Follows a search as it is typed. It must stop using the earlier `search`, even if it fails.
    gdbg_status *(*narrow)(struct view *view);
    // The subscripts of the part of the pick that is shown.
    void (*write_plane)(const struct view *view, struct text *out);
};

void view_free(struct view *view);
DEFINE_AUTO(view, view_free)

// "" ends the search. A pattern without capitals matches either case.
MUST_USE gdbg_status *view_set_search(struct view *view, const char *pattern);
gdbg_status *view_no_match(const struct view *view);

// A page, with a cursor on its rows and links. It keeps a reference to the page.
MUST_USE gdbg_status *page_view_new(struct shell *shell, struct page *page, struct view **out);
// The tensors of a page whose topic is TOPIC_PAIRS. It keeps a reference to the page.
MUST_USE gdbg_status *pairs_view_new(struct shell *shell, struct page *page, struct view **out);
// A tensor's elements.
MUST_USE gdbg_status *grid_view_new(struct shell *shell, const struct value_topic *topic, const atomic_bool *interrupt,
                                    struct view **out);

// These are empty until they are refreshed.
MUST_USE gdbg_status *tensors_view_new(struct shell *shell, struct view **out);
MUST_USE gdbg_status *diagram_view_new(struct shell *shell, struct view **out);
MUST_USE gdbg_status *neighbours_view_new(struct shell *shell, struct view **out);
MUST_USE gdbg_status *variables_view_new(struct shell *shell, struct view **out);
MUST_USE gdbg_status *stepper_view_new(struct shell *shell, struct view **out);

struct tensors_topic;
// In place of a refresh. With `afresh`, the order and the search of the list so far are forgotten.
void tensors_view_show(struct view *view, const struct tensors_topic *topic, bool afresh);
// The graph has the same layers open as `from`, which may be NULL.
void diagram_view_centre(struct view *view, struct pick centre, const struct view *from);
void neighbours_view_centre(struct view *view, struct pick centre);
