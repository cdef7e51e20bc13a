// `hist`, `heat` and `trend`, through the program.
#include "tests/support/program.h"

#include "base/path.h"
#include "base/text.h"

#include <png.h>
#include <stdio.h>
#include <sys/stat.h>

#define RUN(model) "run", scratch_model("charted.pb", model), "--fetch", "y"

static json_t *reply_to(const char *model, const char *command) {
    return json_at(gdbg_json(0, WORDS(RUN(model)), WORDS("run", command)), "1");
}

static const char *text_of(const char *model, const char *command) {
    return gdbg_text(WORDS(RUN(model)), WORDS("run", command));
}

static void bins_have_round_ends_and_bad_elements_have_bars_of_their_own(void **state) {
    (void)state;
    const char *model = "y = [-0.25,0,0.1,0.7,0.7,0.95,nan,inf,inf]";
    assert_json(
        reply_to(model, "hist -b 3 y"), "bins",
        "[{'low':-0.5,'high':0.0,'count':1},{'low':0.0,'high':0.5,'count':2},{'low':0.5,'high':1.0,'count':3}]");
    assert_json(reply_to(model, "hist -b 13 y"), "bins.10", "{'low':0.7,'high':0.8,'count':2}");
    assert_json(reply_to(model, "hist y[-3:]"), "bins", "[]");
    const char *text = text_of(model, "hist -b 3 y");
    assert_contains(text, " 0.5 to   1      3 ###");
    assert_contains(text, " inf             2 ###");
    assert_contains(text, " nan             1 ###");
}

static void whole_numbers_and_constants_have_a_bin_for_each_value(void **state) {
    (void)state;
    assert_json(reply_to("y = [3,5,5]", "hist y"), "bins",
                "[{'low':3.0,'high':3.0,'count':1},{'low':4.0,'high':4.0,'count':0},{'low':5.0,'high':5.0,'count':2}]");
    assert_json(reply_to("y = bool[3]{true,false,true}", "hist y"), "bins.1.count", "2");
    assert_json(reply_to("y = float32[4]{2.5}", "hist y"), "bins", "[{'low':2.5,'high':2.5,'count':4}]");
    assert_json(reply_to("y = complex64[2]{(3,4),(0,-5)}", "hist y"), "bins", "[{'low':5.0,'high':5.0,'count':2}]");
}

static void values_over_many_decades_are_binned_by_powers_of_ten(void **state) {
    (void)state;
    assert_json(
        reply_to("y = [-30.0,0,0,2,500]", "hist -s log y"), "bins",
        "[{'low':-100.0,'high':-10.0,'count':1},{'low':-10.0,'high':0.0,'count':0},{'low':0.0,'high':0.0,'count':2},"
        "{'low':0.0,'high':10.0,'count':1},{'low':10.0,'high':100.0,'count':0},{'low':100.0,'high':1000.0,'count':1}]");
    assert_json(reply_to("y = ConcatV2(float32[99]{iota}, [1e9], 0)", "hist y"), "scale", "'log'");
    assert_json(reply_to("y = ConcatV2(float32[99]{0}, [1e9], 0)", "hist y"), "scale", "'linear'");
}

static void a_map_without_colour_is_shaded_from_least_to_greatest(void **state) {
    (void)state;
    const char *model = "y = float32[2,3]{0,4,8,nan,inf,-inf}";
    const char *text = text_of(model, "heat y");
    assert_contains(text, "0 ....++++@@@@\n");
    assert_contains(text, "1 NNNNIIIIiiii\n");
    assert_contains(text, "0 .:-=+*#%@ 8   N nan   I inf   i -inf\n");
    assert_contains(text, "3 NaN or Inf, the first at [1,0]");
    assert_contains(text_of(model, "heat -a [1,0] y"), "2 @@@@iiii\n");
    assert_contains(text_of(model, "heat -r [4,100] y"), "0 ............\n");
}

static void the_shape_decides_how_a_tensor_is_arranged(void **state) {
    (void)state;
    const struct {
        const char *model, *command, *kind, *row_axis, *channel_axis, *panels;
    } cases[] = {
        {"y = float32[2,8,9,3]{iota}", "heat y", "'picture'", "1", "3", "2"},
        {"y = float32[2,8,9,3]{iota}", "heat -k map y[0]", "'map'", "1", NULL, "8"},
        {"y = float32[8,8,1]{iota}", "heat y", "'picture'", "0", NULL, "1"},
        {"y = float32[3,8,9]{iota}", "heat -k picture y", "'picture'", "1", "0", "1"},
        {"y = float32[1,8,8,5]{iota}", "heat y", "'map'", "1", NULL, "5"},
        {"y = float32[4,6,6]{iota}", "heat y", "'map'", "1", NULL, "4"},
        {"y = float32[1,6,1]{iota}", "heat y", "'map'", NULL, NULL, "1"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        json_t *reply = reply_to(cases[i].model, cases[i].command);
        assert_json(reply, "kind", cases[i].kind);
        assert_json(reply, "row_axis", cases[i].row_axis);
        assert_json(reply, "channel_axis", cases[i].channel_axis);
        assert_json(reply, "panels", cases[i].panels);
    }
}

// Each run multiplies `v` by 1e10, so that it overflows in the fourth. `again` is 1, 2, 3 in the passes of a loop.
#define GROWING                                                                         \
    "function more(i: int32) return Less(i, 3) "                                        \
    "function body(i: int32) again = AddV2(i, 1) return again "                         \
    "y = While(0, cond='more', body='body')  v = VariableV2(dtype=float32, shape=(2)) " \
    "init = Assign(v, [1.0,-2])  next = Mul(v, 1e10)  grow = Assign(v, next)  words = 'a'  none = float32[0]{}"
#define GROW RUN(GROWING), "--init", "init", "--target", "grow", "--fetch", "words", "--fetch", "none"

static void a_trend_replays_earlier_runs_and_leaves_the_session_alone(void **state) {
    (void)state;
    json_t *replies = gdbg_json(0, WORDS(GROW), WORDS("run -t 5", "trend v", "trend -f 1 -t 1 next[1]", "run"));
    assert_json(replies, "1.over", "'runs'");
    assert_json(replies, "1.points.0.min", "-2e10");
    assert_json(replies, "1.points.4.neg_inf", "1");
    assert_json(replies, "1.first_bad", "4");
    assert_int_equal(json_array_size(json_at(replies, "2.points")), 1);
    assert_json(replies, "2.points.0.value", "-2e10");
    assert_json(replies, "3.run", "6");
    const char *text = gdbg_text(WORDS(GROW), WORDS("run -t 5", "trend v"));
    assert_contains(text, "over runs 1 to 5: max, mean and min, log scale");
    assert_contains(text, "First NaN or Inf in run 4");
}

static void a_tensor_in_a_loop_is_charted_by_pass_live_and_from_dumps(void **state) {
    (void)state;
    const char *root = scratch_path("root");
    const char *const *commands = WORDS("goto 2", "trend again", "trend -o runs next", "hist again", "hist -n 0 again");
    gdbg_json(0, WORDS(GROW, "--dump-root", root, "--keep-dumps"), WORDS("run", "run"));
    json_t *both[] = {gdbg_json(0, WORDS(GROW), commands), gdbg_json(0, WORDS("inspect", root), commands)};
    for (size_t i = 0; i < ARRAY_SIZE(both); i++) {
        assert_json(both[i], "1.over", "'passes'");
        assert_json(both[i], "1.points.2.value", "3");
        assert_json(both[i], "2.points.0.max", "1e10");
        assert_json(both[i], "2.points.1.run", "2");
        assert_json(both[i], "3.bins.0.low", "3");
        assert_json(both[i], "4.bins.0.low", "1");
    }
}

static void what_cannot_be_drawn_is_refused_with_the_reason(void **state) {
    (void)state;
    const char *const cases[][2] = {
        {"hist words", "string"},         {"trend words", "string"},
        {"heat none", "nothing to draw"}, {"heat nex", "nex"},
        {"hist -b 1000 next", "--bins"},  {"heat -a [0,1] next", "--axes"},
        {"heat -a 0 next", "two whole"},  {"heat -a [0,-1] next", "both down and across"},
        {"heat -r [1,1] next", "rise"},   {"heat -r [0,nan] next", "--range"},
        {"hist -n 3 again", "3 times"},   {"hist next -w /nonexistent/a.png", "/nonexistent/a.png"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        json_t *replies = gdbg_json(2, WORDS(GROW), WORDS("run", cases[i][0]));
        assert_contains(json_string_value(json_at(replies, "1.error.message")), cases[i][1]);
    }
}

static size_t count_pixels(const char *path, const uint8_t colour[3]) {
    png_image png = {.version = PNG_IMAGE_VERSION};
    assert_true(png_image_begin_read_from_file(&png, path));
    png.format = PNG_FORMAT_RGB;
    size_t pixels = (size_t)png.width * png.height, count = 0;
    AUTO_FREE uint8_t *samples = NULL;
    assert_ok(NEW(samples, 3 * pixels));
    assert_true(png_image_finish_read(&png, NULL, samples, 0, NULL));
    for (size_t i = 0; i < pixels; i++) count += memcmp(samples + 3 * i, colour, 3) == 0;
    return count;
}

static const char *save(const char *model, const char *command, const char *path) {
    SCOPED(text) line = {0};
    text_printf(&line, "%s -w %s", command, path);
    assert_string_equal(json_string_value(json_at(reply_to(model, line.data), "saved")), path);
    return path;
}

static void a_picture_is_saved_in_its_own_colours(void **state) {
    (void)state;
    const char *path = save("y = Tile(uint8[1,1,3]{10,200,30}, [8,9,1])", "heat y", scratch_path("picture.png"));
    assert_int_equal(count_pixels(path, (uint8_t[]){10, 200, 30}), 8 * 9 * 48 * 48);
}

static void saving_replaces_the_file_in_one_step(void **state) {
    (void)state;
    assert_int_equal(mkdir(scratch_path("saved"), 0700), 0);
    const char *const commands[] = {"hist y", "heat y", "trend y"};
    for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
        const char *path = scratch_file("saved/chart.png", "old");
        FILE *viewer = fopen(path, "re");
        assert_non_null(viewer);
        assert_true(count_pixels(save("y = [1.0,2,nan]", commands[i], path), (uint8_t[]){255, 255, 255}) > 0);
        char seen[8] = {0};
        assert_int_equal(fread(seen, 1, sizeof seen - 1, viewer), 3);
        assert_string_equal(seen, "old");
        fclose(viewer);
    }
    SCOPED(arena) arena = {0};
    struct path_list files = {0};
    assert_ok(folder_list(&arena, scratch_path("saved"), "*", &files));
    assert_int_equal(files.count, 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bins_have_round_ends_and_bad_elements_have_bars_of_their_own),
        cmocka_unit_test(whole_numbers_and_constants_have_a_bin_for_each_value),
        cmocka_unit_test(values_over_many_decades_are_binned_by_powers_of_ten),
        cmocka_unit_test(a_map_without_colour_is_shaded_from_least_to_greatest),
        cmocka_unit_test(the_shape_decides_how_a_tensor_is_arranged),
        cmocka_unit_test(a_trend_replays_earlier_runs_and_leaves_the_session_alone),
        cmocka_unit_test(a_tensor_in_a_loop_is_charted_by_pass_live_and_from_dumps),
        cmocka_unit_test(what_cannot_be_drawn_is_refused_with_the_reason),
        cmocka_unit_test(a_picture_is_saved_in_its_own_colours),
        cmocka_unit_test(saving_replaces_the_file_in_one_step),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
