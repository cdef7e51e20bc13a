// The devices of this machine, for `gdbg devices` and `info devices`.
#pragma once

#include "runtime/exec/session.h"
#include "src/page/page.h"

// With a session, which may be NULL, also how many of its nodes each device has, and how much has left it for lack
// of room.
MUST_USE gdbg_status *devices_view(struct session *session, struct page *page);
