#include "ui/program/diff.h"

#include "src/commands/comparing.h"
#include "src/views/comparison_view.h"
#include "ui/program/browse.h"

enum { DEFAULT_WIDTH = 100 };

static void choose_sides(const struct arguments *arguments, struct diff_side sides[2]) {
    const char *paths[] = {arguments->debugger.path, arguments->other};
    for (int side = SIDE_A; side <= SIDE_B; side++) {
        const char *device = arguments->devices[side];
        sides[side] = (struct diff_side){arguments->other ? paths[side] : device, arguments->debugger};
        if (paths[side]) sides[side].options.path = paths[side];
        if (device) sides[side].options.device = device;
    }
}

gdbg_status *show_diff(const struct arguments *arguments, struct console *console, struct diff *diff) {
    choose_sides(arguments, diff->sides);
    diff->compares_devices = arguments->devices[SIDE_A] != NULL;
    diff->rtol = arguments->rtol;
    TRY(diff_sides(diff));
    AUTO(page) page = NULL;
    TRY(page_new(console->json, &page));
    size_t width = console_size().columns;
    struct comparison_style style = {width ? width : DEFAULT_WIDTH, arguments->all, .all_flag = "--all"};
    TRY(comparison_view(&diff->comparison, &style, page));
    if (!console->json && !arguments->ui && !arguments->batch && console_size().columns &&
        comparison_first(&diff->comparison))
        page_say(page, STYLE_QUIET, "With `--ui curses` their tensors can be browsed side by side.");
    if (!console->json || !arguments->script.count) console_show(console, page, false);
    return NULL;
}

gdbg_status *hand_diff_over(const struct arguments *arguments, const struct diff *diff, struct shell *shell) {
    TRY(shell_take_comparison(shell, &diff->comparison));
    if (!browses_answer(arguments)) return NULL;
    AUTO(page) page = NULL;
    TRY(page_new(false, &page));
    struct comparison_style style = {console_size().columns, arguments->all, true, ":diff -a", true};
    TRY(comparison_view(&diff->comparison, &style, page));
    shell_set_latest(shell, page);
    return NULL;
}
