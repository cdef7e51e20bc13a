#include "src/job/named_sizes.h"

#include "runtime/tensor/convert.h"
#include "src/expr/expr.h"

#include <ctype.h>

static size_t find_name(const struct named_sizes *sizes, struct bytes name) {
    size_t index = 0;
    while (sizes->names.items[index] && !bytes_is(name, sizes->names.items[index])) index++;
    return sizes->names.items[index] ? index : SIZE_MAX;
}

static gdbg_status *add_name(struct named_sizes *sizes, struct bytes name) {
    if (find_name(sizes, name) != SIZE_MAX) return NULL;
    TRY(VEC_PUSH(&sizes->names, NULL));
    return ALLOCATED(sizes->names.items[sizes->names.count - 2] = arena_string(&sizes->arena, name));
}

// The next name or number in a formula, which is not that of a function. Empty at the end.
static struct bytes next_operand(const char **cursor) {
    for (;;) {
        while (**cursor && !isalnum((unsigned char)**cursor) && **cursor != '_') ++*cursor;
        struct bytes word = {*cursor, 0};
        for (; isalnum((unsigned char)**cursor) || **cursor == '_'; ++*cursor) word.size++;
        if (**cursor != '(') return word;
    }
}

static bool has_operator(const char *name) { return strpbrk(name, "+-*/"); }

// "batch-size" is a name like any other: a formula has a number in it, or the name of another dimension.
static gdbg_status *add_operands(struct named_sizes *sizes, const char *text) {
    bool is_formula = false;
    const char *cursor = text;
    for (struct bytes word; (word = next_operand(&cursor)).size;)
        is_formula |= isdigit((unsigned char)*word.data) || find_name(sizes, word) != SIZE_MAX;
    if (!is_formula) return add_name(sizes, bytes_of(text));
    cursor = text;
    for (struct bytes word; (word = next_operand(&cursor)).size;) {
        if (!isdigit((unsigned char)*word.data)) TRY(add_name(sizes, word));
    }
    return NULL;
}

static gdbg_status *add_names(struct named_sizes *sizes, const struct model *model, bool formulas) {
    for (size_t i = 0; i < model->inputs.count; i++) {
        const struct declared_value *input = &model->inputs.items[i];
        for (int axis = 0; axis < input->shape.rank; axis++) {
            const char *name = input->dimension_names[axis];
            if (name && has_operator(name) == formulas)
                TRY(formulas ? add_operands(sizes, name) : add_name(sizes, bytes_of(name)));
        }
    }
    return NULL;
}

gdbg_status *named_sizes_init(struct named_sizes *sizes, const struct model *model) {
    TRY(VEC_PUSH(&sizes->names, NULL));
    TRY(add_names(sizes, model, false));
    TRY(add_names(sizes, model, true));
    TRY(ARENA_NEW(&sizes->arena, sizes->sizes, sizes->names.count));
    for (size_t i = 0; i < sizes->names.count; i++) sizes->sizes[i] = SHAPE_UNKNOWN;
    return NULL;
}

void named_sizes_free(struct named_sizes *sizes) {
    free(sizes->names.items);
    arena_free(&sizes->arena);
}

void named_sizes_set(struct named_sizes *sizes, const char *name, int64_t size) {
    size_t index = name ? find_name(sizes, bytes_of(name)) : SIZE_MAX;
    if (index != SIZE_MAX && sizes->sizes[index] < 0) sizes->sizes[index] = size;
}

void named_sizes_set_rest(struct named_sizes *sizes, int64_t size) {
    for (size_t i = 0; i < sizes->names.count; i++) {
        if (sizes->sizes[i] < 0) sizes->sizes[i] = size;
    }
}

static gdbg_status *read_size(void *context, size_t index, gdbg_tensor **out) {
    const int64_t *size = &((const struct named_sizes *)context)->sizes[index];
    return *size < 0 ? INVALID("it has no size yet") : tensor_from(DT_INT64, SCALAR_SHAPE, size, out);
}

// A model's text may compute a number, and do nothing else that an expression can, such as reading a file.
static bool is_arithmetic(const char *text) {
    for (const char *open = text; (open = strchr(open, '(')); open++) {
        const char *start = open;
        while (start > text && start[-1] == ' ') start--;
        struct bytes function = {start, 0};
        for (; function.data > text && (isalnum((unsigned char)function.data[-1]) || function.data[-1] == '_');
             function.data--)
            function.size++;
        if (function.size && !bytes_is(function, "floor") && !bytes_is(function, "ceil")) return false;
    }
    return !strpbrk(text, "`\"'[.");
}

int64_t named_sizes_get(const struct named_sizes *sizes, const char *name) {
    if (!name) return SHAPE_UNKNOWN;
    size_t index = find_name(sizes, bytes_of(name));
    if (index != SIZE_MAX) return sizes->sizes[index];
    AUTO(expr) formula = NULL;
    AUTO(gdbg_tensor) size = NULL;
    bool is_known = is_arithmetic(name) && status_ok(expr_parse(name, sizes->names.items, &formula)) &&
                    status_ok(expr_evaluate(formula, &(struct expr_scope){NULL, read_size, (void *)sizes}, &size)) &&
                    size->count == 1 && dtype_is_numeric(size->dtype);
    return is_known ? MAX(tensor_int_at(size, 0), SHAPE_UNKNOWN) : SHAPE_UNKNOWN;
}
