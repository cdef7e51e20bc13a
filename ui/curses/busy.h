// The last line of the screen during long work: what is under way, and that Ctrl-C cancels it. A thread draws it, so
// work that reports no progress is covered too. Between busy_begin and busy_end, nothing else may touch the terminal.
#pragma once

#include "ui/curses/canvas.h"

struct busy;

MUST_USE gdbg_status *busy_new(struct canvas *canvas, struct busy **out);
void busy_free(struct busy *busy);
DEFINE_AUTO(busy, busy_free)

void busy_begin(struct busy *busy);
void busy_set_task(struct busy *busy, const char *task);
// NULL takes it away.
void busy_set_progress(struct busy *busy, const char *progress);
void busy_end(struct busy *busy);
