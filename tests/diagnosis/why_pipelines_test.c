// `why` through tf.data pipelines. A fault is planted in one record, and must be named.
#include "tests/support/pipelines.h"

#include <math.h>

#define WEIGHT                                                                                    \
    "w = VarHandleOp(dtype=float32, shape=(), shared_name='w')  init = AssignVariableOp(w, 1.0) " \
    "out = Mul(Sum(next, [0,1]), ReadVariableOp(w, dtype=float32)) "
// Records are mapped long before they leave the buffer.
#define THEN_MIXED(dataset) \
    "made = " dataset " mixed = " SHUFFLE("made", 150, ROWS) ITERATE(BATCH(REPEAT("mixed", ROWS), 4)) WEIGHT
#define PARSED MAP("records", "parse", ROWS)
#define MAPPED_FIRST PARSE_FUNCTION RECORDS THEN_MIXED(PARSED)
#define SHUFFLED_FIRST                                                                                                \
    PARSE_FUNCTION RECORDS "mixed = " SHUFFLE("records", 150, STRINGS) ITERATE(BATCH(MAP("mixed", "parse", ROWS), 4)) \
        WEIGHT
#define WHY(graph) WORDS("why", scratch_model_of_files(graph), "--init", "init", "--init", "start", "--fetch", "out")

static void a_division_in_a_map_is_named_with_its_record(void **state) {
    (void)state;
    scratch_records(200, (struct planted_record){17, 1, 0});
    json_t *replies = gdbg_json(1, WHY(SHUFFLED_FIRST), NULL);
    assert_json(replies, "0.node", "'scaled'");
    assert_json(replies, "0.function", "'parse'");
    assert_json(replies, "0.record_number", "17");
    assert_string_equal(json_string_value(json_at(replies, "0.file")), scratch_path("train.tfrecord"));
}

static void an_element_is_followed_into_the_run_that_made_it(void **state) {
    (void)state;
    scratch_records(200, (struct planted_record){17, NAN, 2});
    json_t *replies = gdbg_json(1, WHY(MAPPED_FIRST), NULL);
    assert_json(replies, "0.node", "'features'");
    assert_json(replies, "0.run", "1");
    assert_json(replies, "0.iteration", "16");
    assert_json(replies, "0.index", "[1]");
    assert_json(replies, "0.record_number", "17");
    assert_json(replies, "0.other_origins", NULL);
    const char *page = program_run(WHY(MAPPED_FIRST), NULL).out;
    assert_contains(page, "See record 17 of ");
    assert_contains(page, "then, in run ");
}

static void a_zero_that_goes_bad_after_the_pipeline_names_its_record(void **state) {
    (void)state;
    scratch_records(200, (struct planted_record){99, 0, 2});
    const char *model = scratch_model_of_files(MAPPED_FIRST "log = Log(next)");
    json_t *replies = gdbg_json(1, WORDS("why", model, "--init", "start", "--fetch", "log"), NULL);
    assert_json(replies, "0.node", "'log'");
    assert_json(replies, "0.record_number", "99");
}

static void a_row_of_an_array_is_followed_to_the_initialiser(void **state) {
    (void)state;
    json_t *replies = gdbg_json(
        1, WHY("x = float32[4,2]{1,2,3,4,5,nan,7,8} " THEN_MIXED("TensorSliceDataset(x, output_shapes=[(2)])")), NULL);
    assert_json(replies, "0.node", "'x'");
    assert_json(replies, "0.index", "[2,1]");
    assert_json(replies, "0.record_number", "2");
}

static void a_loop_over_a_dataset_is_followed_through_its_state(void **state) {
    (void)state;
    scratch_records(50, (struct planted_record){17, 1, 0});
    const char *model = scratch_model_of_files(
        PARSE_FUNCTION RECORDS
        "function add(sum: float32, x: float32) return AddV2(sum, Sum(x, [0,1])) "
        "batches = " BATCH(SHUFFLE(PARSED, 9, ROWS),
                           4) " "
                              "out = ReduceDataset(batches, 0.0, f='add', Tstate=[float32], Targuments=[], " ROWS ")");
    json_t *replies = gdbg_json(1, WORDS("why", model, "--fetch", "out"), NULL);
    assert_json(replies, "0.node", "'scaled'");
    assert_json(replies, "0.record_number", "17");
}

static void a_nan_that_a_map_hides_is_found(void **state) {
    (void)state;
    scratch_records(200, (struct planted_record){17, NAN, 2});
    json_t *replies =
        gdbg_json(1,
                  WHY(PARSE_FUNCTION RECORDS "function judge(x: float32) high = Greater(x, 0.1) "
                                             "return Cast(high, DstT=float32) " THEN_MIXED(MAP(PARSED, "judge", ROWS))),
                  NULL);
    assert_json(replies, "0.harm.node", "'high'");
    assert_json(replies, "0.node", "'features'");
    assert_json(replies, "0.record_number", "17");
}

static void a_nan_that_a_filter_drops_does_no_harm(void **state) {
    (void)state;
    scratch_records(200, (struct planted_record){17, NAN, 2});
    json_t *replies =
        gdbg_json(0,
                  WHY(PARSE_FUNCTION RECORDS "function is_whole(x: float32) return All(IsFinite(x), 0) " THEN_MIXED(
                      "FilterDataset(" PARSED ", predicate='is_whole', Targuments=[], " ROWS ")")),
                  NULL);
    assert_json(replies, "0.bystanders.0.node", "'features'");
}

// The last record is in the 1500th batch or later, and the epochs are mixed.
#define ENDLESS \
    PARSE_FUNCTION RECORDS "mixed = " SHUFFLE(REPEAT(PARSED, ROWS), 500, ROWS) ITERATE(BATCH("mixed", 4)) WEIGHT

static void the_all_clear_waits_for_a_whole_pass(void **state) {
    (void)state;
    scratch_records(6500, (struct planted_record){6500, 1, 0});
    assert_json(gdbg_json(1, WHY(ENDLESS), NULL), "0.record_number", "6500");
    scratch_records(6500, (struct planted_record){0});
    assert_json(gdbg_json(0, WHY(ENDLESS), NULL), "0.covers.all_data", "true");
}

static void a_short_last_batch_is_not_the_odd_size(void **state) {
    (void)state;
    scratch_records(10, (struct planted_record){0});
    const char *model = scratch_model_of_files(PARSE_FUNCTION RECORDS ITERATE(
        BATCH(PARSED, 4)) "noise = RandomUniform([4,2], dtype=float32)  out = AddV2(next, noise)");
    json_t *replies = gdbg_json(3, WORDS("run", model, "--init", "start", "--fetch", "out", "--runs", "3"), NULL);
    assert_json(replies, "0.error.origin", "'noise'");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_division_in_a_map_is_named_with_its_record),
        cmocka_unit_test(an_element_is_followed_into_the_run_that_made_it),
        cmocka_unit_test(a_zero_that_goes_bad_after_the_pipeline_names_its_record),
        cmocka_unit_test(a_row_of_an_array_is_followed_to_the_initialiser),
        cmocka_unit_test(a_loop_over_a_dataset_is_followed_through_its_state),
        cmocka_unit_test(a_nan_that_a_map_hides_is_found),
        cmocka_unit_test(a_nan_that_a_filter_drops_does_no_harm),
        cmocka_unit_test(the_all_clear_waits_for_a_whole_pass),
        cmocka_unit_test(a_short_last_batch_is_not_the_odd_size),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
