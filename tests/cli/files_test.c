// What was restored, read or saved is never lost: to an initialiser, to an output, or to a lesser checkpoint.
#include "base/file.h"
#include "base/text.h"
#include "tests/support/program.h"

#include <unistd.h>

#define REFERENCE(name) name " = VariableV2(dtype=float32, shape=())  "
#define RESOURCE(name) name " = VarHandleOp(dtype=float32, shape=(), shared_name='" name "')  "

// A checkpoint in which w is 7 and r is 8.
static const char *checkpoint_at(const char *name) {
    const char *model = scratch_model(
        "source.pb", REFERENCE("w") RESOURCE(
                         "r") "a = Assign(w, 7.0)  b = AssignVariableOp(r, 8.0, dtype=float32)  init = NoOp(^a, ^b)");
    SCOPED(text) save = {0};
    text_printf(&save, "save %s", scratch_path(name));
    gdbg_json(0, WORDS("run", model, "--init", "init", "--fetch", "w"), WORDS(save.data));
    return scratch_path(name);
}

// The initial value 1 is shared. `twice` waits for w's initialiser, as old graphs do, and `copy` reads r.
static const char *larger_model(void) {
    return scratch_model(
        "larger.pb",
        REFERENCE("w") RESOURCE("r") REFERENCE("fresh") REFERENCE("twice") REFERENCE(
            "copy") "one = Identity(1.0)  read = ReadVariableOp(r, dtype=float32)  w/Assign = Assign(w, 5.0)  "
                    "r/Assign = AssignVariableOp(r, one, dtype=float32)  fresh/Assign = Assign(fresh, one)  "
                    "twice/Assign = Assign(twice, Mul(Identity(w, ^w/Assign), 2.0))  copy/Assign = Assign(copy, read)  "
                    "table = HashTableV2(key_dtype=int64, value_dtype=float32)  "
                    "fill = LookupTableImportV2(table, int64[1]{3}, [9.0])  found = LookupTableFindV2(table, int64{3}, "
                    "0.0)  "
                    "variables = NoOp(^w/Assign, ^r/Assign, ^fresh/Assign, ^twice/Assign, ^copy/Assign)  init = "
                    "NoOp(^variables, ^fill)  "
                    "reset = Assign(w, 0.5)  all = Pack(w, read, fresh, twice, copy, found)  bad = Sqrt(Sub(copy, "
                    "twice))");
}

static void init_fills_only_what_the_checkpoint_lacks(void **state) {
    (void)state;
    const char *prefix = checkpoint_at("named"), *model = larger_model();
#define RESTORED model, "--checkpoint", prefix, "--init", "init"
    assert_json(gdbg_json(0, WORDS("run", RESTORED, "--fetch", "all"), NULL), "0.fetches.0.value", "[7,8,1,14,8,9]");
    assert_json(gdbg_json(0, WORDS("run", RESTORED, "--init", "reset", "--fetch", "w"), NULL), "0.fetches.0.value",
                "0.5");
    // `why` does the initialisers again, to go back.
    json_t *replies = gdbg_json(1, WORDS("why", RESTORED, "--fetch", "bad"), NULL);
    assert_json(replies, "0.operands", "[-6]");
    gdbg_json(0, WORDS("diff", model, RESTORED, "--fetch", "all"), NULL);
}

static void init_replaces_a_checkpoint_that_a_meta_found(void **state) {
    (void)state;
    const char *prefix = checkpoint_at("found");
    const char *meta = scratch_meta_graph("found.meta", REFERENCE("w") "init = Assign(w, 5.0)", WORDS(NULL));
    struct outcome outcome =
        program_run(WORDS("run", meta, "--init", "init", "--fetch", "w", "--batch", "--json"), NULL);
    assert_json(outcome.replies, "0.fetches.0.value", "5");
    assert_contains(outcome.err, "with init has replaced the 1 variable restored from");
    assert_json(gdbg_json(0, WORDS("run", prefix, "--init", "init", "--fetch", "w"), NULL), "0.fetches.0.value", "7");
}

static void a_finite_number_is_not_made_infinite_by_any_route(void **state) {
    (void)state;
    const char *model = scratch_model("half.pb", "x = Placeholder(dtype=float16)  y = Neg(x)");
    const char *wide = scratch_model("wide.pb", "x = Identity([1.0,70000])"), *arrays = scratch_path("wide.npz");
    gdbg_json(0, WORDS("run", wide, "--fetch", "x", "--out", arrays), NULL);
    json_t *replies = gdbg_json(2, WORDS("run", model, "--fetch", "y", "--feeds", arrays), NULL);
    assert_contains(json_string_value(json_at(replies, "0.error.message")), "element [1]: float16 cannot hold 70000");
    replies = gdbg_json(2, WORDS("run", model, "--fetch", "y", "--feed", "x=1"),
                        WORDS("feed x 7e4", "invoke_stepper", "inject x 7e4"));
    assert_contains(json_string_value(json_at(replies, "0.error.message")), "float16 cannot hold 70000");
    assert_contains(json_string_value(json_at(replies, "2.error.message")), "float16 cannot hold 70000");
}

static void append_contents(const char *path, struct text *out) {
    AUTO(mapped_file) file = NULL;
    assert_ok(mapped_file_open(path, &file));
    text_append(out, file->bytes.data, file->bytes.size);
}

static void no_output_replaces_an_input(void **state) {
    (void)state;
    const char *prefix = checkpoint_at("input"), *csv = scratch_file("x.csv", "1,2\n"),
               *later = scratch_file("later.csv", "3,4\n");
    const char *model = scratch_model("input.pb", REFERENCE("w") "x = Placeholder(dtype=float32)  y = Mul(x, w)");
    assert_int_equal(symlink(model, scratch_path("soft.index")), 0);
    assert_int_equal(link(csv, scratch_path("hard")), 0);
    SCOPED(text) feed = {0};
    SCOPED(text) feed_later = {0};
    text_printf(&feed, "x=%s", csv);
    text_printf(&feed_later, "feed x %s", later);
#define SESSION                                                                                                   \
    "run", model, "--checkpoint", prefix, "--feed", feed.data, "--fetch", "y", "--batch", "-ex", feed_later.data, \
        "-ex", "run"
    const char *inputs[] = {scratch_path("./input.pb"),  scratch_path("soft.index"),
                            scratch_path("hard"),        later,
                            scratch_path("input.index"), scratch_path("input.data-00000-of-00001")};
    static const char *const writers[] = {"lt >", "pt y -w", "eval 1 -w", "hist y -w", "lp -w"};
    for (size_t i = 0; i < ARRAY_SIZE(inputs); i++) {
        SCOPED(text) before = {0};
        SCOPED(text) after = {0};
        append_contents(inputs[i], &before);
        for (size_t w = 0; w < ARRAY_SIZE(writers); w++) {
            SCOPED(text) command = {0};
            text_printf(&command, "%s %s", writers[w], inputs[i]);
            assert_contains(program_run(WORDS(SESSION, "-ex", command.data), NULL).err, "will not write");
        }
        struct outcome outcome = program_run(WORDS(SESSION, "--out", inputs[i]), NULL);
        assert_int_equal(outcome.status, 2);
        assert_contains(outcome.err, "--out: will not write");
        if (inputs[i] != later)
            assert_contains(program_run(WORDS(SESSION, "--log-usage", inputs[i]), NULL).err, "will not write");
        append_contents(inputs[i], &after);
        assert_true(bytes_equal(text_bytes(&before), text_bytes(&after)));
    }
    SCOPED(text) save = {0};
    text_printf(&save, "save %s", scratch_path("soft"));
    assert_contains(program_run(WORDS(SESSION, "-ex", save.data), NULL).err, "since the model is read from it");
    const char *other = scratch_model("other.pb", REFERENCE("w") "x = Placeholder(dtype=float32)  y = Mul(w, x)");
    assert_contains(
        program_run(
            WORDS("diff", model, other, "--checkpoint", prefix, "--feed", "x=1", "--fetch", "y", "--out", other), NULL)
            .err,
        "will not write");
}

static void an_op_may_write_over_its_own_output_but_not_the_model(void **state) {
    (void)state;
    const char *model = scratch_model(
        "writer.pb", "path = Placeholder(dtype=string)  write = WriteFile(path, 'new')  save = Save(path, ['a'], 1.0)");
    const char *paths[] = {scratch_file("log.txt", "old"), model};
    for (int i = 0; i < 2; i++) {
        SCOPED(text) feed = {0};
        text_printf(&feed, "path=%s", paths[i]);
        gdbg_json(i ? 3 : 0, WORDS("run", model, "--allow-writes", "--feed", feed.data, "--target", "write"), NULL);
        gdbg_json(i ? 3 : 0, WORDS("run", model, "--allow-writes", "--feed", feed.data, "--target", "save"), NULL);
    }
    assert_int_equal(program_run(WORDS("show", model), NULL).status, 0);
}

static void save_replaces_a_checkpoint_only_with_a_whole_one(void **state) {
    (void)state;
    const char *prefix = checkpoint_at("whole");
    SCOPED(text) save = {0};
    text_printf(&save, "save %s", prefix);
    const char *lesser = scratch_model("lesser.pb", REFERENCE("w"));
    json_t *replies = gdbg_json(2, WORDS("run", lesser, "--checkpoint", prefix, "--fetch", "w"), WORDS(save.data));
    assert_contains(json_string_value(json_at(replies, "0.error.message")), "would lose 1 of its 2 tensors ('r')");
    const char *model = larger_model();
    gdbg_json(0, WORDS("run", RESTORED, "--init", "reset", "--fetch", "w"), WORDS(save.data));
    replies = gdbg_json(0, WORDS("run", model, "--checkpoint", prefix, "--init", "fill", "--fetch", "all"), NULL);
    assert_json(replies, "0.fetches.0.value", "[0.5,8,1,14,8,9]");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(init_fills_only_what_the_checkpoint_lacks),
        cmocka_unit_test(init_replaces_a_checkpoint_that_a_meta_found),
        cmocka_unit_test(a_finite_number_is_not_made_infinite_by_any_route),
        cmocka_unit_test(no_output_replaces_an_input),
        cmocka_unit_test(an_op_may_write_over_its_own_output_but_not_the_model),
        cmocka_unit_test(save_replaces_a_checkpoint_only_with_a_whole_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
