#include "base/arena.h"
#include "base/strmap.h"
#include "base/vec.h"
#include "tests/support/check.h"

#include <stdalign.h>

static void overflowing_requests_fail_and_empty_ones_do_not(void **state) {
    (void)state;
    SCOPED(arena) arena = {0};
    volatile size_t half = SIZE_MAX / 2 + 1; // hidden from the compiler, which would warn
    assert_null(arena_alloc(&arena, half, 2));
    AUTO_FREE void *too_large = memory_alloc(half, 2), *empty = memory_alloc(0, 8);
    assert_null(too_large);
    assert_non_null(empty);
    assert_non_null(arena_alloc(&arena, 0, 8));
}

static void arena_blocks_are_aligned_and_apart_across_resets(void **state) {
    (void)state;
    enum { COUNT = 300 };
    SCOPED(arena) arena = {0};
    for (int round = 0; round < 3; round++) {
        unsigned char *blocks[COUNT];
        for (size_t i = 0; i < COUNT; i++) {
            size_t size = 1 + i * i % 9001;
            assert_ok(ARENA_NEW(&arena, blocks[i], size));
            assert_int_equal((uintptr_t)blocks[i] % (size >= 256 ? 64 : alignof(max_align_t)), 0);
            assert_int_equal(blocks[i][size - 1], 0);
            memset(blocks[i], (int)i, size);
        }
        for (size_t i = 0; i < COUNT; i++) assert_true(blocks[i][0] == i % 256 && blocks[i][i * i % 9001] == i % 256);
        arena_reset(&arena);
    }
    assert_string_equal(arena_string(&arena, (struct bytes){"abc", 2}), "ab");
    assert_string_equal(arena_printf(&arena, "%s", ""), "");
}

static void a_reset_arena_comes_to_fit_a_load_of_several_large_parts(void **state) {
    (void)state;
    enum { PART = 300000, PARTS = 8, ROUNDS = 4 };
    SCOPED(arena) arena = {0};
    for (int round = 1; round <= ROUNDS; round++, arena_reset(&arena)) {
        const struct arena_block *kept = arena.blocks;
        for (int i = 0; i < PARTS; i++) assert_non_null(arena_alloc(&arena, 1, PART));
        if (round == ROUNDS) assert_ptr_equal(arena.blocks, kept);
    }
}

static void a_vector_keeps_its_items_as_it_grows(void **state) {
    (void)state;
    AUTO_VEC(size_t) numbers = {0};
    for (size_t i = 0; i < 1000; i++) assert_ok(VEC_PUSH(&numbers, numbers.count * 3));
    assert_ok(VEC_RESERVE(&numbers, 5000));
    assert_true(numbers.count == 1000 && numbers.capacity >= 6000);
    assert_fails(VEC_RESERVE(&numbers, SIZE_MAX / 4), GDBG_RESOURCE_EXHAUSTED, "memory");
    for (size_t i = 0; i < 1000; i++) assert_int_equal(numbers.items[i], i * 3);
}

static void a_map_finds_any_bytes_and_replaces_values(void **state) {
    (void)state;
    static int keys[2000];
    SCOPED(strmap) map = {0};
    assert_null(strmap_get(&map, bytes_of("")));
    for (int i = 0; i < 2000; i++) {
        keys[i] = i % 1000;
        assert_ok(strmap_put(&map, (struct bytes){(char *)&keys[i], sizeof *keys}, &keys[i]));
    }
    assert_int_equal(map.count, 1000);
    for (int i = 0; i < 2000; i++)
        assert_ptr_equal(strmap_get(&map, (struct bytes){(char *)&i, sizeof i}), i < 1000 ? &keys[1000 + i] : NULL);
    assert_ok(strmap_put(&map, (struct bytes){0}, keys));
    assert_ptr_equal(strmap_get(&map, bytes_of("")), keys);
}

static void bytes_are_ordered_as_unsigned(void **state) {
    (void)state;
    assert_true(bytes_compare(bytes_of("a"), bytes_of("\xff")) < 0);
    assert_true(bytes_compare((struct bytes){"a\0", 2}, bytes_of("a")) > 0);
    assert_int_equal(bytes_compare((struct bytes){0}, bytes_of("")), 0);
    assert_false(bytes_start_with((struct bytes){"abc", 1}, bytes_of("ab")));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(overflowing_requests_fail_and_empty_ones_do_not),
        cmocka_unit_test(arena_blocks_are_aligned_and_apart_across_resets),
        cmocka_unit_test(a_reset_arena_comes_to_fit_a_load_of_several_large_parts),
        cmocka_unit_test(a_vector_keeps_its_items_as_it_grows),
        cmocka_unit_test(a_map_finds_any_bytes_and_replaces_values),
        cmocka_unit_test(bytes_are_ordered_as_unsigned),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
