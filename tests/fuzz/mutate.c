#include "tests/fuzz/mutate.h"

#include "runtime/graph/unlinked.h"
#include "runtime/tensor/convert.h"
#include "tests/support/check.h"

#include <math.h>

#define PICK(dice, array) ((array)[dice_roll(dice, ARRAY_SIZE(array))])

size_t dice_roll(struct dice *dice, size_t count) {
    dice->state = dice->state * 6364136223846793005U + 1442695040888963407U;
    return (size_t)((dice->state >> 33) % count);
}

// Single values

static int64_t odd_integer(struct dice *dice, int64_t old) {
    const int64_t values[] = {0,
                              0,
                              1,
                              -1,
                              -1,
                              2,
                              -2,
                              3,
                              17,
                              old + 1,
                              old - 1,
                              -old,
                              65536,
                              INT32_MAX,
                              INT32_MIN,
                              INT32_MAX - 1,
                              1 << 30,
                              (int64_t)1 << 32,
                              (int64_t)1 << 40,
                              (int64_t)1 << 62,
                              INT64_MAX,
                              INT64_MIN};
    return PICK(dice, values);
}

static double odd_float(struct dice *dice) {
    static const double values[] = {0, -0.0, -1, 0.5, 1e-30, 3e9, 1e30, -1e30, INFINITY, -INFINITY, NAN};
    return PICK(dice, values);
}

// None of these, as a path, leaves the working directory.
static struct bytes odd_string(struct dice *dice) {
    static const char *const values[] = {"",
                                         "a",
                                         " ",
                                         "%s%n",
                                         "{}",
                                         "(",
                                         "\\9",
                                         "\xff\xfe",
                                         "-1",
                                         "1e999",
                                         "9 0,99999999999",
                                         "4 4 -1,2:-",
                                         "a,\"b",
                                         "ij,ji->ii",
                                         "...->",
                                         "\n\x03\x0a\x7f",
                                         "NCHW",
                                         "GZIP"};
    return bytes_of(PICK(dice, values));
}

static enum dtype odd_dtype(struct dice *dice) {
    enum dtype dtype = DT_INVALID;
    while (!dtype) dtype = dtype_from_number((int64_t)dice_roll(dice, DT_COUNT));
    return dtype;
}

static struct shape odd_shape(struct dice *dice, const struct shape *old) {
    struct shape shape = *old;
    shape.rank = MAX(shape.rank, 0);
    int axis = (int)dice_roll(dice, (size_t)MAX(shape.rank, 1));
    switch (dice_roll(dice, 9)) {
    case 0: return (struct shape){0};
    case 1: return *SHAPE((int64_t)dice_roll(dice, 6));
    case 2: shape.rank -= shape.rank > 0; return shape;
    case 3:
        for (int more = dice_roll(dice, 4) ? 1 : MAX_RANK; more-- && shape.rank < MAX_RANK;)
            shape.dims[shape.rank++] = 1;
        return shape;
    case 4: shape.dims[axis]++; break;
    case 5: shape.dims[axis] -= shape.dims[axis] > 0; break;
    case 6: // No elements, but a vast number of rows or columns.
        shape.dims[dice_roll(dice, (size_t)MAX(shape.rank, 1))] = (int64_t)1 << (dice_roll(dice, 2) ? 31 : 40);
        shape.dims[axis] = 0;
        break;
    default: shape.dims[axis] = 0;
    }
    shape.rank = MAX(shape.rank, 1);
    return shape;
}

// Tensors

static void spoil_element(struct dice *dice, gdbg_tensor *tensor, size_t index) {
    void *element = (char *)tensor->data + index * dtype_size(tensor->dtype);
    if (tensor->dtype == DT_STRING) {
        *(struct bytes *)element = odd_string(dice);
    } else if (dtype_is_integer(tensor->dtype)) {
        convert_elements(element, tensor->dtype, &(int64_t){odd_integer(dice, tensor_int_at(tensor, index))}, DT_INT64,
                         1);
    } else if (dtype_is_numeric(tensor->dtype)) {
        convert_elements(element, tensor->dtype, &(double){odd_float(dice)}, DT_FLOAT64, 1);
    }
}

// Unsealed, and filled with the old elements over and over.
static gdbg_tensor *refill(const gdbg_tensor *old, const struct shape *shape) {
    size_t count = 0, size = dtype_size(old->dtype);
    if (!status_ok(shape_count(shape, &count)) || count > MOST_MUTATED_ELEMENTS) return NULL;
    gdbg_tensor *tensor = NULL;
    assert_ok(tensor_zeros(old->dtype, shape, &tensor));
    for (size_t i = 0; old->count && i < count; i++)
        memcpy((char *)tensor->data + i * size, (const char *)old->data + i % old->count * size, size);
    return tensor;
}

gdbg_tensor *mutate_tensor(struct dice *dice, const gdbg_tensor *tensor) {
    bool reshapes = !tensor->count || dtype_kind(tensor->dtype) == KIND_OPAQUE || dice_roll(dice, 2);
    struct shape shape = reshapes ? odd_shape(dice, &tensor->shape) : tensor->shape;
    gdbg_tensor *result = refill(tensor, &shape);
    if (!result) return NULL;
    size_t spoilt = reshapes ? 0 : dice_roll(dice, 3) ? 1 : result->count;
    for (size_t first = spoilt ? dice_roll(dice, result->count) : 0; spoilt--;)
        spoil_element(dice, result, (first + spoilt) % result->count);
    assert_ok(tensor_seal(result));
    return result;
}

static struct warp choose_warp(struct dice *dice, const struct shape *shape) {
    static const int64_t sizes[] = {0, 0, 0, 1, 7, 17}, vast_sizes[] = {1, 17, INT32_MAX, (int64_t)1 << 40};
    if (!dice_roll(dice, 4)) return (struct warp){WARP_MORE_AXES + dice_roll(dice, 3)};
    struct warp warp = {WARP_SIZES, .to = {PICK(dice, sizes)}};
    for (int i = 0; i < 2; i++) warp.from[i] = shape->dims[dice_roll(dice, (size_t)shape->rank)];
    warp.to[1] = warp.to[0] ? PICK(dice, sizes) : PICK(dice, vast_sizes);
    return warp;
}

static int64_t warp_size(const struct warp *warp, int64_t size) {
    return size == warp->from[0] ? warp->to[0] : size == warp->from[1] ? warp->to[1] : size;
}

gdbg_tensor *warp_tensor(struct dice *dice, struct warp *warp, const gdbg_tensor *tensor) {
    struct shape shape = tensor->shape;
    bool may_be_sizes = (tensor->dtype == DT_INT32 || tensor->dtype == DT_INT64) && shape.rank <= 1;
    if (warp->kind == WARP_OPEN && shape.rank && !may_be_sizes) *warp = choose_warp(dice, &shape);
    if (!may_be_sizes) {
        for (int i = 0; i < shape.rank; i++) shape.dims[i] = warp_size(warp, shape.dims[i]);
        if (warp->kind == WARP_MORE_AXES && shape.rank && shape.rank < MAX_RANK) shape.dims[shape.rank++] = 2;
        if (warp->kind == WARP_FEWER_AXES && shape.rank) shape.rank--;
        if (warp->kind == WARP_NO_AXES) shape.rank = 0;
    }
    gdbg_tensor *result = refill(tensor, &shape);
    if (!result) return NULL;
    for (size_t i = 0; may_be_sizes && shape.rank && i < result->count; i++) {
        int64_t size = warp_size(warp, tensor_int_at(tensor, i));
        convert_elements((char *)result->data + i * dtype_size(result->dtype), result->dtype, &size, DT_INT64, 1);
    }
    assert_ok(tensor_seal(result));
    return result;
}

// Attributes

static struct bytes odd_choice(struct dice *dice, struct model *model, const char *choices) {
    for (size_t skipped = dice_roll(dice, 4); skipped-- && strchr(choices, '|');) choices = strchr(choices, '|') + 1;
    const char *choice = arena_string(&model->arena, (struct bytes){choices, strcspn(choices, "|")});
    assert_ok(ALLOCATED(choice));
    return bytes_of(choice);
}

static void spoil_value(struct dice *dice, struct model *model, const struct op_attr *declared, void *value) {
    struct shape *shape = value;
    switch (declared->fallback.kind) {
    case ATTR_INT: *(int64_t *)value = odd_integer(dice, *(int64_t *)value); break;
    case ATTR_BOOL: *(int64_t *)value ^= 1; break;
    case ATTR_TYPE: *(int64_t *)value = odd_dtype(dice); break;
    case ATTR_FLOAT: *(float *)value = (float)odd_float(dice); break;
    case ATTR_SHAPE:
        *shape = odd_shape(dice, shape);
        if (!dice_roll(dice, 4)) shape->dims[0] = SHAPE_UNKNOWN;
        if (!dice_roll(dice, 8)) shape->rank = SHAPE_UNKNOWN;
        break;
    default: *(struct bytes *)value = declared->choices ? odd_choice(dice, model, declared->choices) : odd_string(dice);
    }
}

static size_t value_size(enum attr_kind kind) {
    if (kind == ATTR_STRING || kind == ATTR_FUNC) return sizeof(struct bytes);
    return kind == ATTR_SHAPE ? sizeof(struct shape) : kind == ATTR_FLOAT ? sizeof(float) : sizeof(int64_t);
}

// A list may also grow or shrink by one, or be emptied.
static struct attr odd_attr(struct dice *dice, struct model *model, const struct op_attr *declared,
                            const struct attr *old) {
    struct attr attr = declared->fallback;
    int kept = old ? old->count : 0;
    const int lengths[] = {kept, kept, kept, kept + 1, MAX(kept - 1, 0), 0};
    attr.count = attr.is_list ? PICK(dice, lengths) : 1;
    kept = MIN(kept, attr.count);
    size_t size = value_size(attr.kind);
    char *values = attr.values = arena_zeroed(&model->arena, (size_t)attr.count, size);
    assert_ok(ALLOCATED(values));
    if (old && kept) memcpy(values, old->values, (size_t)kept * size);
    if (attr.count)
        spoil_value(dice, model, declared,
                    values + size * (kept < attr.count ? (size_t)kept : dice_roll(dice, (size_t)kept)));
    return attr;
}

static void mutate_an_attribute(struct dice *dice, struct model *model, struct node *node) {
    if (!node->op->attr_count) return;
    const struct op_attr *declared = &node->op->attrs[dice_roll(dice, (size_t)node->op->attr_count)];
    if (declared->fallback.kind == ATTR_TENSOR) return;
    struct attr *attrs = NULL;
    assert_ok(ARENA_NEW(&model->arena, attrs, node->attr_count + 1));
    attrs[0] = odd_attr(dice, model, declared, node_attr(node, declared->fallback.name)); // hides the old one
    memory_copy(attrs + 1, node->attrs, (size_t)node->attr_count * sizeof *attrs);
    node->attrs = attrs;
    node->attr_count++;
}

void mutate_attributes(struct dice *dice, struct model *model, size_t rarity) {
    for (size_t id = 0; model->dialect == DIALECT_ONNX && id < model->nodes.count; id++) {
        struct node *node = model->nodes.items[id];
        if (!node->defect && !dice_roll(dice, rarity)) mutate_an_attribute(dice, model, node);
    }
    for (const struct unlinked *names = model->unlinked.items; names < model->unlinked.items + model->unlinked.count;
         names++) {
        struct op_def *op = NULL;
        if (!names->op || strcmp(names->op, "Const") == 0 || strcmp(names->op, "_Arg") == 0 || dice_roll(dice, rarity))
            continue;
        assert_ok(op_def_load(&model->arena, names->opset, names->op, &op));
        names->node->op = op;
        mutate_an_attribute(dice, model, names->node);
    }
}

// Dtypes

static void retype_literal(struct model *model, struct literal *literal, enum dtype dtype) {
    gdbg_tensor *stored = NULL;
    if (!status_ok(tensor_convert(literal->stored, dtype, &stored))) {
        if (dtype_kind(dtype) == KIND_OPAQUE || !status_ok(tensor_zeros(dtype, &literal->stored->shape, &stored)))
            return;
        assert_ok(tensor_seal(stored));
    }
    assert_ok(model_keep_tensor(model, stored));
    literal->stored = stored;
}

void mutate_dtypes(struct dice *dice, struct model *model) {
    static const enum dtype common[] = {DT_FLOAT32, DT_FLOAT32, DT_FLOAT32, DT_INT32,
                                        DT_INT32,   DT_INT64,   DT_STRING,  DT_FLOAT64};
    enum dtype from = PICK(dice, common), to = odd_dtype(dice);
    for (struct unlinked *names = model->unlinked.items; names < model->unlinked.items + model->unlinked.count;
         names++) {
        if (!names->op && names->result.dtype == from) names->result.dtype = to;
        for (int i = 0; names->op && i < names->node->attr_count; i++) {
            struct attr *attr = &names->node->attrs[i];
            for (int k = 0; k < attr->count; k++) {
                if (attr->kind == ATTR_TYPE && attr->ints[k] == from) ((int64_t *)attr->values)[k] = to;
                if (attr->kind == ATTR_TENSOR && attr->tensors[k].stored->dtype == from)
                    retype_literal(model, (struct literal *)attr->values + k, to);
            }
        }
    }
}
