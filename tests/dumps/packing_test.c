// The runs of a temporary root, before and after somebody asks to see them.
#include "tests/dumps/dumping.h"

#include "base/file.h"
#include "base/interrupt.h"
#include "dumps/read/reader.h"
#include "dumps/write/packing.h"
#include "tests/support/dialogue.h"

#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#define MODEL "x = Placeholder(dtype=float32)  a/y = Neg(x)  weights = float32[20000]{iota}"
#define LARGE "float32[30000]{iota}"
#define SMALL "float32[1000]{iota}"
#define TENSOR_FILES "_tfdbg_device_*/*_DebugIdentity_*"
#define SCOPED_FILES "_tfdbg_device_*/a/*_DebugIdentity_*"
enum { SMALL_COUNT = 100 }; // more than are written at once

static struct dump_writer *temporary_writer(uint64_t limit) {
    struct dump_writer *writer = NULL;
    assert_ok(dump_writer_new(&(struct dump_writer_options){.limit = limit}, &writer));
    return writer;
}

// Small tensors, a large one, a large constant, and a string.
static struct dump *begin_mixed_run(struct dump_writer *writer, const struct model *model, uint64_t run) {
    struct dump *dump = begin_run(writer, model, run);
    for (int i = 0; i < SMALL_COUNT; i++) add_tensor(dump, "a/y", i ? SMALL : "7.0");
    add_tensor(dump, "x", LARGE);
    struct dump_entry entry = {edge_of(model, "weights"), .device = "CPU:0"};
    assert_ok(dump_add(dump, &entry, node_attr(entry.tensor.node, "value")->tensors[0].stored));
    add_tensor(dump, "a/y", "'last'");
    return dump;
}

static void assert_is_mixed(const struct dump *dump) {
    assert_entry_is(dump, 0, "7.0");
    assert_entry_is(dump, SMALL_COUNT - 1, SMALL);
    assert_entry_is(dump, SMALL_COUNT, LARGE);
    assert_entry_is(dump, SMALL_COUNT + 1, "float32[20000]{iota}");
    assert_entry_is(dump, SMALL_COUNT + 2, "'last'");
}

static void assert_is_laid_out(const char *folder, size_t small_files) {
    assert_int_equal(count_matches(folder, SCOPED_FILES), small_files);
    assert_int_equal(count_matches(folder, TENSOR_FILES), 2);
    assert_int_equal(count_matches(folder, "gdbg_pack"), 0);
    AUTO(dump) opened = NULL;
    assert_ok(dump_open(folder, &opened));
    assert_int_equal(opened->notices.count, 0);
    assert_is_mixed(opened);
}

static void free_and_find_nothing(struct dump_writer *writer) {
    const char *root = path_in(dump_writer_root(writer), "");
    dump_writer_free(writer);
    assert_false(path_exists(root));
}

static void only_large_tensors_get_files_until_the_runs_are_laid_out(void **state) {
    (void)state;
    AUTO(model) model = model_of(MODEL);
    struct dump_writer *writer = temporary_writer(NO_LIMIT);
    struct dump *first = begin_mixed_run(writer, model, 1);
    assert_is_mixed(first);
    assert_ok(dump_finish(first, NULL));
    assert_true(dump_is_packed(first));
    assert_int_equal(count_matches(first->folder, TENSOR_FILES) + count_matches(first->folder, SCOPED_FILES), 1);
    const char *first_folder = path_in(first->folder, "");
    dump_free(first);

    struct dump *paused = begin_mixed_run(writer, model, 2);
    assert_ok(dump_writer_lay_out(writer));
    assert_false(dump_is_packed(paused));
    add_tensor(paused, "a/y", "8.0");
    assert_is_mixed(paused);
    assert_entry_is(paused, SMALL_COUNT + 3, "8.0");
    assert_ok(dump_finish(paused, NULL));
    assert_is_laid_out(first_folder, SMALL_COUNT + 1);
    assert_is_laid_out(paused->folder, SMALL_COUNT + 2);
    dump_free(paused);

    struct dump *later = dump_one(writer, model, 3, "a/y", "1.0");
    assert_int_equal(count_matches(later->folder, SCOPED_FILES), 1);
    dump_free(later);
    free_and_find_nothing(writer);
}

static void a_packed_run_opens_without_its_writer(void **state) {
    (void)state;
    AUTO(model) model = model_of(MODEL);
    struct dump_writer *writer = temporary_writer(NO_LIMIT);
    struct dump *dump = begin_mixed_run(writer, model, 1), *opened = NULL;
    assert_ok(dump_finish(dump, NULL));
    assert_ok(dump_open(dump->folder, &opened));
    assert_entry_is(opened, SMALL_COUNT, LARGE);
    assert_entry_is(opened, SMALL_COUNT + 2, "'last'");
    assert_fails(try_entry(opened, SMALL_COUNT + 1), GDBG_DATA_LOSS, "these dumps were temporary");
    dump_free(STEAL(opened));

    assert_int_equal(truncate(find_file(dump->folder, "gdbg_pack"), 1000), 0);
    assert_fails(try_entry(dump, 1), GDBG_DATA_LOSS, "gdbg_pack ends before it");
    assert_ok(dump_open(dump->folder, &opened));
    assert_entry_is(opened, 0, "7.0");
    assert_fails(try_entry(opened, 1), GDBG_DATA_LOSS, "never reached the disk");
    dump_free(opened);
    dump_free(dump);
    free_and_find_nothing(writer);
}

static gdbg_status *lay_out_on_full_disk(const struct dump *dump) {
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){10000, usual.rlim_max});
    gdbg_status *status = dump_lay_out(dump);
    setrlimit(RLIMIT_FSIZE, &usual);
    return status;
}

static void a_full_disk_or_ctrl_c_leaves_the_run_packed_and_whole(void **state) {
    (void)state;
    AUTO(model) model = model_of(MODEL);
    struct dump_writer *writer = temporary_writer(NO_LIMIT);
    for (uint64_t run = 1; run <= 2; run++) {
        AUTO(dump) dump = begin_mixed_run(writer, model, run);
        assert_ok(dump_finish(dump, NULL));
        static const atomic_bool pressed = true;
        const atomic_bool *heeded = interrupt_heed(&pressed);
        assert_fails(dump_lay_out(dump), GDBG_CANCELLED, "");
        interrupt_heed(heeded);
        assert_fails(lay_out_on_full_disk(dump), GDBG_RESOURCE_EXHAUSTED, "weights_0_DebugIdentity_");
        assert_true(dump_is_packed(dump));
        assert_is_mixed(dump);
        if (run == 2) assert_ok(dump_lay_out(dump));
        if (run == 2) assert_is_laid_out(dump->folder, SMALL_COUNT + 1);
    }
    free_and_find_nothing(writer);
}

static void a_pack_that_fills_the_disk_fails_its_run(void **state) {
    (void)state;
    AUTO(model) model = model_of(MODEL);
    struct dump_writer *writer = temporary_writer(NO_LIMIT);
    struct dump *dump = begin_run(writer, model, 1);
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){10000, usual.rlim_max});
    for (int i = 0; i < 3; i++) add_tensor(dump, "a/y", SMALL);
    gdbg_status *status = dump_finish(dump, NULL);
    setrlimit(RLIMIT_FSIZE, &usual);
    assert_fails(status, GDBG_RESOURCE_EXHAUSTED, "gdbg_pack");
    assert_ok(dump_lay_out(dump));
    assert_int_equal(count_matches(dump->folder, SCOPED_FILES), 2);
    dump_free(dump);
    free_and_find_nothing(writer);
}

// Each file counts as a block at least, so 200K has room for fewer than 50.
static void the_budget_counts_the_files_that_a_run_would_have(void **state) {
    (void)state;
    AUTO(model) model = model_of(MODEL);
    struct dump_writer *writer = temporary_writer(200 << 10);
    struct dump *older = dump_one(writer, model, 1, "a/y", "1.0"), *dump = begin_run(writer, model, 2);
    for (int i = 0; i < SMALL_COUNT; i++) add_tensor(dump, "a/y", "1.0");
    assert_ok(dump_finish(dump, NULL));
    assert_entry_is(dump, 0, "1.0");
    assert_fails(try_entry(dump, 50), GDBG_UNAVAILABLE, "--dump-limit");
    assert_ok(dump_writer_lay_out(writer));
    assert_in_range(count_matches(dump->folder, SCOPED_FILES), 20, 49);
    dump_free(older);
    dump_free(dump);
    free_and_find_nothing(writer);
}

static void no_message_shows_a_folder_before_it_is_laid_out(void **state) {
    (void)state;
    const char *model = scratch_model("negated.pb", "x = 2.0  a/y = Neg(x)");
    const char *text = gdbg_text(WORDS("run", model, "--fetch", "a/y"), WORDS("run", "ri"));
    assert_contains(text, "temporary; `keep` gives");
    assert_null(strstr(text, "/gdbg_"));
    json_t *replies = dialogue(0, WORDS("run", model, "--fetch", "a/y"), {"run"}, {"run"}, {"step -t 2"}, {"lt"},
                               {"keep"}, {"ri"}, {"pt x", "'value': 2"});
    const char *root = json_string_value(json_at(replies, "4.dump_root"));
    assert_int_equal(count_matches(root, "run_*/" SCOPED_FILES), 3);
    assert_true(path_is_folder(json_string_value(json_at(replies, "5.folder"))));
    dialogue(0, WORDS("inspect", root), {"goto 1"}, {"pt a/y", "'value': -2"});
}

int main(void) {
    signal(SIGXFSZ, SIG_IGN);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_large_tensors_get_files_until_the_runs_are_laid_out),
        cmocka_unit_test(a_packed_run_opens_without_its_writer),
        cmocka_unit_test(a_full_disk_or_ctrl_c_leaves_the_run_packed_and_whole),
        cmocka_unit_test(a_pack_that_fills_the_disk_fails_its_run),
        cmocka_unit_test(the_budget_counts_the_files_that_a_run_would_have),
        cmocka_unit_test(no_message_shows_a_folder_before_it_is_laid_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
