// Finds and loads the CUDA plug-in.
#pragma once

#include "base/status.h"
#include "runtime/device/backend.h"

// Looks where GDBG_CUDA_PLUGIN says, or else beside the program or library and then where it is installed.
MUST_USE gdbg_status *plugin_load(const struct device_backend **out);
