// How a failure is shown.
#pragma once

#include "src/page/page.h"

// Adds its rows, and the JSON member `error`.
void page_add_error(struct page *page, const gdbg_status *status);
// The same, with `members` in that object too.
void page_add_error_with(struct page *page, const gdbg_status *status, const struct json *members);
