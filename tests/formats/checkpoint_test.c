#include "proto/crc32c.h"
#include "proto/wire.h"
#include "runtime/checkpoint/checkpoint.h"
#include "runtime/checkpoint/save.h"
#include "runtime/checkpoint/sorted_table.h"
#include "runtime/checkpoint/writer.h"
#include "tests/formats/files.h"

#include <snappy-c.h>

#define PREFIX FIXTURE("training/model.ckpt-7")
#define VARIABLE(name, dtype, dims)                                                      \
    "node { name: '" name "' op: 'VariableV2' attr { key: 'dtype' value { type: " #dtype \
    " } } attr { key: 'shape' value { shape { " dims " } } } } "
#define SQUARE "dim { size: 2 } dim { size: 2 }"

static void assert_trained_values(const struct opened *opened) {
    assert_fetches(opened, "weights", "float32[2,2]{1,2,3,4}");
    assert_fetches(opened, "all_words", "['ab','','xyz']");
    assert_fetches(opened, "seam", "int32[2,2]{99,1000,199,1100}");
}

static const char *saved(const struct opened *opened, const char *name, size_t expected_count) {
    size_t count = 0;
    const char *prefix = scratch_path(name);
    assert_ok(checkpoint_save_variables(opened->model, session_env(opened->session)->store, prefix, &count));
    assert_int_equal(count, expected_count);
    return prefix;
}

static gdbg_status *restore_into(const char *graph) {
    return open_failure(scratch_bytes("graph.pbtxt", bytes_of(graph)), OPTIONS(.checkpoint = PREFIX));
}

// Restoring

static void a_checkpoint_opens_by_any_of_its_paths(void **state) {
    (void)state;
    static const char *const paths[] = {PREFIX ".meta",      PREFIX,
                                        PREFIX ".index",     PREFIX ".data-00001-of-00002",
                                        FIXTURE("training"), FIXTURE("training/checkpoint")};
    for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
        SCOPED(opened) opened = opened_from(paths[i], NULL);
        assert_trained_values(&opened);
    }
}

static void the_older_kind_gives_the_same_values(void **state) {
    (void)state;
    SCOPED(opened) opened = opened_from(PREFIX ".meta", OPTIONS(.checkpoint = FIXTURE("older.ckpt")));
    assert_trained_values(&opened);
    assert_fails(open_failure(FIXTURE("older.ckpt"), NULL), GDBG_NOT_FOUND, "give the graph as the model");
}

static void local_variables_and_tables_are_initialised_after_restoring(void **state) {
    (void)state;
    SCOPED(opened) restored = opened_from(PREFIX, NULL);
    assert_fetches(&restored, "epoch", "int32{5}");
    assert_fetches(&restored, "found", "[20,-1]");
    SCOPED(opened) alone = opened_from(scratch_copy("alone/model.meta", PREFIX ".meta"), NULL);
    assert_contains(alone.model->notices.items[0], "no checkpoint");
    assert_fails(opened_fetch(&alone, "epoch", &(gdbg_tensor *){NULL}), GDBG_FAILED_PRECONDITION, "epoch");
}

static void a_meta_graph_takes_a_later_step_of_its_own_series(void **state) {
    (void)state;
    scratch_copy("moved/run-20", FIXTURE("older.ckpt"));
    scratch_bytes("moved/checkpoint", bytes_of("model_checkpoint_path: '/where/it/was/run-20'"));
    SCOPED(opened) own = opened_from(scratch_copy("moved/run-0.meta", PREFIX ".meta"), NULL);
    SCOPED(opened) other = opened_from(scratch_copy("moved/other.meta", PREFIX ".meta"), NULL);
    assert_trained_values(&own);
    assert_null(other.model->checkpoint);
}

static void a_graph_without_a_saver_is_restored_by_name(void **state) {
    (void)state;
    const char *graph = VARIABLE("renamed", DT_FLOAT, SQUARE) VARIABLE("extra", DT_FLOAT, "");
    SCOPED(opened) opened = opened_from(scratch_bytes("graph.pbtxt", bytes_of(graph)), OPTIONS(.checkpoint = PREFIX));
    assert_fetches(&opened, "renamed", "float32[2,2]{1,2,3,4}");
    assert_contains(opened.model->notices.items[0], "lacks 1 of the model's variables");
}

static void a_mismatch_names_the_checkpoint_and_the_cause(void **state) {
    (void)state;
    assert_fails(restore_into(VARIABLE("renamed", DT_FLOAT, "dim { size: 4 }")), GDBG_INVALID_ARGUMENT,
                 "model.ckpt-7: tensor 'renamed' has shape [2,2], but the variable 'renamed' has shape [4]");
    assert_fails(restore_into(VARIABLE("renamed", DT_INT32, SQUARE)), GDBG_INVALID_ARGUMENT,
                 "stored as float32, but the model wants int32");
    assert_fails(restore_into(VARIABLE("other", DT_FLOAT, "")), GDBG_NOT_FOUND, "none of the model's variables");
    assert_fails(open_failure(PREFIX ".meta", OPTIONS(.checkpoint = FIXTURE("saved_model"))), GDBG_NOT_FOUND,
                 "variables/variables: the checkpoint has no tensor");
    assert_fails(open_failure(PREFIX ".meta", OPTIONS(.checkpoint = FIXTURE("nothing"))), GDBG_NOT_FOUND,
                 "nothing.index is missing");
}

static void a_saved_model_loads_with_what_its_checkpoint_has(void **state) {
    (void)state;
    const char *path = scratch_copy("partial/saved_model.pb", FIXTURE("saved_model/saved_model.pb"));
    AUTO(gdbg_tensor) calls = tensor_of("int64{41}");
    struct checkpoint_item item = {0};
    assert_ok(checkpoint_item_make(bytes_of("calls/.ATTRIBUTES/VARIABLE_VALUE"), bytes_of(""), calls, &item));
    assert_ok(checkpoint_write_bundle(scratch_path("partial/variables/variables"), &item, 1));
    SCOPED(opened) opened = opened_from(path, OPTIONS(.signature = "count"));
    assert_contains(opened.model->notices.items[0], "lacks 1");
    assert_fetches(&opened, "calls", "int64{42}");
}

static void a_missing_or_stand_in_data_file_is_named(void **state) {
    (void)state;
    const char *meta = scratch_copy("lfs/m.meta", PREFIX ".meta");
    scratch_copy("lfs/m.index", PREFIX ".index");
    scratch_copy("lfs/m.data-00000-of-00002", PREFIX ".data-00000-of-00002");
    assert_fails(open_failure(meta, NULL), GDBG_NOT_FOUND, "m.data-00001-of-00002");
    scratch_bytes("lfs/m.data-00001-of-00002", bytes_of("version https://git-lfs.github.com/spec/v1\n"));
    assert_fails(open_failure(meta, NULL), GDBG_INVALID_ARGUMENT, "m.data-00001-of-00002: this is a Git LFS pointer");
}

// Saving

static void variables_are_saved_under_their_savers_keys(void **state) {
    (void)state;
    SCOPED(opened) opened = opened_from(PREFIX, NULL);
    const char *prefix = saved(&opened, "again/model", 5);
    SCOPED(opened) again = opened_from(PREFIX ".meta", OPTIONS(.checkpoint = prefix));
    assert_trained_values(&again);

    AUTO(checkpoint) checkpoint = NULL;
    AUTO(gdbg_tensor) local = NULL;
    assert_ok(checkpoint_open(prefix, &checkpoint));
    assert_ok(checkpoint_read(checkpoint, &(struct checkpoint_request){bytes_of("epoch"), .dtype = DT_INT32}, &local));
    assert_tensor_is(local, "int32{5}");
}

static void a_saved_model_resumes_from_what_was_saved(void **state) {
    (void)state;
    SCOPED(opened) opened = opened_from(FIXTURE("saved_model"), OPTIONS(.signature = "count"));
    assert_fetches(&opened, "calls", "int64{1}");
    const char *prefix = saved(&opened, "resumed", 2);
    SCOPED(opened) again = opened_from(FIXTURE("saved_model"), OPTIONS(.signature = "count", .checkpoint = prefix));
    assert_fetches(&again, "calls", "int64{2}");
}

static void saving_does_not_need_the_source(void **state) {
    (void)state;
    const char *index = scratch_copy("gone.index", FIXTURE("saved_model/variables/variables.index"));
    const char *data =
        scratch_copy("gone.data-00000-of-00001", FIXTURE("saved_model/variables/variables.data-00000-of-00001"));
    SCOPED(opened) opened = opened_from(FIXTURE("saved_model"), OPTIONS(.signature = "count", .checkpoint = index));
    assert_int_equal(remove(index) | remove(data), 0);
    // The saver reads the object graph too, and fails without it.
    SCOPED(opened) again =
        opened_from(FIXTURE("saved_model"), OPTIONS(.signature = "count", .checkpoint = saved(&opened, "after", 2)));
    assert_fetches(&again, "calls", "int64{1}");
}

static void a_part_of_a_partitioned_variable_does_not_replace_the_whole(void **state) {
    (void)state;
    SCOPED(opened) opened = opened_from(PREFIX, NULL);
    const char *prefix = saved(&opened, "parts", 5);
    struct store *store = session_env(opened.session)->store;
    saved(&opened, "parts", 5);
    for (size_t i = 0; i < store_slot_count(store); i++) {
        if (strstr(store_owner(store, store_id_at(store, i))->name, "part_1"))
            store_put(store, store_id_at(store, i), NULL);
    }
    assert_fails(checkpoint_save_variables(opened.model, store, prefix, &(size_t){0}), GDBG_FAILED_PRECONDITION,
                 "would lose 1 of");
}

static void saving_needs_an_initialised_variable(void **state) {
    (void)state;
    SCOPED(opened) opened = opened_from(scratch_copy("bare/model.meta", PREFIX ".meta"), NULL);
    struct store *store = session_env(opened.session)->store;
    assert_fails(checkpoint_save_variables(opened.model, store, scratch_path("bare/out"), &(size_t){0}),
                 GDBG_FAILED_PRECONDITION, "no initialised variables");
    assert_false(path_exists(scratch_path("bare/out.index")));
}

// Tables

static void a_slices_key_orders_its_numbers(void **state) {
    (void)state;
    struct region region = {0};
    SCOPED(text) key = {0};
    assert_ok(region_parse(bytes_of("20000 2 10000,64:-"), &region));
    region_add_key(&key, bytes_of("p"), &region);
    assert_true(bytes_equal(text_bytes(&key), LITERAL("\0p\0\1\1\2\xe0\x27\x10\xc0\x40\x80\x7f")));
}

static void every_key_of_a_table_of_many_blocks_is_found(void **state) {
    (void)state;
    enum { COUNT = 3000, VALUE_SIZE = 300 };
    SCOPED(sorted_builder) builder = {0};
    for (int i = 0; i < COUNT; i++) {
        text_printf(&builder.key, "layer/%d", 2 * i);
        text_repeat(&builder.value, (char)i, VALUE_SIZE);
        assert_ok(sorted_builder_add(&builder));
    }
    AUTO(new_file) file = NULL;
    assert_ok(new_file_open(scratch_path("table"), &file));
    assert_ok(sorted_builder_write(&builder, file->stream));
    assert_ok(new_file_commit(file));

    AUTO(sorted_table) table = NULL;
    assert_ok(sorted_table_open(scratch_path("table"), &table));
    for (int i = 0; i < 2 * COUNT; i++) {
        SCOPED(text) key = {0};
        const struct bytes *value = NULL;
        text_printf(&key, "layer/%d", i);
        assert_ok(sorted_table_find(table, text_bytes(&key), &value));
        assert_true(i % 2 ? !value : value && value->size == VALUE_SIZE && value->data[0] == (char)(i / 2));
    }
}

// Appends a compressed block of one entry to `file`, and its place to `place`.
static void add_snappy_block(struct text *file, const char *key, struct bytes value, struct text *place) {
    SCOPED(text) block = {0};
    text_printf(&block, "%c%c%c%s", 0, (int)strlen(key), (int)value.size, key);
    text_append(&block, value.data, value.size);
    text_append(&block, (uint32_t[]){0, 1}, 2 * sizeof(uint32_t));
    char packed[256];
    size_t size = sizeof packed - 1;
    assert_int_equal(snappy_compress(block.data, block.size, packed, &size), SNAPPY_OK);
    wire_put_varint(place, file->size);
    wire_put_varint(place, size);
    packed[size++] = 1;
    text_append(file, packed, size);
    text_append(file, &(uint32_t){crc32c_masked((struct bytes){packed, size})}, sizeof(uint32_t));
}

static void blocks_may_be_compressed(void **state) {
    (void)state;
    const char *wanted = "again and again and again and again and again";
    SCOPED(text) file = {0};
    SCOPED(text) place = {0};
    SCOPED(text) footer = {0};
    add_snappy_block(&file, "key", bytes_of(wanted), &place);
    text_repeat(&footer, '\0', 2);
    add_snappy_block(&file, "z", text_bytes(&place), &footer);
    text_repeat(&footer, '\0', 40 - footer.size);
    text_append(&file, footer.data, footer.size);
    text_add(&file, "\x57\xfb\x80\x8b\x24\x75\x47\xdb");

    AUTO(sorted_table) table = NULL;
    const struct bytes *value = NULL;
    assert_ok(sorted_table_open(scratch_bytes("snappy", text_bytes(&file)), &table));
    assert_ok(sorted_table_find(table, bytes_of("key"), &value));
    assert_true(value && bytes_is(*value, wanted));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_checkpoint_opens_by_any_of_its_paths),
        cmocka_unit_test(the_older_kind_gives_the_same_values),
        cmocka_unit_test(local_variables_and_tables_are_initialised_after_restoring),
        cmocka_unit_test(a_meta_graph_takes_a_later_step_of_its_own_series),
        cmocka_unit_test(a_graph_without_a_saver_is_restored_by_name),
        cmocka_unit_test(a_mismatch_names_the_checkpoint_and_the_cause),
        cmocka_unit_test(a_saved_model_loads_with_what_its_checkpoint_has),
        cmocka_unit_test(a_missing_or_stand_in_data_file_is_named),
        cmocka_unit_test(variables_are_saved_under_their_savers_keys),
        cmocka_unit_test(a_saved_model_resumes_from_what_was_saved),
        cmocka_unit_test(saving_does_not_need_the_source),
        cmocka_unit_test(a_part_of_a_partitioned_variable_does_not_replace_the_whole),
        cmocka_unit_test(saving_needs_an_initialised_variable),
        cmocka_unit_test(a_slices_key_orders_its_numbers),
        cmocka_unit_test(every_key_of_a_table_of_many_blocks_is_found),
        cmocka_unit_test(blocks_may_be_compressed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
