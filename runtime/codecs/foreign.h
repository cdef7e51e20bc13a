// Files that people take for a model that gdbg opens, and what to do about each.
#pragma once

#include "base/bytes.h"
#include "base/status.h"

// Fails for what stands in for a file that was never downloaded: a Git LFS pointer, a web page.
MUST_USE gdbg_status *foreign_refuse_stand_in(struct bytes file);

// Fails for those, and for the formats of other tools.
MUST_USE gdbg_status *foreign_refuse(struct bytes file);
// The same for the few kinds that only their names tell from others. `file` may be empty.
MUST_USE gdbg_status *foreign_refuse_by_name(const char *path, struct bytes file);
