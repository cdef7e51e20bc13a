// Keys, the mouse and the command line of the curses front end, through the real program in tmux.
#include "tests/ui/browsing.h"

#include "ui/curses/keys.h"

static void quitting_asks_before_it_loses_a_long_history(void **state) {
    (void)state;
    tmux_start(NULL, WORDS(EXAMPLE, "-ex", "run -t 150"));
    see("run 150 │");
    press("q");
    see("loses the history of 150 runs. Quit anyway\\?");
    press("q"); // one too many is no answer
    see_no("Quit anyway");
    command("quit");
    see("Quit anyway");
    press("y");
    see_end(0);
}

static void pages_are_searched_paged_and_followed(void **state) {
    (void)state;
    tmux_start(NULL, WORDS(EXAMPLE));
    see("nothing has run yet");
    press("?");
    see("^.Everywhere");
    press("NPage");
    see(" 21/[0-9]+ ");
    press("/", "plane", "Enter");
    see("▌ \\] +To the next plane");
    press("n");
    see("▌ \\[ +To the plane before");
    press("N", "N"); // round the top, to the last
    see("▌ z +Choose the axis");
    press("q");
    command("li loss/Log");
    see("output/Softmax");
    press("/", "softmax", "Enter", "Enter");
    see("^ ni output/Softmax");
}

static void the_mouse_points_follows_and_scrolls(void **state) {
    (void)state;
    tmux_start(NULL, WORDS(EXAMPLE));
    click("run(?= +run once)");
    see("plumbing is hidden");
    press(".", "F", "g");
    see(" 1/94");
    mouse(WHEEL_DOWN, 5, 5);
    see(" 4/94");
    mouse(WHEEL_UP, 5, 5);
    see(" 1/94");
    click("labels:0");
    see("^ labels:0 +float32 \\[6,3\\] +=");
    click("labels:0");
    see("^ \\[0,0\\] = ");
    click("◂");
    click("(?<=\\()labels/input");
    see("^ ni labels/input");
    click("Tensors");
    click("dtype, shape");
    see("94 tensors, by size +1/94");
    click("dtype, shape");
    see("by size, reversed");
    click("▾");
    see(" 4/94");
    click("keys$");
    see("In the tensor list");
    press("m");
    see_modes("mouse 0");
}

static void the_command_line_edits_completes_and_remembers(void **state) {
    (void)state;
    start_graph(SMALL_GRAPH, "all");
    press(":", "pt ro", "Tab");
    see("^:pt roots");
    press("C-a", "DC", "DC", "ni", "Enter");
    see("^ ni roots");
    command("version");
    see("^ gdbg [0-9]");
    press(":", "n", "Up");
    see("^:ni roots");
    press("C-e", "C-u", "l", "Tab");
    see("list_inputs +list_outputs");
    press("Escape");
    see("\\? keys");
}

// Whatever is pressed, it must still answer; under the sanitizers this finds stale listings.
static void any_keys_leave_it_standing(void **state) {
    (void)state;
    static const char *const names[] = {"Up", "Down", "Left", "Right", "Enter", "Tab", "BTab", "NPage", "PPage", "End"};
    static const char characters[] = "<>d123456789?vgGeEnNpwHMTiIObrRWCP-+sofcuUXSVF.za0$[]xy";
    static char letters[sizeof characters][2];
    const char *keys[400] = {0};
    unsigned seed = 5;
    for (size_t i = 0; i + 1 < ARRAY_SIZE(keys); i++) {
        size_t choice = (size_t)rand_r(&seed) % (3 * ARRAY_SIZE(names) + strlen(characters));
        if (choice < strlen(characters)) letters[choice][0] = characters[choice];
        keys[i] = choice < strlen(characters) ? letters[choice] : names[choice % ARRAY_SIZE(names)];
    }
    tmux_start(NULL, WORDS(EXAMPLE, "--runs", "9"));
    see("nothing has run yet");
    tmux_press(keys);
    press("Q", "Q"); // it asks first if the runs took long
    see_end(0);
}

static void no_key_has_two_meanings_in_a_view(void **state) {
    (void)state;
    for (enum request request = 1; request < REQUEST_FOLLOW; request++) {
        const struct key_binding *binding = &bindings[request];
        assert_true(binding->group && binding->hint && binding->help);
        char names[32], *rest = names;
        snprintf(names, sizeof names, "%s", binding->keys);
        while (rest) assert_int_equal(keys_look_up(strsep(&rest, " "), binding->group), request);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        tmux_test(quitting_asks_before_it_loses_a_long_history),
        tmux_test(pages_are_searched_paged_and_followed),
        tmux_test(the_mouse_points_follows_and_scrolls),
        tmux_test(the_command_line_edits_completes_and_remembers),
        tmux_test(any_keys_leave_it_standing),
        cmocka_unit_test(no_key_has_two_meanings_in_a_view),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
