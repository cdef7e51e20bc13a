// `ls`, `ps` and `ni -t`. The stacks are of tests/dumps/tensorflow/program.py.
#include "tests/support/program.h"

#include "base/file.h"
#include "proto/wire.h"
#include "tests/dumps/dumping.h"

#define FIXTURES "tests/dumps/tensorflow"
#define PROGRAM "'" FIXTURES "/program.py'"
#define META "run", path_in(FIXTURES, "meta/model.meta"), "--fetch", "total"

static const json_t *find_line(const json_t *lines, int number) {
    size_t i = 0;
    const json_t *line = NULL;
    json_array_foreach(lines, i, line) {
        if (json_integer_value(json_at(line, "line")) == number) return line;
    }
    check_failed(__FILE__, __LINE__, "there is no line %d", number);
}

static void every_kind_of_record_leads_to_the_users_line(void **state) {
    (void)state;
    const char *root = scratch_path("root");
    gdbg_json(0, WORDS("run", path_in(FIXTURES, "saved_model"), "--dump-root", root, "--keep-dumps"), WORDS("run"));
    const char *const *sources[] = {WORDS("inspect", path_in(FIXTURES, "v2/no_tensor")),
                                    WORDS("run", path_in(FIXTURES, "saved_model")), WORDS(META),
                                    WORDS("inspect", root)};
    for (size_t i = 0; i < ARRAY_SIZE(sources); i++) {
        json_t *replies = gdbg_json(0, sources[i], WORDS("ni -t logs", "ls -n logs -p tests/", "ps program.py"));
        const json_t *frame = find_line(json_at(replies, "0.traceback"), 9);
        assert_json(frame, "file", PROGRAM);
        assert_json(frame, "function", "'step'");
        assert_contains(json_string_value(json_at(frame, "text")), "logs = tf.math.log(shifted");
        assert_json(replies, "1.files.0.file", PROGRAM);
        assert_json(replies, "1.files.1", NULL);
        assert_contains(json_string_value(json_at(find_line(json_at(replies, "2.lines"), 9), "nodes.0")), "logs");
    }
}

static void files_and_lines_show_where_the_bad_tensors_are(void **state) {
    (void)state;
    const char *const *words = WORDS("inspect", path_in(FIXTURES, "v2/full_health"));
    json_t *replies = gdbg_json(0, words, WORDS("ls -n logs", "ps -t program.py"));
    assert_json(replies, "0.files.0", "{'file':" PROGRAM ",'library':false,'nodes':1,'tensors':1,'dumps':2,'bad':1}");
    assert_json(replies, "0.files.1.library", "true");
    assert_json(find_line(json_at(replies, "1.lines"), 8), "tensors", "['step/shifted/y:0','step/shifted:0']");
    const char *text = gdbg_text(words, WORDS("ps -m 0 -b 9 program.py"));
    assert_contains(text, "+2 more\n>    9      logs = tf.math.log(shifted, name=\"logs\")\n"
                          "          logs (Log) in step  nan or inf\n");
    assert_null(strstr(text, "import tensorflow"));
}

static void a_profile_is_laid_over_the_lines(void **state) {
    (void)state;
    json_t *replies = gdbg_json(2, WORDS(META),
                                WORDS("ps program.py -c op_time", "run -p", "ps program.py -c op_time", "lp -n logs"));
    assert_contains(json_string_value(json_at(replies, "0.error.message")), "run -p");
    const json_t *line = find_line(json_at(replies, "2.lines"), 9);
    assert_json(line, "executions", "1");
    assert_float_equal(json_number_value(json_at(line, "time_us")),
                       json_number_value(json_at(replies, "3.total.op_time_us")), 0.01);
}

static void a_wrong_or_missing_file_is_explained(void **state) {
    (void)state;
    json_t *replies = gdbg_json(2, WORDS(META), WORDS("ps progarm.py", "ps gram.py", "ps -t program.py"));
    assert_json(replies, "0.error.suggestions.0", "'program.py'");
    assert_json(replies, "1.error.code", "'NotFound'");
    assert_contains(json_string_value(json_at(replies, "2.error.message")), "nothing has run yet");
    assert_contains(gdbg_text(WORDS(EXAMPLE), WORDS("ls")), "No stack traces were recorded");
}

// A GraphDef with debug info in the form of TensorFlow 2.12 and earlier: y was made at line 7 of a file that is not
// here.
static const char *model_with_old_stack(uint64_t file_index) {
    const char *path = scratch_model("old.pb", "y = 1.0");
    AUTO(mapped_file) file = NULL;
    assert_ok(mapped_file_open(path, &file));
    SCOPED(text) graph = {0};
    text_append(&graph, file->bytes.data, file->bytes.size);
    size_t info = wire_begin(&graph, 5);
    wire_add_bytes(&graph, 1, bytes_of("/far/away.py"));
    size_t entry = wire_begin(&graph, 2);
    wire_add_bytes(&graph, 1, bytes_of("y@"));
    size_t stack = wire_begin(&graph, 2), frame = wire_begin(&graph, 1);
    wire_add_varint(&graph, 1, file_index);
    wire_add_varint(&graph, 2, 7);
    wire_add_bytes(&graph, 5, bytes_of("y = one()"));
    wire_end(&graph, frame);
    wire_end(&graph, stack);
    wire_end(&graph, entry);
    wire_end(&graph, info);
    assert_ok(file_write(path, text_bytes(&graph)));
    return path;
}

static void older_stacks_carry_their_own_lines(void **state) {
    (void)state;
    const char *text = gdbg_text(WORDS("run", model_with_old_stack(0)), WORDS("ps"));
    assert_contains(text, "is not on this machine");
    assert_contains(text, "     7  y = one()\n          y (Const)\n");
}

static void damaged_debug_info_costs_only_the_lines(void **state) {
    (void)state;
    struct outcome outcome = program_run(WORDS("run", model_with_old_stack(1), "--batch"), NULL);
    assert_int_equal(outcome.status, 0);
    assert_contains(outcome.err, "will lack their source lines");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kind_of_record_leads_to_the_users_line),
        cmocka_unit_test(files_and_lines_show_where_the_bad_tensors_are),
        cmocka_unit_test(a_profile_is_laid_over_the_lines),
        cmocka_unit_test(a_wrong_or_missing_file_is_explained),
        cmocka_unit_test(older_stacks_carry_their_own_lines),
        cmocka_unit_test(damaged_debug_info_costs_only_the_lines),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
