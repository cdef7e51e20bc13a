// A file may say that only readers of some versions of TensorFlow understand it.
#pragma once

#include "base/status.h"
#include "proto/graph.pb-c.h"

// TensorFlow 2.19's, whose ops and formats gdbg follows.
enum { GRAPH_READER_VERSION = 2129, CHECKPOINT_READER_VERSION = 1 };

// `versions` may be NULL.
MUST_USE gdbg_status *versions_admit(const Pb__VersionDef *versions, int reader);
