#include "base/memory.h"
#include "runtime/tensor/strided.h"
#include "tests/support/tensors.h"

static int64_t pick(uint64_t *seed, int64_t count) {
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (int64_t)(*seed >> 33) % count;
}

// Lays the axes out in a random order, some with gaps and some backwards. Gives the elements spanned, and the place of
// the first.
static int64_t lay_out(uint64_t *seed, struct strided_box *box, bool is_source, int64_t *first) {
    int64_t span = 1;
    int shift = pick(seed, 2) ? 0 : (int)pick(seed, 5);
    *first = 0;
    for (int i = box->rank - 1; i >= 0; i--) {
        struct strided_axis *axis = &box->axes[(i + shift) % box->rank];
        int64_t kind = pick(seed, 8), step = kind == 0 ? 2 * span : kind == 1 && is_source ? 0 : span;
        span = MAX(span, step * axis->size);
        if (kind == 2) *first += step * MAX(axis->size - 1, 0);
        *(is_source ? &axis->from_step : &axis->to_step) = kind == 2 ? -step : step;
    }
    return span;
}

static void copy_naively(char *to, const char *from, int64_t size, const struct strided_axis *axes, int rank) {
    if (rank == 0) memcpy(to, from, (size_t)size);
    for (int64_t i = 0; rank && i < axes->size; i++)
        copy_naively(to + i * axes->to_step * size, from + i * axes->from_step * size, size, axes + 1, rank - 1);
}

static void check_random_box(uint64_t *seed, struct thread_pool *pool) {
    static const int64_t sizes[] = {1, 2, 3, 4, 8, 16}, longest[] = {1, 3000, 300, 40, 9, 5};
    struct strided_box box = {(int)pick(seed, ARRAY_SIZE(longest))};
    for (int i = 0; i < box.rank; i++) box.axes[i].size = pick(seed, 6) ? pick(seed, longest[box.rank]) : 1;
    int64_t size = sizes[pick(seed, ARRAY_SIZE(sizes))], to_first = 0, from_first = 0;
    size_t to_bytes = (size_t)(lay_out(seed, &box, false, &to_first) * size);
    size_t from_bytes = (size_t)(lay_out(seed, &box, true, &from_first) * size);
    AUTO_FREE char *from = NULL, *got = NULL, *want = NULL;
    assert_ok(NEW(from, from_bytes));
    assert_ok(NEW(got, to_bytes));
    assert_ok(NEW(want, to_bytes));
    for (size_t i = 0; i < from_bytes; i++) from[i] = (char)(i % 251 + i / 251);
    strided_copy(pool, got + to_first * size, from + from_first * size, (size_t)size, &box);
    copy_naively(want + to_first * size, from + from_first * size, size, box.axes, box.rank);
    assert_true(memcmp(got, want, to_bytes) == 0);
}

static void any_box_is_copied_as_a_plain_loop_would(void **state) {
    (void)state;
    AUTO(thread_pool) pool = NULL;
    assert_ok(thread_pool_new(3, &pool));
    uint64_t seed = 1;
    for (int i = 0; i < 600; i++) check_random_box(&seed, i % 2 ? pool : NULL);
}

static void a_transposition_moves_elements_only_if_it_must(void **state) {
    (void)state;
    AUTO(gdbg_tensor) words = tensor_of("string[2,1,3]{'a','b','c','d','e','f'}");
    AUTO(gdbg_tensor) moved = NULL;
    AUTO(gdbg_tensor) unmoved = NULL;
    assert_ok(tensor_transpose(NULL, words, (int[]){2, 1, 0}, &moved));
    assert_ok(tensor_transpose(NULL, words, (int[]){1, 0, 2}, &unmoved));
    assert_ptr_equal(unmoved->data, words->data);
    tensor_release(STEAL(words));
    assert_tensor_is(unmoved, "string[1,2,3]{'a','b','c','d','e','f'}");
    tensor_release(STEAL(unmoved));
    assert_tensor_is(moved, "string[3,1,2]{'a','d','b','e','c','f'}");
}

static void broadcasting_stretches_axes_of_one(void **state) {
    (void)state;
    AUTO(gdbg_tensor) column = tensor_of("int8[2,1]{1,2}");
    AUTO(gdbg_tensor) stretched = NULL;
    AUTO(gdbg_tensor) empty = NULL;
    assert_fails(tensor_broadcast(NULL, column, SHAPE(3, 3), &stretched), GDBG_INVALID_ARGUMENT, "[2,1]");
    assert_fails(tensor_broadcast(NULL, column, SHAPE(2), &stretched), GDBG_INVALID_ARGUMENT, "[2,1]");
    assert_ok(tensor_broadcast(NULL, column, SHAPE(2, 2, 3), &stretched));
    assert_tensor_is(stretched, "int8[2,2,3]{1,1,1,2,2,2,1,1,1,2,2,2}");
    assert_ok(tensor_broadcast(NULL, column, SHAPE(2, 0), &empty));
    assert_tensor_is(empty, "int8[2,0]{}");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_box_is_copied_as_a_plain_loop_would),
        cmocka_unit_test(a_transposition_moves_elements_only_if_it_must),
        cmocka_unit_test(broadcasting_stretches_axes_of_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
