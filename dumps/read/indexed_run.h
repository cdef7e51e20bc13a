// Opens a run that gdbg wrote: by its index or, if that is damaged or of a newer format, by its tensors' files.
#pragma once

#include "dumps/format/dump.h"

MUST_USE gdbg_status *indexed_run_open(const struct dump_run *run, struct dump **out);

// Reads the run's number, and whether its writer was stopped before it had written the model.
MUST_USE gdbg_status *indexed_run_peek(const char *folder, uint64_t *run, bool *stillborn);
