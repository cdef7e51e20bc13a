// Hands a script or a Keras file to the Python package.
#pragma once

#include "base/status.h"

// If the command line needs Python, replaces the process with `python3 -m gdbg`, or says why it cannot. GDBG_PYTHON
// names another interpreter. Must come before any thread starts.
MUST_USE gdbg_status *python_take_over(char **argv);
