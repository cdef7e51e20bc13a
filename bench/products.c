// Times gdbg's own float32 product beside OpenBLAS's, on one thread, for the shapes of neural networks and for squares.
#include "runtime/blas/product.h"

#include <stdio.h>
#include <time.h>

enum { ROUNDS = 9, ROW_MAJOR = 101, AS_STORED = 111, TRANSPOSED = 112 };
typedef void sgemm_fn(int, int, int, int, int, int, float, const void *, int, const void *, int, float, void *, int);

static const struct product_size {
    int rows, depth, columns;
    bool a_transposed, b_transposed;
} sizes[] = {
    {1, 768, 3072},
    {1, 768, 8192, .b_transposed = true},
    {4, 256, 1024},
    {128, 32, 128},
    {128, 384, 384},
    {128, 384, 1536},
    {128, 1536, 384},
    {100, 256, 784, .b_transposed = true},
    {3136, 64, 256},
    {784, 100, 256, .a_transposed = true},
    {256, 256, 256},
    {1024, 1024, 1024},
    {1024, 1024, 1024, .a_transposed = true},
    {1024, 1024, 1024, .b_transposed = true},
    {2048, 2048, 2048},
};

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static float *matrix_of(struct arena *arena, size_t count) {
    float *values = arena_alloc(arena, count, sizeof *values);
    for (size_t i = 0; values && i < count; i++) values[i] = (float)(i * 7919 % 1009) / 1009 - 0.5F;
    return values;
}

static gdbg_status *compare(struct product_size size, sgemm_fn *sgemm) {
    SCOPED(arena) operands = {0}, scratch = {0};
    size_t rows = (size_t)size.rows, depth = (size_t)size.depth, columns = (size_t)size.columns;
    struct gemm gemm = {rows,
                        columns,
                        depth,
                        {matrix_of(&operands, rows * depth), size.a_transposed ? rows : depth, size.a_transposed},
                        {matrix_of(&operands, depth * columns), size.b_transposed ? depth : columns, size.b_transposed},
                        matrix_of(&operands, rows * columns),
                        columns};
    TRY(ALLOCATED(gemm.a.data && gemm.b.data && gemm.out));
    double work = 2.0 * size.rows * size.depth * size.columns, ours = 1e9, theirs = 1e9;
    int repeats = (int)(2e8 / work) + 1;
    for (int round = 0; round < ROUNDS; round++) {
        double start = now();
        for (int i = 0; i < repeats; i++, arena_reset(&scratch))
            TRY(product_run(&(struct product){DT_FLOAT32, gemm, 1}, NULL, &scratch));
        double middle = now();
        for (int i = 0; i < repeats; i++) {
            sgemm(ROW_MAJOR, size.a_transposed ? TRANSPOSED : AS_STORED, size.b_transposed ? TRANSPOSED : AS_STORED,
                  size.rows, size.columns, size.depth, 1, gemm.a.data, (int)gemm.a.stride, gemm.b.data,
                  (int)gemm.b.stride, 0, gemm.out, size.columns);
        }
        theirs = MIN(theirs, (now() - middle) / repeats);
        ours = MIN(ours, (middle - start) / repeats);
    }
    printf("[%4d,%4d]%c x [%4d,%4d]%c %8.0f %10.0f %8.2fx\n", size.rows, size.depth, size.a_transposed ? 'T' : ' ',
           size.depth, size.columns, size.b_transposed ? 'T' : ' ', work / ours * 1e-9, work / theirs * 1e-9,
           theirs / ours);
    return NULL;
}

static gdbg_status *compare_all(void) {
    blas_function *sgemm = NULL, *describe = NULL;
    TRY(blas_lookup("cblas_sgemm", &sgemm));
    TRY(blas_lookup("openblas_get_config", &describe));
    printf("%s\n%-27s %8s %10s\n", ((const char *(*)(void))describe)(), "GFLOP/s", "gdbg", "OpenBLAS");
    for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) TRY(compare(sizes[i], (sgemm_fn *)sgemm));
    return NULL;
}

int main(void) {
    AUTO(gdbg_status) error = compare_all();
    if (error) fprintf(stderr, "error: %s\n", error->message);
    return error != NULL;
}
