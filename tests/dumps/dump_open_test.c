#include "base/file.h"
#include "dumps/read/reader.h"
#include "proto/record.h"
#include "tests/dumps/dumping.h"

#include <math.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

// A copy of what write_sample wrote in the first format. It is never rewritten.
#define FIRST_FORMAT "tests/dumps/format_1"

static const char sample_model[] = "function body(a: float32)  log = Log(a)  return log "
                                   "x = Placeholder(dtype=float32)  call = PartitionedCall(x, f='body') "
                                   "words = ['a','']  none = int64[0,3]{}  h = VarHandleOp(dtype=int32, shape=()) "
                                   "net/v = VariableV2(dtype=float16, shape=(2,3))  done = NoOp(^call)";

static void write_sample_entries(struct dump *dump) {
    const struct model *model = dump->model;
    AUTO(gdbg_tensor) fed = tensor_of("[1.0,0,-1,4]");
    assert_ok(dump_add(dump, &(struct dump_entry){edge_of(model, "x"), .device = "CPU:0", .fed = true}, fed));

    const struct node *call = edge_of(model, "call").node;
    struct dump_entry inner = {{graph_node(model_function(model, bytes_of("body")), bytes_of("log"))},
                               .device = "GPU:0"};
    assert_ok(dump_add_frame(dump, &(struct dump_frame){NULL, call, 3}, &inner.frame));
    assert_ok(dump_add_frame(dump, &(struct dump_frame){inner.frame, call, -1}, &inner.frame));
    AUTO(gdbg_tensor) log = tensor_of("[0,-inf,nan,1.5]");
    assert_ok(dump_add(dump, &inner, log));

    add_tensor(dump, "words", "['a%00b','']");
    add_tensor(dump, "none", "int64[0,3]{}");
    AUTO(gdbg_tensor) handle = NULL;
    assert_ok(tensor_zeros(DT_RESOURCE, SCALAR_SHAPE, &handle));
    assert_ok(dump_add(dump, &(struct dump_entry){edge_of(model, "h"), NULL, "CPU:0", "variable h"}, handle));
    assert_ok(dump_add(dump, &(struct dump_entry){edge_of(model, "net/v"), .device = "CPU:0"}, NULL));
}

static struct dump *write_sample(struct dump_writer *writer, const struct model *model) {
    struct dump about = {
        model,
        .run = 2,
        .thread = "MainThread",
        .feeds = {(struct edge[]){edge_of(model, "x")}, 1},
        .fetches = {(struct edge[]){edge_of(model, "call"), edge_of(model, "words")}, 2},
        .targets = {(const struct node *[]){edge_of(model, "done").node}, 1},
    };
    struct dump *dump = NULL;
    assert_ok(dump_begin(writer, &about, &dump));
    write_sample_entries(dump);
    assert_ok(dump_finish(dump, "it went wrong"));
    return dump;
}

static void assert_sample_numbers(const struct dump *dump) {
    const struct dump_entry *fed = &dump->entries.items[0], *inner = &dump->entries.items[1];
    assert_entry_is(dump, 0, "[1.0,0,-1,4]");
    assert_true(fed->fed && !fed->frame && fed->size == 16 && dump_entry_iteration(fed) == -1);
    assert_true(fed->stats.min == -1 && fed->stats.max == 4 && fed->stats.mean == 1);
    assert_true(fabs(fed->stats.std - sqrt(3.5)) < 1e-15);

    assert_entry_is(dump, 1, "[0,-inf,nan,1.5]");
    assert_string_equal(inner->tensor.node->graph->name, "body");
    assert_string_equal(inner->tensor.node->inputs[0].node->name, "a");
    assert_string_equal(inner->device, "GPU:0");
    assert_string_equal(inner->frame->parent->node->name, "call");
    assert_int_equal(dump_entry_iteration(inner), 3);
    assert_true(!inner->fed && inner->time > fed->time);
    assert_memory_equal(&inner->stats, ((uint64_t[]){1, 1, 0, 1, 1, 0}), 6 * sizeof(uint64_t));
}

static void assert_is_sample(const struct dump *dump) {
    assert_true(dump->finished && dump->run == 2);
    assert_string_equal(dump->thread, "MainThread");
    assert_string_equal(dump->error, "it went wrong");
    assert_true(dump->feeds.count == 1 && dump->fetches.count == 2 && dump->targets.count == 1);
    assert_true(edge_equal(dump->fetches.items[1], edge_of(dump->model, "words")));
    assert_string_equal(dump->targets.items[0]->controls[0]->name, "call");
    assert_int_equal(dump->entries.count, 6);
    assert_sample_numbers(dump);

    const struct dump_entry *entries = dump->entries.items;
    assert_entry_is(dump, 2, "['a%00b','']");
    assert_int_equal(entries[2].size, 3);
    assert_entry_is(dump, 3, "int64[0,3]{}");
    assert_true(isnan(entries[3].stats.mean));
    assert_string_equal(entries[4].description, "variable h");
    assert_fails(try_entry(dump, 4), GDBG_INVALID_ARGUMENT, "h:0: it is a resource");
    assert_true(entries[5].dtype == DT_FLOAT16 && entries[5].rank == 2 && entries[5].dims[1] == 3);
    assert_fails(try_entry(dump, 5), GDBG_FAILED_PRECONDITION, "net/v:0: it is not initialised");
}

// The folder of a sample that stays on disk.
static const char *sample_at(const char *name) {
    AUTO(model) model = model_of(sample_model);
    AUTO(dump_writer) writer = writer_at(name, NO_LIMIT);
    dump_writer_keep(writer);
    AUTO(dump) dump = write_sample(writer, model);
    assert_is_sample(dump);
    return find_file(scratch_path(name), "*");
}

static void read_whole(const char *path, struct text *out) {
    AUTO(mapped_file) file = NULL;
    assert_ok(mapped_file_open(path, &file));
    text_append(out, file->bytes.data, file->bytes.size);
    assert_ok(text_status(out));
}

static void a_dump_opens_as_it_was_written(void **state) {
    (void)state;
    AUTO(dump) dump = NULL;
    assert_ok(dump_open(sample_at("sample"), &dump));
    assert_is_sample(dump);
}

static void the_first_format_still_opens(void **state) {
    (void)state;
    AUTO(dump) dump = NULL;
    assert_ok(dump_open(FIRST_FORMAT, &dump));
    assert_is_sample(dump);
}

static void runs_are_found_in_their_order(void **state) {
    (void)state;
    AUTO(model) model = model_of(sample_model);
    AUTO(dump_writer) writer = writer_at("several", NO_LIMIT);
    SCOPED(dump_runs) runs = {0}, one = {0};
    assert_fails(dump_runs_find(scratch_path("several"), &runs), GDBG_NOT_FOUND, "several");
    for (uint64_t run = 11; run >= 9; run--) dump_free(dump_one(writer, model, run, "x", "1.0"));
    assert_ok(dump_runs_find(scratch_path("several"), &runs));
    assert_int_equal(runs.list.count, 3);
    for (size_t i = 0; i < 3; i++) assert_int_equal(runs.list.items[i].run, 9 + i);
    assert_ok(dump_runs_find(FIRST_FORMAT, &one));
    assert_true(one.list.count == 1 && one.list.items[0].run == 2);
    assert_fails(dump_runs_find("tests/support", &one), GDBG_NOT_FOUND, "holds no dump");
}

static void a_damaged_file_costs_only_its_tensor(void **state) {
    (void)state;
    const char *folder = sample_at("damaged"), *path = find_file(folder, "*/x_0_*");
    AUTO(dump) dump = NULL;
    assert_ok(dump_open(folder, &dump));
    SCOPED(text) whole = {0}, other = {0};
    read_whole(path, &whole);
    for (size_t size = 0; size < whole.size; size += 7) {
        assert_ok(file_write(path, (struct bytes){whole.data, size}));
        assert_fails(try_entry(dump, 0), GDBG_DATA_LOSS, path);
    }
    read_whole(find_file(folder, "*/words_0_*"), &other);
    assert_ok(file_write(path, text_bytes(&other)));
    assert_fails(try_entry(dump, 0), GDBG_DATA_LOSS, "holds string [2], where float32 [4] is expected");
    assert_int_equal(unlink(path), 0);
    assert_fails(try_entry(dump, 0), GDBG_NOT_FOUND, path);
    assert_entry_is(dump, 2, "['a%00b','']");
}

// `inner` is the name of the function's tensor, which tfdbg's graph alone has as a node of the main graph.
static void assert_files_are_read(const char *folder, const char *reason, const char *inner) {
    AUTO(dump) dump = NULL;
    assert_ok(dump_open(folder, &dump));
    assert_int_equal(dump->notices.count, 1);
    assert_contains(dump->notices.items[0], reason);
    assert_true(dump->entries.count == 6 && dump->run == 2 && dump->feeds.count == 1 && dump->targets.count == 1);
    const struct dump_entry *entries = dump->entries.items;
    assert_entry_is(dump, 0, "[1.0,0,-1,4]");
    assert_entry_is(dump, 1, "[0,-inf,nan,1.5]");
    assert_entry_is(dump, 2, "['a%00b','']");
    assert_entry_is(dump, 3, "int64[0,3]{}");
    assert_true(entries[0].fed && entries[1].stats.nan == 1);
    assert_string_equal(entries[1].tensor.node->name, inner);
    assert_true(entries[4].value == DUMP_OPAQUE && entries[5].value == DUMP_UNINITIALISED);
}

static void without_a_usable_index_the_files_are_read(void **state) {
    (void)state;
    const char *folder = sample_at("unindexed"), *path = path_in(folder, "gdbg_index");
    SCOPED(text) index = {0};
    read_whole(path, &index);
    for (size_t size = 0; size < index.size - 40; size += 29) {
        assert_ok(file_write(path, (struct bytes){index.data, size}));
        assert_files_are_read(folder, "gdbg_index", "log");
    }
    index.data[index.size - 8] ^= 1;
    assert_ok(file_write(path, text_bytes(&index)));
    assert_files_are_read(folder, "gdbg_index: the index is damaged", "log");
    assert_ok(file_write(path, bytes_of("hello")));
    assert_files_are_read(folder, "not the index of a dump", "log");
    assert_int_equal(unlink(path), 0);
    assert_files_are_read(folder, "No such file", "log");
    assert_ok(file_write(path, bytes_of("gdbg index 3\nwho knows")));
    assert_files_are_read(folder, "a newer gdbg wrote it, in format 3", "log");
    assert_ok(file_write(path_in(folder, "gdbg_model"), bytes_of("who knows")));
    assert_files_are_read(folder, "a newer gdbg wrote it, in format 3", "@body/log");
}

static void assert_is_coherent(const struct dump *dump) {
    for (size_t i = 0; i < dump->entries.count; i++) {
        const struct dump_entry *entry = &dump->entries.items[i];
        assert_in_range(entry->tensor.slot, 0, entry->tensor.node->output_count - 1);
        assert_true(entry->rank <= MAX_RANK && entry->dtype < DT_REF && dump_entry_iteration(entry) >= -1);
        status_free(try_entry(dump, i));
    }
}

static void wrong_items_under_a_right_checksum_are_caught(void **state) {
    (void)state;
    const char *folder = sample_at("forged"), *path = path_in(folder, "gdbg_index");
    SCOPED(text) index = {0}, items = {0}, forged = {0};
    read_whole(path, &index);
    size_t heading = strlen("gdbg index 1\n"), refusals = 0;
    for (size_t offset = heading; offset < index.size;) {
        struct bytes record = {0};
        assert_ok(record_read(text_bytes(&index), &offset, &record));
        text_append(&items, record.data, record.size);
    }
    for (size_t at = 0; at < items.size; at++) {
        items.data[at] ^= 0x2c;
        text_truncate(&forged, 0);
        text_append(&forged, index.data, heading);
        record_append(&forged, text_bytes(&items));
        items.data[at] ^= 0x2c;
        assert_int_equal(unlink(path), 0);
        assert_ok(file_write(path, text_bytes(&forged)));
        AUTO(dump) dump = NULL;
        assert_ok(dump_open(folder, &dump));
        assert_is_coherent(dump);
        refusals += dump->notices.count && strstr(dump->notices.items[0], "were read instead");
    }
    assert_true(refusals > items.size / 4);
}

static void an_unfinished_dump_lists_only_complete_files(void **state) {
    (void)state;
    AUTO(model) model = model_of(sample_model);
    AUTO(dump_writer) writer = writer_at("unfinished", NO_LIMIT);
    struct dump *written = begin_run(writer, model, 1);
    write_sample_entries(written);
    dump_free(written);
    const char *folder = find_file(scratch_path("unfinished"), "*");
    assert_int_equal(unlink(find_file(folder, "*/net/v_0_*")), 0);
    assert_int_equal(truncate(find_file(folder, "*/h_0_*"), 10), 0);
    assert_int_equal(unlink(find_file(folder, "*/words_0_*")), 0);
    AUTO(dump) dump = NULL;
    assert_ok(dump_open(folder, &dump));
    assert_true(!dump->finished && dump->entries.count == 4);
    assert_fails(try_entry(dump, 2), GDBG_DATA_LOSS, "was never completed");
    assert_entry_is(dump, 3, "int64[0,3]{}");

    dump_free(begin_run(writer, model, 2));
    assert_int_equal(unlink(find_file(scratch_path("unfinished"), "*_2/gdbg_model")), 0);
    SCOPED(dump_runs) runs = {0};
    assert_ok(dump_runs_find(scratch_path("unfinished"), &runs));
    assert_int_equal(runs.list.count, 1);
}

static void what_a_killed_writer_completed_opens(void **state) {
    (void)state;
    AUTO(model) model = model_of(sample_model);
    const char *root = scratch_path("killed");
    pid_t child = fork();
    if (child == 0) {
        struct dump *dump = begin_run(writer_at("killed", NO_LIMIT), model, 1);
        for (int i = 0; i < 1000; i++) {
            add_tensor(dump, "x", "[1.0,2]");
            if (i == 100) assert_entry_is(dump, 100, "[1.0,2]");
        }
        raise(SIGKILL);
    }
    assert_int_equal(waitpid(child, NULL, 0), child);
    AUTO(dump) dump = NULL;
    assert_ok(dump_open(find_file(root, "*"), &dump));
    size_t files = count_matches(dump->folder, "*/x_0_*");
    assert_in_range(dump->entries.count, MAX(files - 1, 101), files);
    for (size_t i = 0; i < dump->entries.count; i++) assert_entry_is(dump, i, "[1.0,2]");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_dump_opens_as_it_was_written),
        cmocka_unit_test(the_first_format_still_opens),
        cmocka_unit_test(runs_are_found_in_their_order),
        cmocka_unit_test(a_damaged_file_costs_only_its_tensor),
        cmocka_unit_test(without_a_usable_index_the_files_are_read),
        cmocka_unit_test(wrong_items_under_a_right_checksum_are_caught),
        cmocka_unit_test(an_unfinished_dump_lists_only_complete_files),
        cmocka_unit_test(what_a_killed_writer_completed_opens),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
