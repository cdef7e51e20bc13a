#include "base/file.h"
#include "base/memory.h"
#include "runtime/kernels/io/data_file.h"
#include "tests/support/check.h"

#include <zlib.h>

enum { SIZE = 500000 }; // many steps of inflating

static uint8_t byte_at(size_t offset) { return (uint8_t)(offset * offset / 977); }

// The first `percent` of the zlib stream.
static struct data_file *open_compressed(const char *name, size_t percent) {
    AUTO_FREE uint8_t *plain = NULL;
    AUTO_FREE uint8_t *packed = NULL;
    uLongf size = compressBound(SIZE);
    assert_ok(NEW(plain, SIZE));
    assert_ok(NEW(packed, size));
    for (size_t i = 0; i < SIZE; i++) plain[i] = byte_at(i);
    assert_int_equal(compress(packed, &size, plain, SIZE), Z_OK);
    const char *path = scratch_path(name);
    assert_ok(file_write(path, (struct bytes){(const char *)packed, size * percent / 100}));
    struct data_file *file = NULL;
    assert_ok(data_file_open(&(struct kernel_env){0}, bytes_of(path), COMPRESSION_ZLIB, &file));
    return file;
}

static void expect_part(struct data_file *file, size_t offset, size_t size) {
    struct bytes part;
    assert_ok(data_file_view(file, offset, size, &part));
    size_t left = SIZE - MIN(offset, SIZE);
    assert_in_range(part.size, MIN(size, left), left);
    for (size_t i = 0; i < part.size; i++) assert_int_equal((uint8_t)part.data[i], byte_at(offset + i));
}

// A restored snapshot asks for parts that have been passed.
static void a_compressed_file_can_be_read_in_any_order(void **state) {
    (void)state;
    AUTO(data_file) file = open_compressed("whole.z", 100);
    const size_t parts[][2] = {{0, 10},        {65530, 20},   {300000, 150000}, {5, 1},
                               {SIZE - 3, 10}, {SIZE + 9, 1}, {70000, SIZE_MAX}};
    for (size_t i = 0; i < ARRAY_SIZE(parts); i++) expect_part(file, parts[i][0], parts[i][1]);
}

static void a_truncated_file_gives_what_it_has_and_then_says_so(void **state) {
    (void)state;
    AUTO(data_file) file = open_compressed("half.z", 50);
    struct bytes part;
    for (int i = 0; i < 2; i++) {
        expect_part(file, 1000, 1000);
        assert_fails(data_file_view(file, SIZE - 1, 1, &part), GDBG_DATA_LOSS, "half.z: its zlib data is truncated");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_compressed_file_can_be_read_in_any_order),
        cmocka_unit_test(a_truncated_file_gives_what_it_has_and_then_says_so),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
