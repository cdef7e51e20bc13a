// Opens a run in tfdbg's layout from its files alone.
#pragma once

#include "dumps/format/dump.h"

// `model` is that of a run that gdbg wrote, and is taken over. If it is NULL, the graph is read from tfdbg's files.
MUST_USE gdbg_status *tfdbg_run_open(const struct dump_run *run, struct model *model, struct dump **out);
