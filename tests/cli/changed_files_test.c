// Files that change under a session: a replay gives what happened or names the file, and nothing crashes.
#include "base/file.h"
#include "base/path.h"
#include "tests/support/child.h"
#include "tests/support/pipelines.h"

#include <unistd.h>

// In place, as an editor or `cp` does it.
static void overwrite(const char *name, const char *line, int times) {
    FILE *file = fopen(scratch_path(name), "we");
    assert_non_null(file);
    for (int i = 0; i < times; i++) fputs(line, file);
    assert_int_equal(fclose(file), 0);
}

static void exchange(struct child *child, const char *command, const char *answer) {
    child_type(child, command);
    child_type(child, "\n");
    child_await(child, answer);
}

#define READ_FILE "y = ReadFile('@data.txt')"
#define LINES                                                                                                \
    "names = FIFOQueueV2(component_types=[string], shapes=[()])  init = QueueEnqueueV2(names, '@data.txt') " \
    "reader = TextLineReaderV2()  record = ReaderReadV2(reader, names)  y = Identity(record:1)"

static void start(struct child *child, const char *model, bool initialises) {
    child_start(child, WORDS("run", scratch_model_of_files(model), "--fetch", "y", "--json",
                             initialises ? "--init" : NULL, "init"));
}

static void every_way_back_names_the_file_and_keeps_the_present(void **state) {
    (void)state;
    overwrite("data.txt", "old", 1);
    struct child child;
    start(&child, READ_FILE, false);
    exchange(&child, "run -n -t 2", "\"run\": 2");
    overwrite("data.txt", "new", 1);
    for (const char *const *command = WORDS("lt", "goto 1", "diff 1 2", "why y", "trend y", "reverse-step"); *command;
         command++)
        exchange(&child, *command, "data.txt has changed since run 1 read it");
    overwrite("data.txt", "old", 1); // so it is the contents that count
    exchange(&child, "pt y", "\"value\": \"old\"");
    overwrite("data.txt", "new", 1);
    exchange(&child, "run", "\"run\": 3");
    exchange(&child, "pt y", "\"value\": \"new\"");
    assert_int_equal(child_finish(&child, true).status, 2);
}

static void a_pipeline_is_not_replayed_over_another_file(void **state) {
    (void)state;
    overwrite("data.txt", "old\n", 3);
    struct child child;
    start(&child,
          "it = IteratorV2(shared_name='', container='', " STRINGS ")  y = IteratorGetNext(it, " STRINGS ") "
          "init = MakeIterator(TextLineDataset('@data.txt', '', int64{0}), it)",
          true);
    exchange(&child, "run -n -t 2", "\"run\": 2");
    overwrite("data.txt", "new\n", 3);
    exchange(&child, "goto 1", "data.txt has changed since run 1 read it");
    overwrite("data.txt", "old\n", 3);
    exchange(&child, "goto 1", "\"value\": \"old\"");
    child_finish(&child, true);
}

static void a_file_that_appears_does_not_mend_the_past(void **state) {
    (void)state;
    const char *const models[] = {"y = ReadFile('@late.txt')", "y = MatchingFiles('@late*')",
                                  "y = RestoreV2('@late', string[1]{'v'}, string[1]{''}, dtypes=[float32])"};
    for (size_t i = 0; i < ARRAY_SIZE(models); i++) {
        unlink(scratch_path("late.txt"));
        unlink(scratch_path("late.index"));
        struct child child;
        start(&child, models[i], false);
        exchange(&child, "run -n", "\n");
        overwrite("late.txt", "x", 1);
        overwrite("late.index", "x", 1);
        exchange(&child, "goto 1", "has changed since run 1 read it");
        child_finish(&child, true);
    }
}

static void a_restored_checkpoint_and_a_vocabulary_are_watched_too(void **state) {
    (void)state;
    const char *saver = scratch_model(
        "saver.pb", "v = VariableV2(dtype=float32, shape=())  init = Assign(v, 1.0)  y = AssignAdd(v, 1.0)");
    SCOPED(text) save = {0};
    text_printf(&save, "save %s", scratch_path("saved"));
    gdbg_json(0, WORDS("run", saver, "--init", "init", "--fetch", "y"), WORDS(save.data));
    struct child child;
    start(&child, "y = RestoreV2('@saved', string[1]{'v'}, string[1]{''}, dtypes=[float32])", false);
    exchange(&child, "run -n", "\"value\": 1");
    gdbg_json(0, WORDS("run", saver, "--init", "init", "--fetch", "y"), WORDS("run", save.data));
    exchange(&child, "lt", "saved.index has changed");
    child_finish(&child, true);

    overwrite("words.txt", "one\n", 1);
    start(&child,
          "table = HashTableV2(key_dtype=string, value_dtype=int64) "
          "fill = InitializeTableFromTextFileV2(table, '@words.txt', key_index=-2, value_index=-1) "
          "y = LookupTableSizeV2(table, ^fill)",
          false);
    exchange(&child, "run -n", "\"value\": 1");
    overwrite("words.txt", "one\ntwo\n", 1);
    exchange(&child, "lt", "words.txt has changed");
    child_finish(&child, true);
}

static void a_run_that_is_done_again_reads_the_mended_file_and_says_so(void **state) {
    (void)state;
    overwrite("data.txt", "old", 1);
    struct child child;
    start(&child, READ_FILE, false);
    exchange(&child, "step -t 2", "\"run\": 1");
    overwrite("data.txt", "new", 1);
    exchange(&child, "exit", "\n");
    exchange(&child, "run -n", "\"value\": \"new\"");
    child_await_error(&child, "Run 1 goes another way this time");
    exchange(&child, "pt y", "\"value\": \"new\"");
    assert_int_equal(child_finish(&child, true).status, 0);
}

static void a_reader_survives_a_file_that_shrinks(void **state) {
    (void)state;
    enum { COPIED = 100, MAPPED = 1 << 20 }; // lines
    struct child child;
    overwrite("data.txt", "old\n", COPIED);
    start(&child, LINES, true);
    exchange(&child, "run -n", "\"value\": \"old\"");
    overwrite("data.txt", "", 0);
    exchange(&child, "run -n -t 50", "\"value\": \"old\"");
    assert_int_equal(child_finish(&child, true).status, 0);

    overwrite("data.txt", "old\n", MAPPED);
    start(&child, LINES, true);
    exchange(&child, "run -n", "\"value\": \"old\"");
    overwrite("data.txt", "", 0);
    exchange(&child, "run -n", "data.txt has changed while it was being read");
    assert_int_equal(child_finish(&child, true).status, 3);
}

static void a_mapping_gives_zeros_past_the_new_end_and_says_that_it_is_torn(void **state) {
    (void)state;
    overwrite("large", "text", 1 << 20);
    AUTO(mapped_file) file = NULL;
    assert_ok(mapped_file_open(scratch_path("large"), &file));
    assert_ok(mapped_file_check(file, NULL));
    assert_int_equal(truncate(scratch_path("large"), 4), 0);
    assert_int_equal(file->bytes.data[file->bytes.size - 1], 0);
    assert_int_equal(file->bytes.data[file->bytes.size / 2], 0);
    assert_int_equal(unlink(scratch_path("large")), 0);
    assert_fails(mapped_file_check(file, INVALID("nonsense")), GDBG_DATA_LOSS, "large has changed");
}

static void a_dump_that_is_cut_short_while_it_is_inspected_is_named(void **state) {
    (void)state;
    SCOPED(arena) arena = {0};
    struct path_list parts = {0};
    assert_ok(folder_list(&arena, "tests/dumps/tensorflow/v2/full_tensor", "*", &parts));
    assert_ok(folder_create(scratch_path("dump"), 0700));
    for (size_t i = 0; i < parts.count; i++) {
        AUTO(mapped_file) part = NULL;
        assert_ok(mapped_file_open(parts.items[i], &part));
        assert_ok(file_write(path_join(&arena, scratch_path("dump"), path_name(parts.items[i])), part->bytes));
    }
    const char *traces = scratch_path("dump/tfdbg_events.1.host.graph_execution_traces");
    assert_int_equal(truncate(traces, 2 << 20), 0); // large enough to be mapped
    struct child child;
    child_start(&child, WORDS("inspect", scratch_path("dump"), "--json"));
    exchange(&child, "pt logs -n 0", "\"value\"");
    assert_int_equal(truncate(traces, 0), 0);
    exchange(&child, "pt logs -n 1", "graph_execution_traces has changed");
    assert_int_equal(child_finish(&child, true).status, 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_way_back_names_the_file_and_keeps_the_present),
        cmocka_unit_test(a_pipeline_is_not_replayed_over_another_file),
        cmocka_unit_test(a_file_that_appears_does_not_mend_the_past),
        cmocka_unit_test(a_restored_checkpoint_and_a_vocabulary_are_watched_too),
        cmocka_unit_test(a_run_that_is_done_again_reads_the_mended_file_and_says_so),
        cmocka_unit_test(a_reader_survives_a_file_that_shrinks),
        cmocka_unit_test(a_dump_that_is_cut_short_while_it_is_inspected_is_named),
        cmocka_unit_test(a_mapping_gives_zeros_past_the_new_end_and_says_that_it_is_torn),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
