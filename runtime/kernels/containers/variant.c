// What lists and optionals have in common, the sums and zeros that their gradients need, and the ops on optionals.
#include "runtime/kernels/containers/variant.h"

#include "runtime/kernels/kernel.h"

enum { MOST_NESTING = 100 };

static gdbg_status *variant_copy(struct object *to, const struct object *from) {
    struct variant *copy = (struct variant *)to;
    const struct variant *variant = (const struct variant *)from;
    copy->depth = variant->depth;
    copy->dtype = variant->dtype;
    copy->element_shape = variant->element_shape;
    copy->limit = variant->limit;
    return tensor_vector_extend(&copy->elements, variant->elements.items, variant->elements.count);
}

static void variant_destroy(struct object *object) { tensor_vector_free(&((struct variant *)object)->elements); }

static void list_describe(const struct object *object, struct text *out) {
    const struct variant *list = (const struct variant *)object;
    text_printf(out, "%zu of %s %s", list->elements.count, dtype_name(list->dtype), SHAPE_TEXT(&list->element_shape));
}

static void optional_describe(const struct object *object, struct text *out) {
    const struct tensor_vector *values = &((const struct variant *)object)->elements;
    if (values->count == 0) text_add(out, "none");
    for (size_t i = 0; i < values->count; i++) {
        const gdbg_tensor *value = values->items[i];
        text_printf(out, "%s%s %s", i ? ", " : "", dtype_name(value->dtype), SHAPE_TEXT(&value->shape));
    }
}

static size_t variant_weigh_news(const struct object *object, const struct object *earlier) {
    return tensor_vector_weight(&((const struct variant *)object)->elements,
                                earlier ? &((const struct variant *)earlier)->elements : NULL);
}

const struct object_type list_type = {"list",          sizeof(struct variant), variant_copy,
                                      variant_destroy, list_describe,          .weigh_news = variant_weigh_news};
const struct object_type optional_type = {"optional",      sizeof(struct variant), variant_copy,
                                          variant_destroy, optional_describe,      .weigh_news = variant_weigh_news};

static size_t variant_weigh(const struct object *object) { return variant_weigh_news(object, NULL); }

static void map_describe(const struct object *object, struct text *out) {
    size_t count = ((const struct variant *)object)->elements.count / 2;
    text_printf(out, "%zu key%s", count, count == 1 ? "" : "s");
}

const struct object_type map_type = {"map",           sizeof(struct variant), variant_copy,
                                     variant_destroy, map_describe,           .weigh_news = variant_weigh_news};
const struct object_type packed_type = {"packed tensor", sizeof(struct variant), variant_copy,
                                        variant_destroy, optional_describe,      .weigh = variant_weigh};

size_t variant_find_key(const struct variant *map, const gdbg_tensor *key) {
    size_t at = 0;
    while (at < map->elements.count && !tensor_identical(map->elements.items[at], key)) at += 2;
    return at;
}

struct variant *variant_new(const struct object_type *type) {
    struct variant *variant = object_new(type);
    if (variant) variant->limit = -1;
    return variant;
}

static const struct variant *as_variant(const struct object *object) {
    return object && object->type->copy == variant_copy ? (const struct variant *)object : NULL;
}

static const char *kind_name(const struct object *object) { return object ? object->type->name : "empty variant"; }

gdbg_status *variant_admit(struct variant *variant, const gdbg_tensor *element) {
    for (size_t i = 0; element->dtype == DT_VARIANT && i < element->count; i++) {
        const struct variant *inner = as_variant(variant_objects(element)[i]);
        if (!inner) continue;
        if (inner->depth >= MOST_NESTING)
            return status_new(GDBG_UNIMPLEMENTED, "lists and optionals may be nested at most %d deep", MOST_NESTING);
        variant->depth = MAX(variant->depth, inner->depth + 1);
    }
    return NULL;
}

gdbg_status *variant_input_at(const struct kernel_call *call, int input, size_t index, const struct object_type *type,
                              const struct variant **out) {
    const struct object *object = variant_objects(call->in[input])[index];
    if (!object || object->type != type)
        return INVALID("%s is of kind '%s', not '%s'", kernel_input_name(call, input), kind_name(object), type->name);
    *out = (const struct variant *)object;
    return NULL;
}

gdbg_status *variant_input(const struct kernel_call *call, int input, const struct object_type *type,
                           const struct variant **out) {
    TRY(kernel_expect_rank(call, input, 0));
    return variant_input_at(call, input, 0, type, out);
}

gdbg_status *variant_output(struct kernel_call *call, struct variant *variant) {
    return kernel_output_from(call, 0, SCALAR_SHAPE, &variant);
}

gdbg_status *variant_output_copy(struct kernel_call *call, struct variant **out) {
    gdbg_tensor *input = call->in[0];
    bool unseen = call->expiring & 1;
    for (int i = 1; i < call->in_count; i++) unseen &= call->in[i] != input; // or a list could come to hold itself
    if (unseen && tensor_claim(input))
        kernel_forward(call, 0, input);
    else
        TRY(kernel_output_from(call, 0, SCALAR_SHAPE, input->data));
    TRY(object_unshare(variant_objects(call->out[0])));
    *out = (struct variant *)variant_objects(call->out[0])[0];
    return NULL;
}

// A sealed copy of a variant tensor, whose objects are the caller's to unshare and change.
static gdbg_status *copy_variants(const gdbg_tensor *tensor, gdbg_tensor **out) {
    return tensor_from(DT_VARIANT, &tensor->shape, tensor->data, out);
}

static gdbg_status *add_tensor(struct thread_pool *pool, gdbg_tensor **sum, gdbg_tensor *addend);

// The sum has the keys of both.
static gdbg_status *add_map(struct thread_pool *pool, struct variant *total, const struct variant *other) {
    for (size_t i = 0; i < other->elements.count; i += 2) {
        gdbg_tensor *const *entry = other->elements.items + i;
        size_t at = variant_find_key(total, entry[0]);
        TRY(at < total->elements.count ? add_tensor(pool, &total->elements.items[at + 1], entry[1])
                                       : tensor_vector_extend(&total->elements, entry, 2));
    }
    return NULL;
}

// Sums and zeros leave the splits of a packed ragged tensor as they are.
static size_t first_value(const struct variant *variant) {
    return variant->object.type == &packed_type ? variant->elements.count - 1 : 0;
}

static gdbg_status *add_object(struct thread_pool *pool, struct object **sum, struct object *addend) {
    if (!*sum || !addend) {
        if (addend) *sum = object_retain(addend);
        return NULL;
    }
    const struct variant *other = as_variant(addend);
    if (!other || (*sum)->type != addend->type)
        return INVALID("cannot add variants of kinds '%s' and '%s'", kind_name(*sum), kind_name(addend));
    TRY(object_unshare(sum));
    struct variant *total = (struct variant *)*sum;
    total->depth = MAX(total->depth, other->depth);
    if (addend->type == &map_type) return add_map(pool, total, other);
    if (total->dtype != other->dtype)
        return INVALID("cannot add lists of %s and of %s", dtype_name(total->dtype), dtype_name(other->dtype));
    if (total->elements.count != other->elements.count) {
        return INVALID("cannot add %ss of %zu and of %zu elements", kind_name(addend), total->elements.count,
                       other->elements.count);
    }
    TRY(element_shape_merge(&total->element_shape, &other->element_shape));
    total->limit = -1;
    for (size_t i = first_value(total); i < total->elements.count; i++)
        TRY(add_tensor(pool, &total->elements.items[i], other->elements.items[i]));
    return NULL;
}

// Either tensor may be NULL.
static gdbg_status *add_tensor(struct thread_pool *pool, gdbg_tensor **sum, gdbg_tensor *addend) {
    if (!*sum || !addend) {
        if (addend) *sum = tensor_retain(addend);
        return NULL;
    }
    if ((*sum)->dtype != DT_VARIANT || addend->dtype != DT_VARIANT || !shape_equal(&(*sum)->shape, &addend->shape))
        return element_add(pool, sum, addend);
    gdbg_tensor *copy = NULL;
    TRY(copy_variants(*sum, &copy));
    tensor_replace(sum, copy);
    for (size_t i = 0; i < copy->count; i++)
        TRY(add_object(pool, &variant_objects(copy)[i], variant_objects(addend)[i]));
    return NULL;
}

static gdbg_status *add_compute(struct kernel_call *call) {
    for (int i = 0; i < call->in_count; i++) TRY(add_tensor(call->pool, &call->out[0], call->in[i]));
    return NULL;
}

static gdbg_status *zeros_like(const gdbg_tensor *tensor, gdbg_tensor **out);

static gdbg_status *zero_object(struct object **object) {
    if (!as_variant(*object)) return *object ? INVALID("a %s has no zero", kind_name(*object)) : NULL;
    TRY(object_unshare(object));
    struct variant *variant = (struct variant *)*object;
    variant->limit = -1;
    if ((*object)->type == &map_type) return tensor_vector_resize(&variant->elements, 0);
    gdbg_tensor *zeros = NULL; // the latest, which its like can share
    for (size_t i = first_value(variant); i < variant->elements.count; i++) {
        gdbg_tensor **element = &variant->elements.items[i];
        if (!*element) continue;
        if (zeros && zeros->dtype == (*element)->dtype && zeros->dtype != DT_VARIANT &&
            shape_equal(&zeros->shape, &(*element)->shape))
            tensor_retain(zeros);
        else
            TRY(zeros_like(*element, &zeros));
        tensor_replace(element, zeros);
    }
    return NULL;
}

static gdbg_status *zeros_like(const gdbg_tensor *tensor, gdbg_tensor **out) {
    if (tensor->dtype != DT_VARIANT) return element_zeros(tensor->dtype, &tensor->shape, out);
    AUTO(gdbg_tensor) copy = NULL;
    TRY(copy_variants(tensor, &copy));
    for (size_t i = 0; i < copy->count; i++) TRY(zero_object(&variant_objects(copy)[i]));
    *out = STEAL(copy);
    return NULL;
}

static gdbg_status *zeros_like_compute(struct kernel_call *call) { return zeros_like(call->in[0], &call->out[0]); }

static gdbg_status *optional_compute(struct kernel_call *call) {
    AUTO(variant) optional = variant_new(&optional_type);
    TRY(ALLOCATED(optional));
    for (int i = 0; i < call->in_count; i++) TRY(variant_admit(optional, call->in[i]));
    TRY(tensor_vector_extend(&optional->elements, call->in, (size_t)call->in_count));
    return variant_output(call, optional);
}

static gdbg_status *has_value_compute(struct kernel_call *call) {
    const struct variant *optional = NULL;
    TRY(variant_input(call, 0, &optional_type, &optional));
    return kernel_output_from(call, 0, SCALAR_SHAPE, &(bool){optional->elements.count > 0});
}

static gdbg_status *get_value_prepare(struct kernel_setup *setup) {
    const struct attr *shapes = attr_list(setup->node, "output_shapes", ATTR_SHAPE);
    if (shapes->count != setup->node->output_count)
        return INVALID("there are %d output_shapes for %d outputs", shapes->count, setup->node->output_count);
    setup->params = shapes->values;
    return NULL;
}

static gdbg_status *get_value_compute(struct kernel_call *call) {
    const struct shape *shapes = call->params;
    const struct variant *optional = NULL;
    TRY(variant_input(call, 0, &optional_type, &optional));
    const struct tensor_vector *values = &optional->elements;
    if (values->count == 0) return INVALID("the optional has no value");
    if (values->count != (size_t)call->out_count)
        return INVALID("the optional has %zu components, not %d", values->count, call->out_count);
    for (int i = 0; i < call->out_count; i++) {
        gdbg_tensor *value = values->items[i];
        if (value->dtype != call->out_ports[i].dtype || !shape_compatible(&value->shape, &shapes[i])) {
            return INVALID("component %d of the optional is %s %s, not %s %s", i, dtype_name(value->dtype),
                           SHAPE_TEXT(&value->shape), dtype_name(call->out_ports[i].dtype), SHAPE_TEXT(&shapes[i]));
        }
        kernel_forward(call, i, value);
    }
    return NULL;
}

const struct kernel_def variant_kernels[] = {
    {"AddN", DT_VARIANT, add_compute},
    {"ZerosLike", DT_VARIANT, zeros_like_compute},
    {"OptionalNone", DT_ANY, optional_compute},
    {"OptionalFromValue", DT_ANY, optional_compute},
    {"OptionalHasValue", DT_ANY, has_value_compute},
    {"OptionalGetValue", DT_ANY, get_value_compute, get_value_prepare},
    {0},
};
