// Every kind of file, cut short and with bytes changed. The sanitizers' builds get the most from this.
#include "base/file.h"
#include "base/path.h"
#include "tests/formats/files.h"

#define PREFIX FIXTURE("training/model.ckpt-7")

enum { MOST_PLACES = 250 };

// Looks at a damaged copy, which lies at `path`.
typedef void (*examiner)(const char *path);

static void sweep(const char *source, const char *name, examiner examine) {
    AUTO(mapped_file) original = NULL;
    assert_ok(mapped_file_open(source, &original));
    SCOPED(text) copy = {0};
    text_append(&copy, original->bytes.data, original->bytes.size);
    for (size_t place = 0; place < copy.size; place += CEIL_DIV(copy.size, MOST_PLACES)) {
        examine(scratch_bytes(name, (struct bytes){copy.data, place}));
        copy.data[place] = (char)(copy.data[place] ^ 1 << place % 8);
        examine(scratch_bytes(name, text_bytes(&copy)));
        copy.data[place] = original->bytes.data[place];
    }
    scratch_bytes(name, original->bytes);
}

// Graphs have no checksum, so some damage makes another valid graph.
static void loads_or_names_the_file(const char *path) {
    AUTO(model) model = NULL;
    AUTO(gdbg_status) failure = model_load(path, NULL, &model);
    if (failure) assert_contains(failure->message, path);
}

static void a_damaged_graph_loads_or_is_refused_by_name(void **state) {
    (void)state;
    const char *text = scratch_bytes(
        "text", bytes_of("node { name: 'x' op: \"Const\" attr { key: 'dtype' value < type: DT_FLOAT > } # comment\n"
                         "attr { key: 'value' value { tensor { dtype: 1 tensor_content: '\\0\\x00\\200?' } } } }\n"
                         "node: [{ name: 'y'; op: 'Neg', input: ['x'] attr { key: 'T' value { type: 1 } } }]"));
    sweep(text, "damaged/text", loads_or_names_the_file);
    sweep(PREFIX ".meta", "damaged/meta", loads_or_names_the_file);
    sweep(FIXTURE("saved_model/saved_model.pb"), "damaged/saved", loads_or_names_the_file);
    sweep(FIXTURE("logs/train/events.out.tfevents.1.host"), "damaged/log", loads_or_names_the_file);
}

// The only damage that may pass is to bytes that are never read.
static void restores_the_truth_or_names_the_file(const char *path) {
    SCOPED(opened) opened = {0};
    AUTO(gdbg_status) failure = opened_try(PREFIX ".meta", OPTIONS(.checkpoint = path), &opened);
    if (failure) {
        assert_contains(failure->message, path_name(path));
        return;
    }
    assert_null(strstr(path, ".data-"));
    assert_fetches(&opened, "weights", "float32[2,2]{1,2,3,4}");
    assert_fetches(&opened, "all_words", "['ab','','xyz']");
    assert_fetches(&opened, "seam", "int32[2,2]{99,1000,199,1100}");
}

static void a_damaged_checkpoint_is_never_misread(void **state) {
    (void)state;
    static const char *const sources[] = {PREFIX ".index", PREFIX ".data-00000-of-00002", PREFIX ".data-00001-of-00002",
                                          FIXTURE("older.ckpt")};
    for (size_t i = 0; i < ARRAY_SIZE(sources); i++) scratch_copy(path_name(sources[i]), sources[i]);
    for (size_t i = 0; i < ARRAY_SIZE(sources); i++) {
        sweep(sources[i], path_name(sources[i]), restores_the_truth_or_names_the_file);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_damaged_graph_loads_or_is_refused_by_name),
        cmocka_unit_test(a_damaged_checkpoint_is_never_misread),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
