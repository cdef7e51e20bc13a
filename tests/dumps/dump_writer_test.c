#include "base/file.h"
#include "dumps/read/reader.h"
#include "runtime/graph/builder.h"
#include "tests/dumps/dumping.h"

#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define MODEL "x = Placeholder(dtype=float32)  a/b/y = Identity(x)  weights = float32[10000]{iota}"
#define FORTY_KB "float32[10000]{1}"

static struct stat info_of(const char *path) {
    struct stat info;
    assert_int_equal(lstat(path, &info), 0);
    return info;
}

static void files_have_the_names_that_tfdbg_gives(void **state) {
    (void)state;
    AUTO(model) model = model_of(MODEL);
    AUTO(dump_writer) writer = writer_at("names", NO_LIMIT);
    AUTO(dump) dump = dump_one(writer, model, 7, "a/b/y", "1.0");
    assert_string_equal(dump->folder, find_file(scratch_path("names"), "run_????????????????_7"));
    const char *device = find_file(dump->folder, "_tfdbg_device_,job_localhost,replica_0,task_0,device_CPU_0");
    assert_int_equal(count_matches(device, "a/b/y_0_DebugIdentity_????????????????"), 1);
    assert_int_equal(count_matches(device, "_tfdbg_graph_hash*"), 1);
    assert_int_equal(count_matches(dump->folder, "_tfdbg_core_metadata_sessionrun00000000000007_*"), 1);
}

static void a_root_is_made_late_and_private_and_goes_with_its_parents(void **state) {
    (void)state;
    AUTO(model) model = model_of(MODEL);
    struct dump_writer *writer = writer_at("new/deep/root/", NO_LIMIT);
    assert_false(path_exists(scratch_path("new")));
    dump_free(dump_one(writer, model, 1, "a/b/y", "1.0"));
    assert_int_equal(info_of(scratch_path("new/deep/root")).st_mode & 0777, 0700);
    dump_writer_free(writer);
    assert_false(path_exists(scratch_path("new")));
}

static void the_default_root_is_a_new_folder(void **state) {
    (void)state;
    AUTO(model) model = model_of(MODEL);
    struct dump_writer *writer = NULL;
    assert_ok(dump_writer_new(&(struct dump_writer_options){.limit = NO_LIMIT}, &writer));
    assert_null(dump_writer_root(writer));
    dump_free(dump_one(writer, model, 1, "x", "1.0"));
    const char *root = path_in(dump_writer_root(writer), "");
    assert_contains(root, "/gdbg_");
    assert_int_equal(info_of(root).st_mode & 0777, 0700);
    dump_writer_free(writer);
    assert_false(path_exists(root));
}

static void a_root_must_be_missing_or_empty(void **state) {
    (void)state;
    assert_ok(folder_create(scratch_path("taken/empty"), 0700));
    assert_ok(file_write(scratch_path("taken/file"), bytes_of("mine")));
    struct dump_writer *writer = NULL;
    struct dump_writer_options options = {scratch_path("taken")};
    assert_fails(dump_writer_new(&options, &writer), GDBG_ALREADY_EXISTS, "taken is not empty");
    options.root = scratch_path("taken/file");
    assert_fails(dump_writer_new(&options, &writer), GDBG_ALREADY_EXISTS, "file is not a folder");
    options.root = scratch_path("taken/file/below");
    assert_fails(dump_writer_new(&options, &writer), GDBG_FAILED_PRECONDITION, "below");

    AUTO(model) model = model_of(MODEL);
    writer = writer_at("taken/empty", NO_LIMIT);
    dump_free(dump_one(writer, model, 1, "x", "1.0"));
    dump_writer_free(writer);
    assert_true(path_is_folder(scratch_path("taken/empty")));
    assert_int_equal(count_matches(scratch_path("taken/empty"), "*"), 0);
}

static void clean_up_spares_what_others_made_and_follows_no_link(void **state) {
    (void)state;
    AUTO(model) model = model_of(MODEL);
    struct dump_writer *writer = writer_at("shared", NO_LIMIT);
    for (uint64_t run = 1; run <= 3; run++) dump_free(dump_one(writer, model, run, "a/b/y", "1.0"));
    const char *root = scratch_path("shared");
    const char *note = path_in(find_file(root, "run_*_1/_tfdbg_device_*/a"), "y_0_DebugIdentity_1");
    assert_ok(file_write(note, bytes_of("mine")));
    const char *scope = find_file(root, "run_*_2/_tfdbg_device_*/a");
    assert_int_equal(rename(scope, scratch_path("moved")), 0);
    assert_int_equal(symlink(scratch_path("moved"), scope), 0);

    dump_writer_free(writer);
    assert_string_equal(find_file(root, "run_*_1/*/*/*"), note);
    assert_int_equal(count_matches(scratch_path("moved"), "b/y_0_*"), 1);
    assert_int_equal(count_matches(root, "*/*"), 2);
}

static void a_discarded_run_leaves_nothing_even_if_dumps_are_kept(void **state) {
    (void)state;
    AUTO(model) model = model_of(MODEL);
    struct dump_writer *writer = writer_at("kept", NO_LIMIT);
    dump_writer_keep(writer);
    struct dump *unfinished = begin_run(writer, model, 1);
    add_tensor(unfinished, "a/b/y", "1.0");
    dump_discard(unfinished);
    dump_free(dump_one(writer, model, 2, "x", "2.0"));
    dump_writer_free(writer);
    AUTO(dump) dump = NULL;
    assert_ok(dump_open(find_file(scratch_path("kept"), "*"), &dump));
    assert_entry_is(dump, 0, "2.0");
}

static void odd_names_stay_in_the_root_and_apart(void **state) {
    (void)state;
    SCOPED(text) long_name = {0}, deep_name = {0};
    text_repeat(&long_name, 'n', 5000);
    for (int i = 0; i < 100; i++) text_add(&deep_name, i ? "/d" : "d");
    const char *names[] = {"q",
                           "p/../q",
                           "../../../q",
                           "/q",
                           "q/",
                           ".",
                           "q\x1b[2J",
                           "q\xff",
                           "q\xfe",
                           "@@1-p_.._q",
                           "_tfdbg_graph_x",
                           "__dbg_x",
                           "a:b",
                           "q_0_DebugIdentity_1/r",
                           long_name.data,
                           deep_name.data};
    AUTO(model) model = NULL;
    assert_ok(model_new(&model));
    for (size_t i = 0; i < ARRAY_SIZE(names); i++)
        assert_ok(model_add_node(model, &model->main, &(struct node_spec){names[i], "Timestamp"}));
    assert_ok(model_link(model));

    struct dump_writer *writer = writer_at("odd/root", NO_LIMIT);
    struct dump *dump = begin_run(writer, model, 1), *opened = NULL;
    char value[16];
    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        snprintf(value, sizeof value, "float64{%zu}", i);
        add_tensor(dump, names[i], value);
    }
    assert_ok(dump_finish(dump, NULL));
    assert_int_equal(count_matches(dump->folder, "_tfdbg_device_*/*_0_DebugIdentity_*"), ARRAY_SIZE(names));
    assert_ok(dump_open(dump->folder, &opened));
    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        snprintf(value, sizeof value, "float64{%zu}", i);
        assert_entry_is(opened, i, value);
        assert_string_equal(opened->entries.items[i].tensor.node->name, names[i]);
    }
    dump_free(opened);
    dump_free(dump);
    dump_writer_free(writer);
    assert_false(path_exists(scratch_path("odd")));
}

static void a_feed_that_stays_the_same_is_written_once(void **state) {
    (void)state;
    AUTO(model) model = model_of(MODEL);
    AUTO(dump_writer) writer = writer_at("fed", NO_LIMIT);
    AUTO(gdbg_tensor) usual = tensor_of("1.0");
    AUTO(gdbg_tensor) other = tensor_of("2.0");
    for (uint64_t run = 1; run <= 3; run++) {
        AUTO(dump) dump = begin_run(writer, model, run);
        struct dump_entry entry = {edge_of(model, "x"), .device = "CPU:0", .fed = true};
        assert_ok(dump_add(dump, &entry, run < 3 ? usual : other));
        assert_entry_is(dump, 0, run < 3 ? "1.0" : "2.0");
        assert_int_equal(info_of(find_file(dump->folder, "*/x_*")).st_nlink, run < 3 ? run : 1);
    }
}

static void graphs_and_large_constants_are_written_once(void **state) {
    (void)state;
    AUTO(model) model = model_of(MODEL);
    AUTO(dump_writer) writer = writer_at("linked", NO_LIMIT);
    struct dump_entry entry = {edge_of(model, "weights"), .device = "CPU:0"};
    gdbg_tensor *weights = node_attr(entry.tensor.node, "value")->tensors[0].stored;
    struct dump *dumps[3];
    for (size_t i = 0; i < ARRAY_SIZE(dumps); i++) {
        dumps[i] = begin_run(writer, model, i + 1);
        assert_ok(dump_add(dumps[i], &entry, weights));
        assert_ok(dump_finish(dumps[i], NULL));
    }
    assert_int_equal(info_of(find_file(dumps[2]->folder, "*/weights_*")).st_nlink, 3);
    assert_int_equal(info_of(find_file(dumps[2]->folder, "*/_tfdbg_graph_*")).st_nlink, 3);
    assert_true(info_of(find_file(dumps[2]->folder, "gdbg_model")).st_size < 1000);
    assert_true(dumps[2]->entries.items[0].stats.max == 9999);
    for (size_t i = 0; i < ARRAY_SIZE(dumps); i++) dump_discard(dumps[i]);

    AUTO(dump) later = begin_run(writer, model, 4);
    assert_ok(dump_add(later, &entry, weights));
    add_tensor(later, "weights", FORTY_KB);
    assert_entry_is(later, 0, "float32[10000]{iota}");
    assert_entry_is(later, 1, FORTY_KB);
}

static void collect_notice(void *context, const char *text) { text_printf(context, "%s\n", text); }

static void older_runs_go_first_and_then_values(void **state) {
    (void)state;
    AUTO(model) model = model_of(MODEL);
    SCOPED(text) notices = {0};
    AUTO(dump_writer) writer = NULL;
    struct dump_writer_options options = {scratch_path("limit"), 160000, NULL, collect_notice, &notices};
    assert_ok(dump_writer_new(&options, &writer));
    AUTO(dump) first = dump_one(writer, model, 1, "x", FORTY_KB);
    dump_free(dump_one(writer, model, 2, "x", FORTY_KB));
    assert_int_equal(notices.size, 0);
    dump_free(dump_one(writer, model, 3, "x", FORTY_KB));
    assert_contains(notices.data, "older runs");
    assert_int_equal(count_matches(options.root, "*_[23]"), count_matches(options.root, "*"));
    assert_fails(try_entry(first, 0), GDBG_UNAVAILABLE, "x:0: only its summary");

    AUTO(dump) large = begin_run(writer, model, 4);
    for (int i = 0; i < 5; i++) add_tensor(large, "x", FORTY_KB);
    add_tensor(large, "x", "2.0");
    assert_ok(dump_finish(large, NULL));
    assert_contains(notices.data, "run 4 is too large");
    AUTO(dump) opened = NULL;
    assert_ok(dump_open(find_file(options.root, "*"), &opened));
    assert_entry_is(opened, 2, FORTY_KB);
    assert_int_equal(opened->entries.items[3].value, DUMP_OVER_LIMIT);
    assert_true(opened->entries.items[3].stats.mean == 1);
    assert_entry_is(opened, 5, "2.0");
}

static void runs_in_progress_may_take_turns(void **state) {
    (void)state;
    AUTO(model) model = model_of(MODEL);
    AUTO(dump_writer) writer = writer_at("turns", NO_LIMIT);
    AUTO(dump) one = begin_run(writer, model, 1);
    AUTO(dump) two = begin_run(writer, model, 2);
    // In all, more than may be pending at once.
    AUTO(gdbg_tensor) large = NULL;
    assert_ok(tensor_zeros(DT_FLOAT32, SHAPE(1 << 18), &large));
    for (int i = 0; i < 50; i++) {
        add_tensor(one, "a/b/y", "1.0");
        assert_ok(dump_add(two, &(struct dump_entry){edge_of(model, "x"), .device = "GPU:0"}, large));
    }
    assert_ok(dump_finish(two, NULL));
    assert_true(tensor_claim(large));
    assert_entry_is(one, 49, "1.0");
    assert_int_equal(count_matches(two->folder, "*GPU_0/x_*"), 50);
}

static void several_threads_write_and_remove_one_run(void **state) {
    (void)state;
    enum { COUNT = 2500 };
    AUTO(model) model = model_of(MODEL);
    AUTO(thread_pool) pool = NULL;
    assert_ok(thread_pool_new(4, &pool));
    struct dump_writer *writer = NULL;
    assert_ok(dump_writer_new(&(struct dump_writer_options){scratch_path("threads"), NO_LIMIT, pool}, &writer));
    struct dump *dump = begin_run(writer, model, 1);
    char text[16];
    for (int i = 0; i < COUNT; i++) {
        snprintf(text, sizeof text, "%d.0", i);
        add_tensor(dump, i % 3 ? "a/b/y" : "x", text);
    }
    assert_ok(dump_finish(dump, NULL));
    for (int i = 0; i < COUNT; i++) {
        snprintf(text, sizeof text, "%d.0", i);
        assert_entry_is(dump, (size_t)i, text);
    }
    dump_free(dump);
    dump_writer_free(writer);
    assert_false(path_exists(scratch_path("threads")));
}

static void a_full_disk_is_an_error_and_leaves_nothing(void **state) {
    (void)state;
    AUTO(model) model = model_of(MODEL);
    struct dump_writer *writer = writer_at("full", NO_LIMIT);
    struct dump *dump = begin_run(writer, model, 1);
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){10000, usual.rlim_max});
    add_tensor(dump, "a/b/y", FORTY_KB);
    gdbg_status *status = dump_finish(dump, NULL);
    setrlimit(RLIMIT_FSIZE, &usual);
    assert_fails(status, GDBG_RESOURCE_EXHAUSTED, "a/b/y_0_DebugIdentity_");
    dump_free(dump);
    dump_free(dump_one(writer, model, 2, "x", FORTY_KB));
    dump_writer_free(writer);
    assert_false(path_exists(scratch_path("full")));
}

static void a_vanished_root_is_an_error_once(void **state) {
    (void)state;
    AUTO(model) model = model_of(MODEL);
    AUTO(dump_writer) writer = writer_at("vanishing", NO_LIMIT);
    dump_discard(begin_run(writer, model, 1));
    assert_int_equal(rmdir(scratch_path("vanishing")), 0);
    AUTO(dump) dump = NULL;
    assert_fails(dump_begin(writer, &(struct dump){model, .run = 2}, &dump), GDBG_NOT_FOUND, "vanishing has vanished");
    dump = dump_one(writer, model, 3, "x", "3.0");
    assert_entry_is(dump, 0, "3.0");
}

static void a_root_that_was_moved_away_stays_whole(void **state) {
    (void)state;
    AUTO(model) model = model_of(MODEL);
    struct dump_writer *writer = writer_at("before", NO_LIMIT);
    dump_free(dump_one(writer, model, 1, "x", "1.0"));
    assert_int_equal(rename(scratch_path("before"), scratch_path("after")), 0);
    dump_writer_free(writer);
    AUTO(dump) dump = NULL;
    assert_ok(dump_open(find_file(scratch_path("after"), "*"), &dump));
    assert_entry_is(dump, 0, "1.0");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(files_have_the_names_that_tfdbg_gives),
        cmocka_unit_test(a_root_is_made_late_and_private_and_goes_with_its_parents),
        cmocka_unit_test(the_default_root_is_a_new_folder),
        cmocka_unit_test(a_root_must_be_missing_or_empty),
        cmocka_unit_test(clean_up_spares_what_others_made_and_follows_no_link),
        cmocka_unit_test(a_discarded_run_leaves_nothing_even_if_dumps_are_kept),
        cmocka_unit_test(odd_names_stay_in_the_root_and_apart),
        cmocka_unit_test(a_feed_that_stays_the_same_is_written_once),
        cmocka_unit_test(graphs_and_large_constants_are_written_once),
        cmocka_unit_test(older_runs_go_first_and_then_values),
        cmocka_unit_test(runs_in_progress_may_take_turns),
        cmocka_unit_test(several_threads_write_and_remove_one_run),
        cmocka_unit_test(a_full_disk_is_an_error_and_leaves_nothing),
        cmocka_unit_test(a_vanished_root_is_an_error_once),
        cmocka_unit_test(a_root_that_was_moved_away_stays_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
