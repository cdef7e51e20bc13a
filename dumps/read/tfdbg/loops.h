// Works out in which pass of which loop each tensor was computed, which tfdbg does not record.
#pragma once

#include "dumps/read/tfdbg/order.h"

// Gives the entries their frames, and may reorder them.
MUST_USE gdbg_status *number_loop_passes(struct dump *dump);
