// The prompt, inside someone else's process. It has the terminal and the signals only for the length of a call.
#pragma once

#include "include/gdbg/gdbg.h"
#include "src/debugger/host.h"
#include "ui/common/console.h"

struct front_end {
    gdbg_ui ui;
    struct console console;
    struct shell *shell; // NULL until it is attached
    bool left;           // the user has quit, or the input has ended
    bool prompted;       // during this call
};

void front_end_init(struct front_end *front, gdbg_ui ui);
MUST_USE gdbg_status *front_end_attach(struct front_end *front, struct debugger *debugger);
// Must come before the debugger is freed.
void front_end_detach(struct front_end *front);

// Waits until no other wrapper's front end has the terminal, and handles the signals.
MUST_USE gdbg_status *front_end_open(struct front_end *front);
// Returns the signal that the program has to be given, or 0.
int front_end_close(struct front_end *front);
// From any thread: makes a prompt that is open give up.
void front_end_cancel(const struct front_end *front);
// Whether that has happened, or a signal has come to end the program.
bool front_end_is_cancelled(const struct front_end *front);

// Executes commands until one needs the program's next call, or the user leaves. Any action but GDBG_ACTION_DEBUG takes
// the place of the command that was waiting for this call.
void front_end_interact(struct front_end *front, gdbg_action action, bool restores);

// In a child of fork: gives the signals back to the program.
void front_end_start_child(void);
