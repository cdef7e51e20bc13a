// Opens a Debugger V2 dump: its eager executions and the traces of all its calls, as one run.
#pragma once

#include "dumps/format/dump.h"

MUST_USE gdbg_status *v2_run_open(const struct dump_run *run, struct dump **out);
