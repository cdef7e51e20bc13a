// Shows a long page a screenful at a time. Rows that are never reached are never drawn.
#pragma once

#include "ui/common/console.h"

// Standard input and output must be terminals.
void pager_show(struct console *console, const struct page *page, struct screen_size screen);
