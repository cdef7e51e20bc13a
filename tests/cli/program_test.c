// The command line: flags, scripts, exit statuses, and the commands that are about gdbg itself.
#include "tests/support/program.h"

#include "base/file.h"
#include "src/commands/command.h"
#include "src/commands/parse.h"

#include <sys/stat.h>
#include <unistd.h>

static const char *contents(const char *path, struct text *out) {
    AUTO(mapped_file) file = NULL;
    assert_ok(mapped_file_open(path, &file));
    text_append(out, file->bytes.data, file->bytes.size);
    return text_string(out);
}

static void bad_usage_names_the_word_at_fault(void **state) {
    (void)state;
    const struct {
        const char *const *words;
        const char *message;
    } cases[] = {
        {WORDS("rum", EXAMPLE_MODEL), "'rum'"},
        {WORDS("run"), "needs a MODEL"},
        {WORDS("run", EXAMPLE_MODEL, "more"), "'more'"},
        {WORDS("run", "missing.pb"), "missing.pb"},
        {WORDS("run", "meson.build"), "meson.build"},
        {WORDS(EXAMPLE, "--fech", "x"), "fetch"},
        {WORDS(EXAMPLE, "--runs"), "--runs needs a value"},
        {WORDS(EXAMPLE, "--runs", "few"), "few"},
        {WORDS(EXAMPLE, "--dump-limit", "1X"), "1X"},
        {WORDS(EXAMPLE, "--fetch", "los"), "loss"},
        {WORDS(EXAMPLE, "--feed", "x"), "--feed"},
        {WORDS(EXAMPLE, "--feed", "x=[1,2]"), "[2]"},
        {WORDS(EXAMPLE, "--filter", "f=max >"), "--filter"},
        {WORDS(EXAMPLE, "--thread-filter", "("), "--thread-filter"},
        {WORDS(EXAMPLE, "--minibatch", "2"), "--feeds"},
        {WORDS(EXAMPLE, "--ui", "motif"), "motif"},
        {WORDS(EXAMPLE, "--batch", "-x", "missing.gdbg"), "missing.gdbg"},
        {WORDS("inspect", "docs"), "docs"},
        {WORDS("inspect", "docs", "--seed", "1"), "--seed"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct outcome outcome = program_run(cases[i].words, NULL);
        assert_contains(outcome.err, cases[i].message);
        assert_int_equal(outcome.status, 2);
    }
}

static void a_failure_before_the_first_command_is_one_json_object(void **state) {
    (void)state;
    struct outcome outcome = program_run(WORDS("run", "missing.pb", "--json", "-ex", "run", "-ex", "lt"), NULL);
    assert_int_equal(json_array_size(outcome.replies), 1);
    assert_json(outcome.replies, "0.error.code", "'NotFound'");
}

static void the_first_failure_decides_the_exit_status(void **state) {
    (void)state;
    const char *const *uninitialised = WORDS("run", EXAMPLE_MODEL, "--fetch", "loss");
    gdbg_json(3, uninitialised, WORDS("run", "nonsense"));
    gdbg_json(2, uninitialised, WORDS("nonsense", "run"));
}

static void commands_come_from_a_pipe_and_from_files(void **state) {
    (void)state;
    const char *script = scratch_file("two runs.gdbg", "\xef\xbb\xbf# a comment\r\nrun\r\n\r\nrun\r\n");
    struct outcome outcome = program_run(WORDS(EXAMPLE, "--json", "-x", script), "run\nquit\nrun\n");
    assert_int_equal(outcome.status, 0);
    assert_int_equal(json_array_size(outcome.replies), 4);
    assert_json(outcome.replies, "2.run", "3");
}

static void any_white_space_separates_words(void **state) {
    (void)state;
    json_t *replies =
        gdbg_json(0, WORDS(EXAMPLE), WORDS("\frun\v-n\r-t\f2", "eval 1\f+\v2\n", "feed learning_rate\f0\f"));
    assert_json(replies, "0.run", "2");
    assert_json(replies, "1.value", "3");
}

static void a_script_that_sources_itself_ends(void **state) {
    (void)state;
    SCOPED(text) line = {0};
    text_printf(&line, "source %s", scratch_path("loop.gdbg"));
    scratch_file("loop.gdbg", line.data);
    assert_int_equal(program_run(WORDS(EXAMPLE, "--batch", "-ex", line.data), NULL).status, 2);
}

static void output_can_be_sent_to_a_file(void **state) {
    (void)state;
    SCOPED(text) line = {0};
    SCOPED(text) written = {0};
    text_printf(&line, "ni loss/Log > %s", scratch_path("node.txt"));
    gdbg_text(WORDS(EXAMPLE), WORDS(line.data));
    assert_contains(contents(scratch_path("node.txt"), &written), "output/Softmax");
}

static void the_name_of_a_lambda_is_not_a_redirection(void **state) {
    (void)state;
    assert_int_equal(word_length("__inference_<lambda>_7/Log:0>file"), strlen("__inference_<lambda>_7/Log:0"));
}

static void usage_is_logged_only_on_request(void **state) {
    (void)state;
    SCOPED(text) log = {0};
    gdbg_text(WORDS(EXAMPLE, "--log-usage", scratch_path("usage.log")), WORDS("run -t 2", "lt"));
    assert_contains(contents(scratch_path("usage.log"), &log), "run -t 2");
}

static void a_setting_lasts_into_the_next_session(void **state) {
    (void)state;
    gdbg_json(0, WORDS(EXAMPLE), WORDS("config set graph_recursion_depth 1"));
    json_t *replies = gdbg_json(2, WORDS(EXAMPLE),
                                WORDS("li -r loss/Log", "config set graph_recursion_depth 20", "config set depth 1"));
    assert_int_equal(json_array_size(json_at(replies, "0.inputs")), 1);
}

static void back_and_forward_show_pages_again(void **state) {
    (void)state;
    json_t *replies = gdbg_json(0, WORDS(EXAMPLE), WORDS("ni x", "ni loss", "back", "forward"));
    assert_json(replies, "2.node", "'x'");
    assert_json(replies, "3.node", "'loss'");
}

static void the_seed_decides_random_feeds(void **state) {
    (void)state;
    json_t *values[3];
    for (size_t i = 0; i < ARRAY_SIZE(values); i++)
        values[i] = gdbg_json(0, WORDS(EXAMPLE, "--feed", "x=random[6,4]", "--seed", i ? "1" : "2"), WORDS("pf x"));
    assert_false(json_equal(values[0], values[1]));
    assert_true(json_equal(values[1], values[2]));
}

// Runs the example in the scratch folder, in a session in which there is something for each command to act on.
static void assert_example_works(const struct command *command, const char *model) {
    const char *const *words =
        WORDS("run", model, "--init", "init", "--fetch", "loss", "--target", "train", "--feed", "learning_rate=2");
    const char *before = "step";
    if (strcmp(command->name, "forward") == 0) before = "back";
    json_t *replies =
        gdbg_json(0, words, WORDS("run -t 6", "run -p", "run", "break loss/Log", "run", before, command->example));
    assert_json(replies, "-1.error", NULL);
}

static void every_command_has_help_and_an_example_that_works(void **state) {
    (void)state;
    AUTO_FREE char *model = realpath(EXAMPLE_MODEL, NULL);
    AUTO_FREE char *home = getcwd(NULL, 0);
    scratch_file("commands.gdbg", "");
    assert_int_equal(chdir(scratch_path("")), 0);
    SCOPED(text) questions = {0};
    size_t count = 0;
    for (; command_at(count); count++) {
        assert_example_works(command_at(count), model);
        text_printf(&questions, "help %s\n", command_at(count)->name);
    }
    assert_int_equal(chdir(home), 0);
    struct outcome outcome = program_run(WORDS(EXAMPLE, "--json"), questions.data);
    assert_int_equal(json_array_size(outcome.replies), count);
    assert_int_equal(outcome.status, 0);
}

// A stand-in for Python, whose script runs unless it is only asked whether it has the package.
static void use_python(const char *asked, const char *script) {
    SCOPED(text) text = {0};
    text_printf(&text, "#!/bin/sh\n[ \"$1\" != -c ] || exit %s\n%s\n", asked, script);
    const char *path = scratch_file("python", text_string(&text));
    assert_int_equal(chmod(path, 0700), 0);
    setenv("GDBG_PYTHON", path, true); // NOLINT(concurrency-mt-unsafe)
}

static void scripts_and_keras_files_go_to_python(void **state) {
    (void)state;
    use_python("0", "echo \"$@\"; exit 7");
    struct outcome outcome = program_run(WORDS("why", "--capture", "c", "--batch", "train.py", "--its-own"), NULL);
    assert_string_equal(outcome.out, "-m gdbg why --capture c --batch train.py --its-own\n");
    assert_int_equal(outcome.status, 7);
    assert_int_equal(program_run(WORDS("diff", EXAMPLE_MODEL, "b.keras"), NULL).status, 7);
    assert_int_equal(program_run(WORDS("show", "b.h5"), NULL).status, 7);
    assert_int_equal(program_run(WORDS("show", EXAMPLE_MODEL, "--transcript", scratch_path("a.py")), NULL).status, 0);

    SCOPED(text) back = {0};
    text_printf(&back, "shift 2; exec '%s' \"$@\"", program_path());
    use_python("0", text_string(&back));
    outcome = program_run(WORDS("why", "train.py"), NULL);
    assert_contains(outcome.err, "has not understood");
    assert_int_equal(outcome.status, 2);

    use_python("97", "exit 1");
    outcome = program_run(WORDS("why", "--json", "train.py"), NULL);
    assert_contains(outcome.out, "pip install");
    assert_int_equal(outcome.status, 2);

    setenv("GDBG_PYTHON", "no-such-python", true); // NOLINT(concurrency-mt-unsafe)
    outcome = program_run(WORDS("why", "train.py"), NULL);
    assert_contains(outcome.err, "no-such-python cannot be started");
    assert_int_equal(outcome.status, 2);
    unsetenv("GDBG_PYTHON"); // NOLINT(concurrency-mt-unsafe)
}

static void a_transcript_has_the_text_of_what_json_says(void **state) {
    (void)state;
    const char *path = scratch_path("transcript");
    gdbg_json(0, WORDS(EXAMPLE, "--transcript", path), WORDS("run", "ni loss"));
    SCOPED(text) text = {0};
    assert_contains(contents(path, &text), "loss");
    assert_null(strchr(text.data, '{'));
    assert_contains(program_run(WORDS("show", EXAMPLE_MODEL, "--transcript", path), NULL).err, "--transcript");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bad_usage_names_the_word_at_fault),
        cmocka_unit_test(a_failure_before_the_first_command_is_one_json_object),
        cmocka_unit_test(the_first_failure_decides_the_exit_status),
        cmocka_unit_test(commands_come_from_a_pipe_and_from_files),
        cmocka_unit_test(any_white_space_separates_words),
        cmocka_unit_test(a_script_that_sources_itself_ends),
        cmocka_unit_test(output_can_be_sent_to_a_file),
        cmocka_unit_test(the_name_of_a_lambda_is_not_a_redirection),
        cmocka_unit_test(usage_is_logged_only_on_request),
        cmocka_unit_test(a_setting_lasts_into_the_next_session),
        cmocka_unit_test(back_and_forward_show_pages_again),
        cmocka_unit_test(the_seed_decides_random_feeds),
        cmocka_unit_test(every_command_has_help_and_an_example_that_works),
        cmocka_unit_test(scripts_and_keras_files_go_to_python),
        cmocka_unit_test(a_transcript_has_the_text_of_what_json_says),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
