// `gdbg inspect` on what TensorFlow wrote. tools/write_dump_fixtures.py says what each fixture computes.
#include "tests/support/program.h"

#include "base/file.h"
#include "base/path.h"
#include "dumps/read/reader.h"
#include "tests/dumps/dumping.h"

#include <sys/stat.h>
#include <unistd.h>

#define FIXTURES "tests/dumps/tensorflow/"
#define TASK(n) "'/job:worker/replica:0/task:" #n "/device:CPU:0'"

static struct arena paths;

static void copy_tree(const char *from, const char *to) {
    if (!path_is_folder(from)) {
        AUTO(mapped_file) file = NULL;
        assert_ok(mapped_file_open(from, &file));
        assert_ok(file_write(to, file->bytes));
        return;
    }
    assert_ok(folder_create(to, 0700));
    struct path_list entries = {0};
    assert_ok(folder_list(&paths, from, "[!.]*", &entries));
    for (size_t i = 0; i < entries.count; i++) copy_tree(entries.items[i], path_in(to, path_name(entries.items[i])));
}

static const char *copy_of(const char *fixture, const char *name) {
    copy_tree(path_in(FIXTURES, fixture), scratch_path(name));
    return scratch_path(name);
}

static struct outcome inspect(const char *root, const char *command) {
    return program_run(WORDS("inspect", root, "--batch", "--json", "-ex", command), NULL);
}

static void a_folder_of_runs_opens_at_the_latest(void **state) {
    (void)state;
    json_t *replies = gdbg_json(0, WORDS("inspect", FIXTURES "training"),
                                WORDS("lt -f bad_fetch", "li gap", "pf x", "trend weights", "goto 1", "pt weights"));
    assert_json(replies, "0.tensors.0.name", "'loss/Log:0'");
    assert_json(replies, "0.tensors.0.neg_inf", "1");
    assert_json(replies, "1.inputs.0.node", "'weights/read'"); // and not the copy that tfdbg put between
    assert_json(replies, "1.inputs.1.node", "'x'");
    assert_json(replies, "2.value", "[1.0,1.0]");
    assert_json(replies, "3.points.1.max", "3");
    assert_json(replies, "5.value", "[3.0,4.0]");
}

static void loop_passes_strings_and_summaries_are_read(void **state) {
    (void)state;
    json_t *replies = gdbg_json(0, WORDS("inspect", FIXTURES "loop"),
                                WORDS("lt -n loop/square -f has_inf_or_nan", "pt words", "pt ratio", "pt negated"));
    assert_json(replies, "0.tensors.0.iteration", "1");
    assert_json(replies, "1.value", "['ab','']");
    assert_json(replies, "2.shape", "[3]");
    assert_json(replies, "2.pos_inf", "1");
    assert_json(replies, "2.mean", "3");
    assert_json(replies, "2.value", NULL);
    assert_json(replies, "3.nan", "1");
    assert_json(replies, "3.neg_inf", NULL);
}

static void a_filter_judges_what_it_can_and_says_what_it_cannot(void **state) {
    (void)state;
    struct outcome outcome = program_run(WORDS("inspect", path_in(FIXTURES, "loop"), "--filter", "three=max == 3",
                                               "--batch", "--json", "-ex", "lt -f three"),
                                         NULL);
    assert_json(outcome.replies, "0.tensors.0.name", "'ratio:0'");
    assert_contains(outcome.err, "cannot judge 1 tensor, such as negated:0: the dump does not record its `max`");
    assert_contains(inspect(FIXTURES "v2/curt_health", "lt -f has_nan").err, "cannot judge 3 tensors");
    outcome = inspect(FIXTURES "v2/curt_health", "lt -f all_zero");
    assert_contains(json_string_value(json_at(outcome.replies, "0.error.message")), "can judge no tensor");
}

static void the_roots_of_workers_are_one_graph(void **state) {
    (void)state;
    const char *const *ways[] = {WORDS("inspect", FIXTURES "workers/1", FIXTURES "workers/0"),
                                 WORDS("inspect", FIXTURES "workers")};
    for (size_t i = 0; i < ARRAY_SIZE(ways); i++) {
        json_t *replies = gdbg_json(0, ways[i], WORDS("lt -f has_inf_or_nan", "li -r result", "ni negated"));
        assert_json(replies, "0.tensors.0.name", "'root:0'");
        assert_json(replies, "0.tensors.0.device", TASK(1));
        assert_json(replies, "1.inputs.0.node", "'root'");
        assert_json(replies, "1.inputs.1.node", "'negated'");
        assert_json(replies, "2.device", TASK(0));
    }
    assert_contains(inspect(FIXTURES "workers/0", "lt").err, "task:1/device:CPU:0, whose graph is not here");
}

static void a_worker_whose_clock_is_behind_still_comes_after_its_inputs(void **state) {
    (void)state;
    const char *root = copy_of("workers", "skewed"), *late = find_file(root, "1/*/root_0_*");
    assert_int_equal(rename(late, path_in(path_folder(&paths, late), "root_0_DebugIdentity_1000000000000000")), 0);
    assert_int_equal(unlink(find_file(root, "1/*/negated_S*")), 0);
    struct outcome outcome = inspect(root, "lt");
    assert_contains(outcome.err, "task:1 was behind");
    assert_json(outcome.replies, "0.tensors.2.name", "'root:0'");
}

static void each_mode_of_debugger_v2_tells_what_it_recorded(void **state) {
    (void)state;
    const char *const keys[] = {"shape", "has_inf_or_nan", "neg_inf", "max"};
    const struct {
        const char *root, *values[4];
    } modes[] = {
        {FIXTURES "v2/no_tensor"},
        {FIXTURES "v2/shape", {"[3]"}},
        {FIXTURES "v2/curt_health", {NULL, "true"}},
        {FIXTURES "v2/concise_health", {NULL, NULL, "1"}},
        {FIXTURES "v2/full_health", {"[3]", NULL, "1"}},
        {FIXTURES "v2/full_tensor", {"[3]", NULL, "1", "0.6931471824645996"}},
    };
    for (size_t i = 0; i < ARRAY_SIZE(modes); i++) {
        json_t *replies =
            gdbg_json(0, WORDS("inspect", modes[i].root), WORDS("lt -t Log", "ni logs", "lt -f has_inf_or_nan"));
        assert_int_equal(json_array_size(json_at(replies, "0.tensors")), 2);
        const json_t *second = json_at(replies, "0.tensors.1");
        assert_json(second, "function", "'step'");
        for (size_t k = 0; k < ARRAY_SIZE(keys); k++) assert_json(second, keys[k], modes[i].values[k]);
        assert_json(replies, "1.inputs", "['shifted:0']");
        assert_json(replies, "2.tensors.0.name", i < 2 ? NULL : "'logs:0'");
    }
    assert_contains(inspect(FIXTURES "v2/shape", "lt").err, "does not tell of NaN or Inf");
    assert_json(inspect(FIXTURES "v2/full_tensor", "pt -n 1 shifted").replies, "0.value", "[0.0,1.0,2.0]");
}

static void a_damaged_file_is_named_and_costs_only_its_tensor(void **state) {
    (void)state;
    const char *root = copy_of("training", "cut"), *gap = find_file(root, "*_2/*/gap_0_*");
    assert_int_equal(truncate(gap, 30), 0);
    struct outcome outcome = inspect(root, "lt");
    assert_contains(outcome.err, gap);
    assert_int_equal(json_array_size(json_at(outcome.replies, "0.tensors")), 6);
    assert_json(inspect(root, "lt -f has_inf_or_nan").replies, "0.tensors.0.name", "'loss/Log:0'");

    const char *graph = find_file(root, "*_2/*/_tfdbg_graph_*");
    assert_int_equal(truncate(graph, 100), 0);
    outcome = inspect(root, "pt weights");
    assert_contains(outcome.err, graph);
    assert_json(outcome.replies, "0.value", "[1.0,2.0]");
}

static void a_damaged_record_costs_only_itself(void **state) {
    (void)state;
    const char *root = copy_of("v2/full_tensor", "spoilt"), *path = find_file(root, "*_traces");
    size_t whole = json_array_size(json_at(inspect(root, "lt").replies, "0.tensors"));
    AUTO(mapped_file) file = NULL;
    SCOPED(text) spoilt = {0};
    assert_ok(mapped_file_open(path, &file));
    text_append(&spoilt, file->bytes.data, file->bytes.size - 5); // the last record is half written
    spoilt.data[20] ^= 1;
    assert_ok(file_write(path, text_bytes(&spoilt)));
    struct outcome outcome = inspect(root, "lt");
    assert_contains(outcome.err, path);
    assert_contains(outcome.err, "2 records are lost");
    assert_int_equal(json_array_size(json_at(outcome.replies, "0.tensors")), whole - 2);
}

// Each file under `path` in turn is cut short, or has a byte changed, at several places.
static void damage_each_file(const char *root, const char *path) {
    struct path_list entries = {0};
    if (path_is_folder(path)) {
        assert_ok(folder_list(&paths, path, "[!.]*", &entries));
        for (size_t i = 0; i < entries.count; i++) damage_each_file(root, entries.items[i]);
        return;
    }
    AUTO(mapped_file) file = NULL;
    assert_ok(mapped_file_open(path, &file));
    for (size_t at = 0; at < file->bytes.size; at += file->bytes.size / 6 + 1) {
        SCOPED(text) spoilt = {0};
        text_append(&spoilt, file->bytes.data, file->bytes.size);
        spoilt.data[at] ^= 0x55;
        for (int cut = false; cut <= true; cut++) {
            assert_ok(file_write(path, (struct bytes){spoilt.data, cut ? at : spoilt.size}));
            AUTO(dump) dump = NULL;
            assert_ok(dump_open(root, &dump));
            assert_true(dump->entries.count > 0);
            for (size_t i = 0; i < dump->entries.count; i++) status_free(try_entry(dump, i));
        }
    }
    assert_ok(file_write(path, file->bytes));
}

static void whatever_file_is_damaged_the_rest_opens(void **state) {
    (void)state;
    const char *roots[] = {copy_of("loop", "swept_loop"), copy_of("workers", "swept_workers"),
                           copy_of("v2/full_tensor", "swept_v2")};
    for (size_t i = 0; i < ARRAY_SIZE(roots); i++) damage_each_file(roots[i], roots[i]);
}

static void describe_tree(const char *path, struct text *out) {
    struct stat info;
    assert_int_equal(stat(path, &info), 0);
    text_printf(out, "%s %lld.%ld\n", path, (long long)info.st_ctim.tv_sec, info.st_ctim.tv_nsec);
    struct path_list entries = {0};
    if (S_ISDIR(info.st_mode)) assert_ok(folder_list(&paths, path, "[!.]*", &entries));
    for (size_t i = 0; i < entries.count; i++) describe_tree(entries.items[i], out);
}

static void nothing_is_written_into_a_root(void **state) {
    (void)state;
    const char *roots[] = {copy_of("training", "kept"), copy_of("v2/full_tensor", "kept_v2")};
    for (size_t i = 0; i < ARRAY_SIZE(roots); i++) {
        SCOPED(text) before = {0}, after = {0};
        describe_tree(roots[i], &before);
        gdbg_json(0, WORDS("inspect", roots[i]), WORDS("lt -f has_nan", "goto 1", "diff 1 1", "ls", "ri"));
        describe_tree(roots[i], &after);
        assert_string_equal(before.data, after.data);
    }
}

static void a_model_is_checked_against_what_tensorflow_computed(void **state) {
    (void)state;
    json_t *replies = gdbg_json(0, WORDS("diff", FIXTURES "training.pb", FIXTURES "training"), NULL);
    assert_int_equal(json_array_size(json_at(replies, "0.tensors")), 6);
    replies =
        gdbg_json(1, WORDS("diff", FIXTURES "training.pb", FIXTURES "training", "--init", "weights/Assign"), NULL);
    assert_json(replies, "0.first.node", "'weights'");
    replies =
        gdbg_json(1, WORDS("diff", FIXTURES "saved_model", FIXTURES "v2/full_tensor", "--feed", "x=[2,2,5]"), NULL);
    assert_json(replies, "0.first.node", "'shifted'");
    assert_json(replies, "0.first.index", "[2]");
}

static void a_dump_of_the_first_release_opens_and_so_does_one_from_a_later_gdbg(void **state) {
    (void)state;
    const char *root = copy_of("../format_1", "later");
    struct outcome outcome = inspect(root, "pt body/log");
    assert_string_equal(outcome.err, "");
    assert_json(outcome.replies, "0.value", "[0.0,'-inf','nan',1.5]");
    assert_ok(file_write(path_in(root, "gdbg_index"), bytes_of("gdbg index 99\n?")));
    outcome = inspect(root, "pt body/log");
    assert_contains(outcome.err, "a newer gdbg wrote it");
    assert_json(outcome.replies, "0.value", "[0.0,'-inf','nan',1.5]");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_folder_of_runs_opens_at_the_latest),
        cmocka_unit_test(loop_passes_strings_and_summaries_are_read),
        cmocka_unit_test(a_filter_judges_what_it_can_and_says_what_it_cannot),
        cmocka_unit_test(the_roots_of_workers_are_one_graph),
        cmocka_unit_test(a_worker_whose_clock_is_behind_still_comes_after_its_inputs),
        cmocka_unit_test(each_mode_of_debugger_v2_tells_what_it_recorded),
        cmocka_unit_test(a_damaged_file_is_named_and_costs_only_its_tensor),
        cmocka_unit_test(a_damaged_record_costs_only_itself),
        cmocka_unit_test(whatever_file_is_damaged_the_rest_opens),
        cmocka_unit_test(nothing_is_written_into_a_root),
        cmocka_unit_test(a_model_is_checked_against_what_tensorflow_computed),
        cmocka_unit_test(a_dump_of_the_first_release_opens_and_so_does_one_from_a_later_gdbg),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(&paths);
    return failures;
}
