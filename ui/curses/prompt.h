// A line to type on. readline edits it, keeps its history and completes it, but never sees the terminal.
#pragma once

#include "src/commands/shell.h"
#include "ui/curses/canvas.h"

// Takes readline over before the terminal is opened, and prompt_close gives it back as it was. `offer` gets the
// candidates that Tab has found.
void prompt_open(struct shell *shell, void (*offer)(void *context, char *const *words, size_t count), void *context);
void prompt_close(void);

// The label is borrowed until the line ends.
void prompt_begin(const char *label);
enum prompt_state { PROMPT_EDITING, PROMPT_ENTERED, PROMPT_ABANDONED };
// Gives readline the bytes of one key.
enum prompt_state prompt_type(const char *bytes);
void prompt_abandon(void);
// What has been typed or entered. It lasts until the next call of the others.
const char *prompt_line(void);

// Returns where the cursor belongs.
struct area prompt_draw(struct canvas *canvas, struct area line);
