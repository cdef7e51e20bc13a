// The tree of layers behind the tensor list, and the rows that its folds leave.
#include "src/panes/outline.h"

#include "tests/support/check.h"
#include "tests/support/graphs.h"

// A run in which each node of the main graph that has an output was executed once, in the order of the text.
struct imagined_run {
    struct model *model;
    struct layer_map map;
    struct dump dump;
    struct outline outline;
};

static void imagine(struct imagined_run *run, const char *text) {
    run->dump.model = run->model = model_of(text);
    for (size_t i = 0; i < run->model->main.nodes.count; i++) {
        const struct node *node = run->model->main.nodes.items[i];
        if (node->output_count)
            assert_ok(VEC_PUSH(&run->dump.entries, (struct dump_entry){{node}, .dtype = node->outputs[0].dtype}));
    }
    assert_ok(layer_map_init(&run->map, run->model));
    assert_ok(outline_build(&run->outline, (struct folding){.layers = true}, &run->map, &run->dump, NULL,
                            run->dump.entries.count));
}

static void imagined_run_free(struct imagined_run *run) {
    outline_free(&run->outline);
    free(run->dump.entries.items);
    layer_map_free(&run->map);
    model_free(run->model);
}

// The whole tree is written as "fold=output(item item)".
static void assert_tree(const char *text, const char *expected) {
    SCOPED(imagined_run) run = {0};
    imagine(&run, text);
    const struct folds *folds = &run.outline.folds;
    SCOPED(text) tree = {0};
    for (size_t at = folds_next(folds, FOLDS_ROOT, true), next = 0; at != FOLDS_ROOT; at = next) {
        const struct fold_item *item = &folds->items.items[at];
        char suffix[12];
        text_printf(&tree, "%.*s", BYTES_ARGS(fold_item_name(item, suffix)));
        if (item->fold && item->fold->output) text_printf(&tree, "=%s", item->fold->output->tensor.node->op->name);
        next = folds_next(folds, at, true);
        if (!item->fold) text_repeat(&tree, ')', item->depth - MAX(folds->items.items[next].depth, 1));
        text_add(&tree, item->fold ? "(" : next ? " " : "");
    }
    assert_string_equal(text_string(&tree), expected);
}

static void a_training_step_is_told_apart_by_how_values_flow(void **state) {
    (void)state;
    assert_tree("x = Placeholder(dtype=float32)  rate = Placeholder(dtype=float32)"
                "  fc/w = VariableV2(dtype=float32, shape=())  fc/w/read = Identity(fc/w)  fc/Mul = Mul(x, fc/w/read)"
                "  fc/penalty = Square(fc/w/read)  loss/Abs = Abs(fc/Mul)  loss = Neg(loss/Abs)"
                "  gradients/loss/Abs_grad/Sign = Sign(fc/Mul)  gradients/fc/Mul_grad/Mul = Mul(x, "
                "gradients/loss/Abs_grad/Sign)"
                "  decayed = Sqrt(rate)  clipped = Tanh(gradients/fc/Mul_grad/Mul)"
                "  train/update = ApplyGradientDescent(fc/w, decayed, clipped)"
                "  steps = VariableV2(dtype=float32, shape=())  train/count = AssignAdd(steps, 1.0)",
                "forward(x fc=Mul(Mul penalty) loss=Neg(Abs loss))"
                " gradients(loss=Sign(Abs_grad=Sign(Sign)) fc=Mul(Mul_grad=Mul(Mul)))"
                " optimizer(rate decayed clipped train(update count))");
}

static void neither_a_count_nor_the_gradient_of_a_bias_stands_for_a_layer(void **state) {
    (void)state;
    assert_tree("x = Placeholder(dtype=float32)  gradient_tape/mean/size = Prod([4,4], 0)"
                "  gradient_tape/mean/count = Cast(gradient_tape/mean/size, DstT=float32)"
                "  gradient_tape/mean/share = RealDiv(x, gradient_tape/mean/count)"
                "  gradient_tape/fc/kernel = MatMul(x, gradient_tape/mean/share)"
                "  gradient_tape/fc/bias = BiasAddGrad(gradient_tape/mean/share)",
                "forward(x) gradients(mean=RealDiv(share) fc(kernel bias))");
}

static void the_arithmetic_of_shapes_is_plumbing_and_that_of_constants_is_not(void **state) {
    (void)state;
    assert_tree("x = Placeholder(dtype=float32)  flat/Shape = Shape(x)  flat/size = Mul(flat/Shape, 2)"
                "  flat/Reshape = Reshape(x, flat/size)  flat/scale = Sqrt(2.0)  sum = Add(1, 2)"
                "  flat/weight = Cast(3, DstT=float32)  y = Mul(flat/Reshape, flat/weight)",
                "x flat=Reshape(Reshape scale) sum y");
}

static void the_gradients_of_pytorch_go_by_the_same_modules(void **state) {
    (void)state;
    assert_tree("opset 17  w = [0.0,1]  y = Exp(w, name='/net/layers.0/Exp')"
                "  g = Mul(y, y, name='/gradients/net/layers.0/Exp_grad/Mul')  return g",
                "forward(net=Exp(layers.0=Exp(y))) gradients(net=Mul(layers.0=Mul(g)))");
}

static void assert_rows_are_what_no_fold_hides(const struct outline *outline) {
    size_t row = 0;
    for (size_t at = folds_next(&outline->folds, FOLDS_ROOT, true); at != FOLDS_ROOT; row++) {
        assert_int_equal(outline_item_at(outline, row), at);
        size_t next = folds_next(&outline->folds, at, outline_is_open(outline, at));
        for (; at != next; at = folds_next(&outline->folds, at, true))
            assert_int_equal(outline_row_of(outline, at), row);
    }
    assert_int_equal(outline->row_count, row);
    assert_int_equal(outline_item_at(outline, row), FOLDS_ROOT);
}

static void rows_follow_any_opening_and_closing(void **state) {
    (void)state;
    unsigned seed = 21;
    for (int size = 1; size < 70; size += 3) {
        SCOPED(text) graph = {0};
        text_add(&graph, "x = Placeholder(dtype=float32)");
        for (int i = 0; i < size; i++) {
            text_add(&graph, "  ");
            for (int depth = rand_r(&seed) % 4; depth > 0; depth--) text_printf(&graph, "s%d/", rand_r(&seed) % 3);
            text_printf(&graph, "n%d = Neg(x)", i);
        }
        SCOPED(imagined_run) run = {0};
        imagine(&run, text_string(&graph));
        for (int i = 0; i < 60; i++) {
            assert_rows_are_what_no_fold_hides(&run.outline);
            size_t item = 1 + (size_t)rand_r(&seed) % (run.outline.folds.items.count - 1);
            int choice = rand_r(&seed) % 12;
            if (choice < 2)
                outline_set_all_open(&run.outline, choice);
            else if (choice == 2)
                outline_reveal(&run.outline, item);
            else
                outline_set_open(&run.outline, item, choice % 2);
            if (choice == 1) assert_int_equal(run.outline.row_count, run.outline.folds.items.count - 1);
            if (choice == 2) assert_int_equal(outline_item_at(&run.outline, outline_row_of(&run.outline, item)), item);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_training_step_is_told_apart_by_how_values_flow),
        cmocka_unit_test(neither_a_count_nor_the_gradient_of_a_bias_stands_for_a_layer),
        cmocka_unit_test(the_arithmetic_of_shapes_is_plumbing_and_that_of_constants_is_not),
        cmocka_unit_test(the_gradients_of_pytorch_go_by_the_same_modules),
        cmocka_unit_test(rows_follow_any_opening_and_closing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
