// Dumps the tensors of one run as they are computed. It is reference-counted, so that a page can go on showing a run
// that the debugger has left.
#pragma once

#include "dumps/write/writer.h"
#include "src/replay/driver.h"
#include "src/watch/selection.h"

struct recorder;

// For the driver's current run, which must not have executed anything yet when the listener is first used.
MUST_USE gdbg_status *recorder_new(struct dump_writer *writer, const struct driver *driver, uint64_t run,
                                   const struct selection *selection, struct recorder **out);
// Holds a dump that was written earlier, taking it over.
MUST_USE gdbg_status *recorder_of_dump(struct dump *dump, struct recorder **out);

struct recorder *recorder_retain(struct recorder *recorder);
void recorder_release(struct recorder *recorder);
DEFINE_AUTO(recorder, recorder_release)

// Watches nothing once the recorder is closed, or if `recorder` is NULL.
struct listener recorder_listener(struct recorder *recorder);

// NULL if the thread has computed nothing.
const struct dump *recorder_dump(const struct recorder *recorder, size_t thread);

// Completes the files. `error` is what ended the run, or NULL. A recorder that is never closed leaves no files.
MUST_USE gdbg_status *recorder_close(struct recorder *recorder, const char *error);
// Has the files removed with the last reference, since the run that they show has been changed.
void recorder_revoke(struct recorder *recorder);
