// The screen: title, tabs, the view in front, news, the status bar, and key hints or the prompt.
#pragma once

#include "ui/curses/browser.h"

// What is left for the view, when there is no news.
struct area layout_body(struct area screen);
void layout_draw(struct browser *browser);
