// Runs a program in a tmux server of the test's own, types at it, and waits for what its screen should show.
#pragma once

#include "tests/support/program.h"

#include <sys/types.h>

// Starts gdbg at 80x24 with 256 colours and UTF-8, or as `settings` ("NAME=VALUE", or NULL) say. When the program ends
// or is stopped, the screen gains "status N, modes kept" or "modes changed"; Enter then continues a stopped one.
void tmux_start(const char *const *settings, const char *const *words);
void tmux_start_program(const char *program, const char *const *settings, const char *const *words);
// A test's teardown.
int tmux_stop(void **state);
#define tmux_test(function) cmocka_unit_test_teardown(function, tmux_stop)

// Keys by tmux's names; any other word is typed as it is.
#define press(...) tmux_press(WORDS(__VA_ARGS__))
void tmux_press(const char *const *keys);
// Through the command line of curses.
void command(const char *line);
enum button { BUTTON_LEFT = 0, WHEEL_UP = 64, WHEEL_DOWN = 65 };
// Rows and columns count from 0.
void mouse(enum button button, int row, int column);
// On the first character of a regex's match, once there is one.
#define click(pattern) tmux_click(pattern, __FILE__, __LINE__)
void tmux_click(const char *pattern, const char *file, int line);
void resize(int columns, int rows);
pid_t tmux_program(void);

enum sight {
    SIGHT_TEXT,
    SIGHT_STYLED, // with the escape sequences of its colours
    SIGHT_MODES,  // "full screen 1, mouse 1, cursor 0"
};
// These wait until a regex matches, or no longer does. ^ and $ match at each line.
#define see(pattern) tmux_await(SIGHT_TEXT, pattern, true, __FILE__, __LINE__)
#define see_no(pattern) tmux_await(SIGHT_TEXT, pattern, false, __FILE__, __LINE__)
#define see_styled(pattern) tmux_await(SIGHT_STYLED, pattern, true, __FILE__, __LINE__)
#define see_no_styled(pattern) tmux_await(SIGHT_STYLED, pattern, false, __FILE__, __LINE__)
#define see_modes(pattern) tmux_await(SIGHT_MODES, pattern, true, __FILE__, __LINE__)
void tmux_await(enum sight sight, const char *pattern, bool wanted, const char *file, int line);

// The program has ended or stopped with this status, and has left the terminal as it found it.
#define see_end(status) (see("status " #status ", modes kept"), see_modes("full screen 0, mouse 0, cursor 1"))
