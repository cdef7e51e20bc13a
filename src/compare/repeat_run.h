// Sets a model up to repeat the run that a dump records.
#pragma once

#include "src/debugger/debugger.h"

// Before the first run. Takes from the dump whatever the model cannot know by itself, and says so: the feeds that the
// user has not given, variables that nothing has set, random numbers, and what came out of input pipelines.
MUST_USE gdbg_status *repeat_dumped_run(const struct dump *dump, struct debugger *debugger);
