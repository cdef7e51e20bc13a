// The state of the full-screen front end, and how the shell's pages become its views.
#pragma once

#include "ui/common/console.h"
#include "ui/curses/busy.h"
#include "ui/curses/view_history.h"

// What a command is executed for, besides its own sake.
struct pending_command {
    const char *command;
    enum request tab;    // its page, even a failure, is this tab's view
    struct pick subject; // that its key was pressed on
    bool redraws;        // its page takes the place of the view in front
};

struct browser {
    struct shell *shell;
    struct console *console;
    struct canvas canvas;
    struct busy *busy;

    struct situation situation;
    uint64_t moment; // counts the debugger's moves
    struct view_history history;
    struct pending_command pending; // under way
    struct page *news;              // messages that are shown until the next key; may be NULL

    enum request asking; // what the prompt is open for, or REQUEST_NONE
    bool warned;         // that another q quits
    bool is_leaving;     // the user has been asked whether to quit
    bool garbled;        // the terminal may not show what was sent to it
    bool detail_toggled;
    uint64_t output_seen; // lines of Print ops
    struct area body;     // the most that a view gets
};

// Becomes the shell's sink, and opens the first view.
MUST_USE gdbg_status *browser_start(struct browser *browser);
void browser_free(struct browser *browser);

// Tells the shell how much room pages have, and redraws a picture in front that was made for another size.
void browser_fit(struct browser *browser, struct area body);
void browser_execute(struct browser *browser, struct pending_command pending);
// Brings a tab's view to the front, or the list of keys.
MUST_USE gdbg_status *browser_open_tab(struct browser *browser, enum request tab);

// The view in front, brought up to date if it can be. NULL only when memory has run out.
struct view *browser_front(struct browser *browser);
// What is under the cursor there.
struct pick browser_pick(struct browser *browser);

// The page to add news to, or NULL when memory has run out.
struct page *browser_news(struct browser *browser);
// Takes over a status, which may be NULL, and makes news of it.
void browser_report(struct browser *browser, gdbg_status *problem);
