#include "proto/crc32c.h"
#include "proto/graph.pb-c.h"
#include "proto/message.h"
#include "proto/record.h"
#include "proto/wire.h"
#include "tests/formats/files.h"

static void fields_are_read_as_they_were_written(void **state) {
    (void)state;
    SCOPED(text) message = {0};
    wire_add_varint(&message, 1, 150);
    assert_true(bytes_equal(text_bytes(&message), LITERAL("\x08\x96\x01")));
    size_t start = wire_begin(&message, 300);
    text_repeat(&message, 'x', 20000);
    wire_end(&message, start);
    wire_add_varint(&message, 2, UINT64_MAX);

    struct wire_reader reader = wire_read(text_bytes(&message));
    struct wire_field field;
    assert_true(wire_next(&reader, &field) && wire_is(&field, 1, WIRE_VARINT) && field.value == 150);
    assert_true(wire_next(&reader, &field) && wire_is(&field, 300, WIRE_BYTES) && field.bytes.size == 20000);
    assert_true(field.bytes.data[0] == 'x' && field.bytes.data[19999] == 'x');
    assert_true(wire_next(&reader, &field) && field.value == UINT64_MAX);
    assert_false(wire_next(&reader, &field));
    assert_ok(wire_status(&reader));
}

static void a_bad_field_is_a_fault(void **state) {
    (void)state;
    struct bytes found = {0};
    assert_fails(wire_find(LITERAL("\x0a\x05xy"), 1, &found), GDBG_DATA_LOSS, "truncated");
    assert_fails(wire_find(LITERAL("\x0d\x01\x02"), 1, &found), GDBG_DATA_LOSS, "truncated");
    assert_fails(wire_find(LITERAL("\x0b"), 1, &found), GDBG_DATA_LOSS, "not valid");
    assert_fails(wire_find(LITERAL("\x00\x00"), 1, &found), GDBG_DATA_LOSS, "not valid");
    assert_fails(wire_find(LITERAL("\x08\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"), 1, &found), GDBG_DATA_LOSS,
                 "not valid");
}

static void deep_nesting_fails_before_the_stack_does(void **state) {
    (void)state;
    enum { DEPTH = 3 * 2000 };
    static const uint32_t numbers[] = {10, 2, 2}; // AttrValue.func, NameAttrList.attr, the entry's value
    SCOPED(text) message = {0};
    static size_t starts[DEPTH];
    for (int i = 0; i < DEPTH; i++) starts[i] = wire_begin(&message, numbers[i % 3]);
    for (int i = DEPTH; i--;) wire_end(&message, starts[i]);
    SCOPED(arena) arena = {0};
    Pb__AttrValue *value = NULL;
    assert_fails(message_unpack(&arena, &pb__attr_value__descriptor, text_bytes(&message), &value), GDBG_DATA_LOSS,
                 "nested too deeply");
}

static void checksums_match_the_published_vector(void **state) {
    (void)state;
    assert_int_equal(crc32c_extend(crc32c_extend(0, bytes_of("1234")), bytes_of("56789")), 0xe3069283);
    assert_int_equal(crc32c_masked(bytes_of("123456789")), 0xc78ab0e5);
}

static void records_are_framed_and_checked(void **state) {
    (void)state;
    SCOPED(text) file = {0};
    record_append(&file, bytes_of("abc"));
    assert_true(
        bytes_equal(text_bytes(&file), LITERAL("\3\0\0\0\0\0\0\0\xb0\x99\x49\x0e\x61\x62\x63\x6e\x57\xf1\x21")));
    size_t offset = 0;
    struct bytes record = {0};
    assert_ok(record_read(text_bytes(&file), &offset, &record));
    assert_true(bytes_is(record, "abc"));
    assert_fails(record_read(text_bytes(&file), &offset, &record), GDBG_OUT_OF_RANGE, "no more");
    for (size_t i = 1; i < file.size; i++) {
        assert_fails(record_read((struct bytes){file.data, i}, &(size_t){0}, &record), GDBG_DATA_LOSS, "truncated");
        file.data[i] ^= 1;
        assert_fails(record_read(text_bytes(&file), &(size_t){0}, &record), GDBG_DATA_LOSS, "corrupt");
        file.data[i] ^= 1;
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fields_are_read_as_they_were_written),
        cmocka_unit_test(a_bad_field_is_a_fault),
        cmocka_unit_test(deep_nesting_fails_before_the_stack_does),
        cmocka_unit_test(checksums_match_the_published_vector),
        cmocka_unit_test(records_are_framed_and_checked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
