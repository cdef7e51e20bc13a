// Writing ONNX files: what is written must load again and mean the same.
#include "base/file.h"
#include "runtime/export/onnx.h"
#include "runtime/graph/source.h"
#include "tests/formats/files.h"
#include "tests/support/graphs.h"
#include "tests/support/program.h"

static struct opened written_again(const char *source, const char *name, size_t largest) {
    SCOPED(opened) original = opened_from(source, NULL);
    assert_ok(onnx_export(original.model, scratch_path(name), largest, NULL));
    return opened_from(scratch_path(name), NULL);
}

static void constants_of_every_dtype_keep_their_bits(void **state) {
    (void)state;
    SCOPED(opened) before = opened_from("tests/formats/onnx/stored.onnx", NULL);
    SCOPED(opened) after = written_again(before.model->path, "stored.onnx", LARGEST_ONNX_FILE);
    for (size_t i = 0; i < before.model->main.nodes.count; i++) {
        const char *name = before.model->main.nodes.items[i]->output_names[0];
        AUTO(gdbg_tensor) want = NULL;
        AUTO(gdbg_tensor) got = NULL;
        assert_ok(opened_fetch(&before, name, &want));
        assert_ok(opened_fetch(&after, name, &got));
        assert_tensor_equal(got, want);
    }
}

static void subgraphs_functions_and_omitted_inputs_survive(void **state) {
    (void)state;
    const char *path = scratch_model("control.onnx", "opset 17\n"
                                                     "local my.Scale(x, by=2.0)\n"
                                                     "  y = LeakyRelu(x, alpha=@by)\n"
                                                     "return y\n"
                                                     "step = 3.0\n"
                                                     "function yes()\n"
                                                     "  more = Add(total, step)\n"
                                                     "return more\n"
                                                     "function no()\n"
                                                     "  same = Identity(total)\n"
                                                     "return same\n"
                                                     "function body(i: int64, go: bool, total: float32)\n"
                                                     "  next = If(go, then_branch='yes', else_branch='no')\n"
                                                     "return go, next\n"
                                                     "looped = Loop(4, true, 1.0, body='body')\n"
                                                     "twice = my.Scale(-1.0)\n"
                                                     "fivefold = my.Scale(-1.0, by=5.0)\n"
                                                     "clipped = Clip([-9.0,9], _, 1.0)\n"
                                                     "return looped, twice, fivefold, clipped");
    SCOPED(opened) after = written_again(path, "control2.onnx", LARGEST_ONNX_FILE);
    assert_fetches(&after, "looped", "float32{13}");
    assert_fetches(&after, "twice", "float32{-2}");
    assert_fetches(&after, "fivefold", "float32{-5}");
    assert_fetches(&after, "clipped", "float32[2]{-9,1}");
    assert_int_equal(after.model->outputs.count, 4);
}

static void inputs_and_source_lines_survive(void **state) {
    (void)state;
    SCOPED(opened) before = opened_from("tests/formats/onnx/traced.onnx", NULL);
    SCOPED(opened) after = written_again(before.model->path, "traced.onnx", LARGEST_ONNX_FILE);
    assert_int_equal(after.model->inputs.count, before.model->inputs.count);
    for (size_t i = 0; i < before.model->inputs.count; i++)
        assert_true(shape_equal(&after.model->inputs.items[i].shape, &before.model->inputs.items[i].shape));
    size_t frames = 0;
    for (size_t i = 0; i < before.model->main.nodes.count; i++) {
        const struct node *old = before.model->main.nodes.items[i];
        const struct node *new = graph_node(&after.model->main, bytes_of(old->name));
        assert_string_equal(new->scope ? new->scope : "", old->scope ? old->scope : "");
        assert_int_equal(node_stack(new).count, node_stack(old).count);
        for (size_t at = 0; at < node_stack(old).count; at++, frames++) {
            assert_string_equal(new->stack->frames[at]->file->path, old->stack->frames[at]->file->path);
            assert_int_equal(new->stack->frames[at]->line, old->stack->frames[at]->line);
        }
    }
    assert_true(frames > 0);
}

static void a_model_that_is_too_large_gets_a_data_file(void **state) {
    (void)state;
    const char *path = scratch_model("large.onnx", "opset 17  w = float32[300]{iota}  v = float32[400]{iota}\n"
                                                   "y = ReduceSum(Concat(w, v, axis=0), keepdims=0)  return y");
    SCOPED(opened) after = written_again(path, "split.onnx", 2000);
    assert_true(file_stamp_of(scratch_path("split.onnx")).size < 1000);
    assert_fetches(&after, "y", "float32{124650}");
    assert_fails(onnx_export(after.model, scratch_path("split.onnx"), 2000, &after.model->files), GDBG_INVALID_ARGUMENT,
                 "split.onnx");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(constants_of_every_dtype_keep_their_bits),
        cmocka_unit_test(subgraphs_functions_and_omitted_inputs_survive),
        cmocka_unit_test(inputs_and_source_lines_survive),
        cmocka_unit_test(a_model_that_is_too_large_gets_a_data_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
