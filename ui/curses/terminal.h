// The terminal under curses: opening and closing it, its size, and its keys. A process has one, so this takes no
// object.
#pragma once

#include "ui/common/console.h"

// Whether standard input and output are a terminal that can move its cursor.
bool terminal_is_capable(void);
MUST_USE gdbg_status *terminal_open(void);
void terminal_close(void);

// Catches up with a new size or a Ctrl-Z, and says whether there was one.
bool terminal_catch_up(void);
// Makes the next drawing assume nothing of what is on the screen.
void terminal_forget_screen(void);
void terminal_take_mouse(bool taken);

struct terminal_event {
    enum { EVENT_NONE, EVENT_KEY, EVENT_CLICK, EVENT_WHEEL_UP, EVENT_WHEEL_DOWN, EVENT_SIGNAL, EVENT_HANG_UP } kind;
    char name[12];      // of a key: "j", "Ctrl-F", "PgDn"
    char bytes[12];     // what an ANSI terminal sends for it
    size_t row, column; // of the mouse
};

// EVENT_NONE if nothing has been typed.
struct terminal_event terminal_read(void);
// EVENT_SIGNAL for an interrupt, and when the screen must be drawn afresh.
struct terminal_event terminal_wait(const struct console *console);
