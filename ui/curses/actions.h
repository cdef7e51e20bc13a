// What keys, clicks and typed lines do.
#pragma once

#include "ui/curses/browser.h"
#include "ui/curses/terminal.h"

void actions_take(struct browser *browser, struct terminal_event event);
// Once no more keys are waiting: does what need not be done for each of them.
void actions_settle(struct browser *browser);

// For prompt_open: makes news of the words that Tab has found.
void actions_offer_words(void *browser, char *const *words, size_t count);
