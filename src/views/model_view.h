// The page of `gdbg show`: what a model holds, read from its file without running anything.
#pragma once

#include "runtime/exec/session.h"
#include "src/page/page.h"

MUST_USE gdbg_status *model_view(struct session *session, struct page *page);
