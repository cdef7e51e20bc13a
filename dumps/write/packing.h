// Nobody opens the files of a temporary root, so its runs are packed: small tensors share one file, and large constants
// stay in the model. A run is laid out as tfdbg would have it once somebody is to see its folder.
#pragma once

#include "dumps/write/writer.h"

bool dump_is_packed(const struct dump *dump);

// These heed Ctrl-C. After a failure a run is still packed, and whole.

MUST_USE gdbg_status *dump_lay_out(const struct dump *dump);
// All the runs that are on disk, and those to come.
MUST_USE gdbg_status *dump_writer_lay_out(struct dump_writer *writer);
