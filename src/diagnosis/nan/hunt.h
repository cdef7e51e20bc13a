// The runs that `gdbg why` does before it explains.
#pragma once

#include "src/debugger/debugger.h"
#include "src/job/data_pass.h"

// Runs until a fetch is bad or a run fails. Unless the user has said how long, that is for all of the data at least,
// which `pass` follows. `*failure` gets the error of a run that has failed.
MUST_USE gdbg_status *debugger_hunt(struct debugger *debugger, struct data_pass *pass, gdbg_status **failure);
