#include "runtime/blas/gemm_vector.h"
#include "tests/support/check.h"

enum {
    ROUNDS = 60,
    THIN_ROUNDS = 240,
    ONE_ROW_ROUNDS = 24,
    MOST_SIDE = 80,
    MOST_LONG_SIDE = 900,
    FEW_ROWS = 9,
    MARGIN = 3,
    UNTOUCHED = 12345
};

static size_t random_below(uint64_t *state, size_t limit) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (size_t)(*state >> 33) % limit;
}

// Small whole numbers, so that every order of summation gives the same result.
static struct matrix random_matrix(struct arena *arena, uint64_t *state, size_t rows, size_t columns) {
    bool transposed = random_below(state, 2);
    size_t major = transposed ? columns : rows, minor = transposed ? rows : columns;
    size_t stride = minor + random_below(state, MARGIN), count = (major - 1) * stride + minor;
    float *data = NULL;
    assert_ok(ARENA_NEW(arena, data, count));
    for (size_t i = 0; i < count; i++) data[i] = (float)random_below(state, 9) - 4;
    return (struct matrix){data, stride, transposed};
}

static float element(struct matrix matrix, size_t row, size_t column) {
    return *(const float *)matrix_from(matrix, row, column, sizeof(float)).data;
}

static struct matrix as_indexed(struct arena *arena, struct matrix matrix, size_t rows, size_t columns) {
    size_t *row_offsets = NULL, *column_offsets = NULL;
    assert_ok(ARENA_NEW(arena, row_offsets, rows));
    assert_ok(ARENA_NEW(arena, column_offsets, columns));
    for (size_t i = 0; i < rows; i++) row_offsets[i] = matrix.transposed ? i : i * matrix.stride;
    for (size_t j = 0; j < columns; j++) column_offsets[j] = matrix.transposed ? j * matrix.stride : j;
    return (struct matrix){matrix.data, 0, matrix.transposed, row_offsets, column_offsets};
}

static void assert_product(const struct gemm *gemm, struct matrix a) {
    for (size_t i = 0; i < gemm->rows; i++) {
        const float *out = (const float *)gemm->out + i * gemm->out_stride;
        for (size_t j = 0; j < gemm->columns; j++) {
            float sum = 0;
            for (size_t k = 0; k < gemm->depth; k++) sum += element(a, i, k) * element(gemm->b, k, j);
            assert_true(out[j] == sum);
        }
        for (size_t j = gemm->columns; j < gemm->out_stride; j++) assert_true(out[j] == UNTOUCHED);
    }
}

// Runs random products on the multiplier that `choose` makes.
static void check_products(void (*choose)(struct multiplier *, const struct gemm *, struct arena *)) {
    uint64_t state = 1;
    for (size_t round = 0; round < ROUNDS + THIN_ROUNDS + ONE_ROW_ROUNDS; round++) {
        SCOPED(arena) arena = {0};
        size_t sides[3];
        for (size_t i = 0; i < 3; i++) sides[i] = 1 + random_below(&state, i == round % 3 ? MOST_LONG_SIDE : MOST_SIDE);
        if (round >= ROUNDS) sides[0] = 1 + random_below(&state, FEW_ROWS); // these have loops of their own
        bool streams = round >= ROUNDS + THIN_ROUNDS;
        for (size_t i = 0; streams && i < 3; i++) sides[i] = i ? 182 + random_below(&state, MOST_SIDE) : 1;
        struct gemm gemm = {sides[0], sides[1], sides[2], .out_stride = sides[1] + MARGIN};
        struct matrix a = random_matrix(&arena, &state, gemm.rows, gemm.depth);
        if (streams) a = (struct matrix){a.data, gemm.depth};
        gemm.a = streams || round % 2 ? a : as_indexed(&arena, a, gemm.rows, gemm.depth);
        gemm.b = random_matrix(&arena, &state, gemm.depth, gemm.columns);
        float *out = NULL;
        assert_ok(ARENA_NEW(&arena, out, gemm.rows * gemm.out_stride));
        for (size_t i = 0; i < gemm.rows * gemm.out_stride; i++) out[i] = UNTOUCHED;
        gemm.out = out;
        struct multiplier multiplier;
        choose(&multiplier, &gemm, &arena);
        multiplier_run(&multiplier, 0, &gemm);
        assert_product(&gemm, a);
    }
}

static void choose_best(struct multiplier *multiplier, const struct gemm *gemm, struct arena *arena) {
    assert_ok(multiplier_init(multiplier, DT_FLOAT32, gemm, NULL, arena));
}

// What a CPU with narrower vectors gets, if this one can run that too.
static void choose_second_best(struct multiplier *multiplier, const struct gemm *gemm, struct arena *arena) {
    choose_best(multiplier, gemm, arena);
    if (gemm_usable_kernel(1)) multiplier->own_kernel = gemm_usable_kernel(1); // it needs less space
}

// What a CPU without AVX2 gets. The space for int32 is the same, and it never has a kernel of ours.
static void choose_loops(struct multiplier *multiplier, const struct gemm *gemm, struct arena *arena) {
    assert_ok(multiplier_init(multiplier, DT_INT32, gemm, NULL, arena));
    multiplier->dtype = DT_FLOAT32;
    multiplier->loops = &gemm_loops_f32;
}

static void choose_blas(struct multiplier *multiplier, const struct gemm *gemm, struct arena *arena) {
    choose_loops(multiplier, gemm, arena);
    assert_ok(blas_lookup("cblas_sgemm", &multiplier->blas));
}

static void every_method_computes_the_product_and_writes_nothing_else(void **state) {
    (void)state;
    check_products(choose_best);
    check_products(choose_second_best);
    check_products(choose_loops);
    check_products(choose_blas);
}

static void a_missing_function_is_named(void **state) {
    (void)state;
    blas_function *function = NULL;
    assert_fails(blas_lookup("no_such_routine_", &function), GDBG_FAILED_PRECONDITION, "no_such_routine_");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_method_computes_the_product_and_writes_nothing_else),
        cmocka_unit_test(a_missing_function_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
