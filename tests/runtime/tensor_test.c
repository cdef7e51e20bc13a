#include "base/buffer_pool.h"
#include "runtime/tensor/object.h"
#include "tests/support/tensors.h"

static void impossible_shapes_are_refused(void **state) {
    (void)state;
    gdbg_tensor *tensor = NULL;
    const int64_t huge = INT64_C(1) << 40;
    assert_fails(tensor_new(DT_INT8, SHAPE(2, -3), &tensor), GDBG_INVALID_ARGUMENT, "-3");
    assert_fails(tensor_new(DT_INT8, SHAPE(huge, 0, huge), &tensor), GDBG_INVALID_ARGUMENT, "too many");
    assert_fails(tensor_new(DT_COMPLEX128, SHAPE(huge, 1024), &tensor), GDBG_RESOURCE_EXHAUSTED, "complex128");
    assert_fails(tensor_new(DT_INVALID, SCALAR_SHAPE, &tensor), GDBG_INVALID_ARGUMENT, "dtype");
    assert_fails(shape_append(&(struct shape){MAX_RANK}, 1), GDBG_UNIMPLEMENTED, "at most 16");
}

static void shapes_broadcast_compare_and_print(void **state) {
    (void)state;
    struct shape shape = *SHAPE(4, 1, 0);
    assert_ok(shape_broadcast(&shape, SHAPE(3, 1), &shape));
    assert_string_equal(SHAPE_TEXT(&shape), "[4,3,0]");
    assert_fails(shape_broadcast(&shape, SHAPE(2), &shape), GDBG_INVALID_ARGUMENT, "0 against 2");
    assert_string_equal(SHAPE_TEXT(SHAPE(SHAPE_UNKNOWN, 2)), "[?,2]");
    assert_true(shape_compatible(SHAPE(SHAPE_UNKNOWN, 2), SHAPE(5, 2)));
    assert_false(shape_compatible(SHAPE(SHAPE_UNKNOWN, 2), SHAPE(2)));
    shape = shape_coordinates(SHAPE(2, 3, 4), 17);
    assert_string_equal(SHAPE_TEXT(&shape), "[1,1,1]");
    int axis = 0;
    assert_ok(shape_axis(-3, 3, &axis));
    assert_int_equal(axis, 0);
    assert_fails(shape_axis(3, 3, &axis), GDBG_INVALID_ARGUMENT, "axis 3");
}

static void a_view_keeps_its_base_and_is_aligned(void **state) {
    (void)state;
    AUTO(gdbg_tensor) base = tensor_of("uint8[1000]{iota}");
    AUTO(gdbg_tensor) view = NULL;
    AUTO(gdbg_tensor) inner = NULL;
    AUTO(gdbg_tensor) askew = NULL;
    assert_ok(tensor_view(base, DT_UINT8, SHAPE(8), 8, &view));
    assert_ok(tensor_view(view, DT_UINT16, SHAPE(1), 2, &inner));
    assert_ok(tensor_view(base, DT_UINT16, SHAPE(1), 1, &askew));
    assert_ptr_equal(inner->data, (char *)base->data + 10);
    assert_int_equal((uintptr_t)askew->data % 2, 0);
    tensor_release(STEAL(base));
    tensor_release(STEAL(view));
    assert_tensor_is(inner, "uint16[1]{2826}");
    assert_tensor_is(askew, "uint16[1]{513}");
}

static void only_the_one_way_to_the_elements_can_claim_them(void **state) {
    (void)state;
    AUTO(gdbg_tensor) base = tensor_of("[1,2,3]");
    assert_true(tensor_claim(base));
    AUTO(gdbg_tensor) view = NULL;
    assert_ok(tensor_view(base, DT_INT32, SHAPE(2), 4, &view));
    assert_false(tensor_claim(base) || tensor_claim(view));
    tensor_release(STEAL(base));
    assert_true(tensor_claim(view));

    AUTO(gdbg_tensor) changed = tensor_retain(view);
    assert_ok(tensor_unshare(&changed));
    *(int32_t *)changed->data = 7;
    assert_tensor_is(changed, "[7,3]");
    assert_tensor_is(view, "[2,3]");
    AUTO(gdbg_tensor) word = tensor_of("'a'");
    assert_false(tensor_claim(word));
}

static void sealing_takes_copies_of_strings(void **state) {
    (void)state;
    char borrowed[] = "abc";
    AUTO(gdbg_tensor) tensor = NULL;
    assert_ok(tensor_new(DT_STRING, SHAPE(2), &tensor));
    struct bytes *strings = tensor->data;
    strings[1] = (struct bytes){borrowed, 2};
    assert_ok(tensor_seal(tensor));
    borrowed[0] = 'x';
    assert_tensor_is(tensor, "['','ab']");
    assert_string_equal(strings[1].data, "ab");
}

struct counted {
    struct object object;
    int *destructions;
};

static void count_destruction(struct object *object) { ++*((struct counted *)object)->destructions; }

static void objects_live_as_long_as_their_holders(void **state) {
    (void)state;
    static const struct object_type type = {"counted", sizeof(struct counted), .destroy = count_destruction};
    int destructions = 0;
    struct object *object = object_new(&type);
    assert_ok(object ? NULL : status_no_memory());
    ((struct counted *)object)->destructions = &destructions;
    gdbg_tensor *holder = NULL;
    assert_ok(tensor_from(DT_VARIANT, SHAPE(3), (struct object *[]){object, NULL, object}, &holder));
    assert_ok(object_unshare(&object));
    assert_ptr_not_equal(object, *(struct object **)holder->data);
    object_release(object);
    assert_int_equal(destructions, 1);
    tensor_release(holder);
    assert_int_equal(destructions, 2);
}

static void buffers_in_use_never_overlap(void **state) {
    (void)state;
    enum { COUNT = 200, STEP = 67 };
    for (size_t extra = 0; extra < STEP; extra += 22) {
        unsigned char *buffers[COUNT];
        for (size_t i = 0; i < COUNT; i++) {
            buffers[i] = buffer_acquire(i * STEP + extra + 1);
            assert_ok(buffers[i] && (uintptr_t)buffers[i] % 64 == 0 ? NULL : INVALID("no aligned buffer"));
            memset(buffers[i], (int)i, i * STEP + extra + 1);
        }
        for (size_t i = 0; i < COUNT; i++) {
            assert_true(buffers[i][0] == i && buffers[i][i * STEP + extra] == i);
            buffer_release(buffers[i], i * STEP + extra + 1);
        }
    }
    buffer_pool_trim();
}

static void dtypes_are_found_by_name_and_number(void **state) {
    (void)state;
    assert_int_equal(dtype_from_name(bytes_of("bfloat16")), 14);
    assert_int_equal(dtype_from_name(bytes_of("float")), DT_INVALID);
    assert_int_equal(dtype_from_number(101), DT_FLOAT32);
    const int64_t unknown[] = {-1, 0, 27, DT_REF, 100, INT64_MAX};
    for (size_t i = 0; i < ARRAY_SIZE(unknown); i++) assert_int_equal(dtype_from_number(unknown[i]), DT_INVALID);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(impossible_shapes_are_refused),
        cmocka_unit_test(shapes_broadcast_compare_and_print),
        cmocka_unit_test(a_view_keeps_its_base_and_is_aligned),
        cmocka_unit_test(only_the_one_way_to_the_elements_can_claim_them),
        cmocka_unit_test(sealing_takes_copies_of_strings),
        cmocka_unit_test(objects_live_as_long_as_their_holders),
        cmocka_unit_test(buffers_in_use_never_overlap),
        cmocka_unit_test(dtypes_are_found_by_name_and_number),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
