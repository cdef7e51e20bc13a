// What every way of moving the debugger has in common: keeping its dump, its stop and its stepper in step with the
// driver.
#pragma once

#include "src/debugger/debugger.h"

// Starts the next run, if the program has one.
MUST_USE gdbg_status *debugger_begin_run(struct debugger *debugger, bool memorable);
// Goes on with the current run, under `listeners`, the breakpoints and the recorder. Sets `stop`, to `reason` if a
// listener of the caller's paused it, and opens the stepper if the run did not finish.
MUST_USE gdbg_status *debugger_resume(struct debugger *debugger, struct listeners *listeners, enum stop_reason reason);
// Goes to a mark by replay, and sets `stop` likewise. With a selection, the mark's run is dumped.
MUST_USE gdbg_status *debugger_travel(struct debugger *debugger, struct mark goal, const struct selection *dumped,
                                      enum stop_reason reason);
// A queue, reader or iterator that has run dry is the normal end of a program whose length was not given.
bool debugger_input_has_ended(const struct debugger *debugger, const gdbg_status *error);
// Takes over the error of a move, and returns it unless it only means that the input has run dry. Then the program ends
// with the run before, and the debugger goes to the end of that.
MUST_USE gdbg_status *debugger_end_if_exhausted(struct debugger *debugger, gdbg_status *error,
                                                const struct selection *dumped);
// Completes the current run's dump, if it has one, and lets go of it.
MUST_USE gdbg_status *debugger_leave_run(struct debugger *debugger);

// Calls `trip`, which may move the driver anywhere, and then comes back.
MUST_USE gdbg_status *debugger_side_trip(struct debugger *debugger,
                                         gdbg_status *(*trip)(struct driver *driver, void *context), void *context);

void debugger_open_stepper(struct debugger *debugger);
// Closes the stepper and leaves everything else as it is.
void debugger_forget_stepper(struct debugger *debugger);
// For when the current run or the next has been changed: later runs count as new, and the input may last longer.
void debugger_forget_future(struct debugger *debugger);
// Removes the current run's dump, because that run is being changed or undone.
void debugger_disown_dump(struct debugger *debugger);
