#include "base/file.h"
#include "base/text.h"
#include "runtime/codecs/npy.h"
#include "tests/support/check.h"
#include "tests/support/tensors.h"

#define BYTES(literal) ((struct bytes){literal, sizeof(literal) - 1})

static const char *npy_file(int version, const char *type, const char *order, const char *shape, struct bytes body) {
    SCOPED(text) header = {0};
    text_printf(&header, "{'descr': %s, 'fortran_order': %s, 'shape': %s, }\n", type, order, shape);
    SCOPED(text) file = {0};
    text_printf(&file, "\x93NUMPY%c%c", version, 0);
    text_append(&file, &header.size, version == 1 ? 2 : 4);
    text_append(&file, header.data, header.size);
    text_append(&file, body.data, body.size);
    const char *path = scratch_path("made.npy");
    assert_ok(file_write(path, text_bytes(&file)));
    return path;
}

static void assert_reads_as(const char *path, const char *expected) {
    AUTO(gdbg_tensor) tensor = NULL;
    assert_ok(npy_read(path, &tensor));
    assert_tensor_is(tensor, expected);
}

static void every_version_and_layout_is_read(void **state) {
    (void)state;
    for (int version = 1; version <= 3; version++) {
        assert_reads_as(npy_file(version, "'<i2'", "False", "(2,)", BYTES("\1\0\0\1")), "int16[2]{1,256}");
    }
    assert_reads_as(npy_file(1, "'|u1'", "True", "(2L, 3L)", BYTES("\0\3\1\4\2\5")), "uint8[2,3]{iota}");
    assert_reads_as(npy_file(1, "'>c8'", "False", "()", BYTES("\x3f\x80\0\0\x40\0\0\0")), "complex64{(1,2)}");
    assert_reads_as(npy_file(1, "'|b1'", "False", "(2,)", BYTES("\0\7")), "[false,true]");
    assert_reads_as(npy_file(1, "'|S3'", "False", "(2,)", BYTES("a\0bc\0\0")), "string[2]{'a%00b','c'}");
    assert_reads_as(npy_file(1, "'>U2'", "False", "()", BYTES("\0\1\xf6\0\0\0\0\0")), "'%f0%9f%98%80'");
}

static void bad_files_are_explained(void **state) {
    (void)state;
    static const struct {
        int version;
        gdbg_code code;
        const char *type, *shape, *words;
    } files[] = {
        {1, GDBG_INVALID_ARGUMENT, "'|O'", "(1,)", "pickled"},
        {1, GDBG_INVALID_ARGUMENT, "[('a', '<i4')]", "(1,)", "named fields"},
        {1, GDBG_INVALID_ARGUMENT, "'<M8[s]'", "(1,)", "'<M8[s]'"},
        {4, GDBG_INVALID_ARGUMENT, "'<f4'", "(1,)", "version 4"},
        {1, GDBG_DATA_LOSS, "'<f4'", "(1000000000000,)", "made.npy: cut short"},
        {1, GDBG_DATA_LOSS, "'<f4'", "(-1,)", "'shape' is damaged"},
        {1, GDBG_INVALID_ARGUMENT, "'<f4'", "(4294967296, 4294967296)", "too many elements"},
        {1, GDBG_DATA_LOSS, "'<U1'", "(1,)", "no Unicode character"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
        AUTO(gdbg_tensor) tensor = NULL;
        const char *path = npy_file(files[i].version, files[i].type, "False", files[i].shape, BYTES("abcd"));
        assert_fails(npy_read(path, &tensor), files[i].code, files[i].words);
    }
}

static void tensors_come_back_as_numpy_stores_them(void **state) {
    (void)state;
    static const char *const pairs[][2] = {
        {"float16[2,1]{0.5,nan}", "float16[2,1]{0.5,nan}"},
        {"bfloat16{1.5}", "float32{1.5}"},
        {"qint8[2]{-1,2}", "int8[2]{-1,2}"},
        {"int64[0,3]{}", "int64[0,3]{}"},
        {"string[2]{'','a%00b'}", "string[2]{'','a%00b'}"},
    };
    SCOPED(named_tensors) written = {0};
    for (size_t i = 0; i < ARRAY_SIZE(pairs); i++) {
        AUTO(gdbg_tensor) tensor = tensor_of(pairs[i][0]);
        assert_ok(npy_write(scratch_path("one.npy"), tensor));
        assert_reads_as(scratch_path("one.npy"), pairs[i][1]);
        assert_ok(named_tensors_add(&written, pairs[i][0], tensor));
    }
    assert_ok(npz_write(scratch_path("all.npz"), &written));
    SCOPED(named_tensors) read = {0};
    assert_ok(npz_read(scratch_path("all.npz"), &read));
    assert_int_equal(read.list.count, ARRAY_SIZE(pairs));
    for (size_t i = 0; i < read.list.count; i++) {
        assert_string_equal(read.list.items[i].name, pairs[i][0]);
        assert_tensor_is(read.list.items[i].tensor, pairs[i][1]);
    }
}

// numpy.savez_compressed wrote this from a transposed big-endian matrix, Unicode strings and a scalar.
static void an_archive_from_numpy_is_read(void **state) {
    (void)state;
    SCOPED(named_tensors) read = {0};
    assert_ok(npz_read("tests/values/numpy.npz", &read));
    assert_int_equal(read.list.count, 3);
    assert_string_equal(read.list.items[0].name, "scope/a:0");
    assert_tensor_is(read.list.items[0].tensor, "int16[3,2]{0,3,1,4,2,5}");
    assert_tensor_is(read.list.items[1].tensor, "string[2]{'%c3%a9%e2%82%ac','x'}");
    assert_tensor_is(read.list.items[2].tensor, "true");
}

static void a_failed_write_keeps_the_old_archive(void **state) {
    (void)state;
    const char *path = scratch_path("kept.npz");
    SCOPED(named_tensors) tensors = {0};
    assert_ok(npz_write(path, &tensors));
    AUTO(gdbg_tensor) handle = NULL;
    assert_ok(tensor_zeros(DT_RESOURCE, SCALAR_SHAPE, &handle));
    assert_ok(named_tensors_add(&tensors, "handle", handle));
    assert_fails(npz_write(path, &tensors), GDBG_INVALID_ARGUMENT, "handle: NumPy has no type for a resource");
    SCOPED(named_tensors) read = {0};
    assert_ok(npz_read(path, &read));
    assert_int_equal(read.list.count, 0);
}

static void a_changed_byte_in_an_archive_is_noticed(void **state) {
    (void)state;
    const char *path = scratch_path("changed.npz");
    SCOPED(named_tensors) tensors = {0};
    AUTO(gdbg_tensor) word = tensor_of("'needle'");
    assert_ok(named_tensors_add(&tensors, "word", word));
    assert_ok(npz_write(path, &tensors));
    AUTO(mapped_file) file = NULL;
    assert_ok(mapped_file_open(path, &file));
    AUTO_FREE char *copy = memory_string(file->bytes);
    *(char *)memmem(copy, file->bytes.size, "needle", 6) = 'N';
    assert_ok(file_write(path, (struct bytes){copy, file->bytes.size}));
    assert_fails(npz_read(path, &tensors), GDBG_DATA_LOSS, "word.npy: CRC error");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_version_and_layout_is_read),
        cmocka_unit_test(bad_files_are_explained),
        cmocka_unit_test(tensors_come_back_as_numpy_stores_them),
        cmocka_unit_test(an_archive_from_numpy_is_read),
        cmocka_unit_test(a_failed_write_keeps_the_old_archive),
        cmocka_unit_test(a_changed_byte_in_an_archive_is_noticed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
