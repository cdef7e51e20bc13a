#include "runtime/ops/op.h"

#include "runtime/ops/dialect.h"

#include <inttypes.h>

const struct op_traits no_traits = {0};

static const struct dialect_tables no_tables = {.traits = TRAITS_TABLES(NULL)};

const struct dialect_tables *dialect_tables(enum dialect dialect) {
    static const struct dialect_tables *const all[DIALECT_COUNT] = {
        [DIALECT_TENSORFLOW] = &tensorflow_tables, [DIALECT_ONNX] = &onnx_tables,
        [DIALECT_MICROSOFT] = &microsoft_tables,   [DIALECT_ONNX_CUSTOM] = &no_tables,
        [DIALECT_ONNX_GRAPH] = &onnx_graph_tables,
    };
    return all[dialect];
}

const char *op_name_at(enum dialect dialect, size_t index) {
    const struct dialect_tables *tables = dialect_tables(dialect);
    return index < tables->signature_count ? tables->signatures[index].name : NULL;
}

// An upper bound on the items of a list: a quoted default may hold spaces too.
static size_t most_items(const char *list) {
    size_t count = 1;
    for (; *list; list++) count += *list == ' ';
    return count;
}

// Copies the text up to the first of `stops`, or to the end, and leaves the cursor there.
static gdbg_status *take_until(struct arena *arena, const char **cursor, const char *stops, const char **out) {
    size_t size = strcspn(*cursor, stops);
    TRY(ALLOCATED(*out = arena_string(arena, (struct bytes){*cursor, size})));
    *cursor += size;
    return NULL;
}

static bool take(const char **cursor, const char *word) {
    bool found = strncmp(*cursor, word, strlen(word)) == 0;
    if (found) *cursor += strlen(word);
    return found;
}

static gdbg_status *parse_attr(struct arena *arena, const char **cursor, struct op_attr *attr) {
    TRY(take_until(arena, cursor, ":", &attr->fallback.name));
    take(cursor, ":");
    enum attr_kind kind = ATTR_INT;
    while (kind < ATTR_TENSOR && !take(cursor, attr_kind_name(kind))) kind++;
    take(cursor, "tensor");
    bool is_list = take(cursor, "[]");
    attr->fallback.kind = kind;
    attr->has_minimum = take(cursor, ">");
    if (attr->has_minimum) attr->minimum = strtoll(*cursor, (char **)cursor, 10);
    if (take(cursor, "{")) {
        TRY(take_until(arena, cursor, "}", &attr->choices));
        take(cursor, "}");
    }
    attr->has_default = take(cursor, "=");
    attr->required = !attr->has_default && !take(cursor, "?");
    if (attr->has_default) TRY(attr_parse(arena, cursor, &attr->fallback));
    attr->fallback.is_list = is_list;
    return NULL;
}

static gdbg_status *parse_arg(struct arena *arena, const char **cursor, const struct op_def *op, struct op_arg *arg) {
    TRY(take_until(arena, cursor, ":", &arg->name));
    take(cursor, ":");
    arg->is_ref = take(cursor, "&");
    const char *type = NULL;
    TRY(take_until(arena, cursor, "* ", &type));
    if (take(cursor, "*")) {
        arg->count_attr = type;
        TRY(take_until(arena, cursor, " ", &type));
    }
    if (op_find_attr(op, type))
        arg->type_attr = type;
    else
        arg->dtype = dtype_from_name(bytes_of(type));
    return NULL;
}

#define BIT(dtype) ((uint64_t)1 << (dtype))
_Static_assert(BIT(DT_COUNT) <= ALLOWS_SEQUENCE, "each dtype needs a bit");

static uint64_t types_called(struct bytes word) {
    static const struct {
        const char *name;
        uint64_t members;
    } groups[] = {
        {"floats", BIT(DT_FLOAT16) | BIT(DT_FLOAT32) | BIT(DT_FLOAT64)},
        {"signed", BIT(DT_INT8) | BIT(DT_INT16) | BIT(DT_INT32) | BIT(DT_INT64)},
        {"unsigned", BIT(DT_UINT8) | BIT(DT_UINT16) | BIT(DT_UINT32) | BIT(DT_UINT64)},
        {"complex", BIT(DT_COMPLEX64) | BIT(DT_COMPLEX128)},
        {"float8", BIT(DT_FLOAT8_E4M3FN) | BIT(DT_FLOAT8_E4M3FNUZ) | BIT(DT_FLOAT8_E5M2) | BIT(DT_FLOAT8_E5M2FNUZ)},
        {"seq", ALLOWS_SEQUENCE},
        {"optional", ALLOWS_OPTIONAL},
    };
    for (size_t i = 0; i < ARRAY_SIZE(groups); i++) {
        if (bytes_is(word, groups[i].name)) return groups[i].members;
    }
    return BIT(dtype_from_name(word)) & ~BIT(DT_INVALID);
}

static uint64_t types_of_variable(const char *types, const char *variable) {
    while (*types && !(take(&types, variable) && take(&types, "="))) {
        types += strcspn(types, " ");
        take(&types, " ");
    }
    uint64_t allowed = 0;
    for (size_t size = 0; (size = strcspn(types, "| ")); types += size, take(&types, "|"))
        allowed |= types_called((struct bytes){types, size});
    return allowed;
}

static gdbg_status *parse_onnx_arg(struct arena *arena, const char **cursor, const char *types, struct op_arg *arg) {
    const char *type = NULL;
    TRY(take_until(arena, cursor, ":", &arg->name));
    take(cursor, ":");
    TRY(take_until(arena, cursor, "?+* ", &type));
    arg->presence = take(cursor, "?")   ? ARG_OPTIONAL
                    : take(cursor, "+") ? ARG_ONE_OR_MORE
                    : take(cursor, "*") ? ARG_ANY_NUMBER
                                        : ARG_REQUIRED;
    arg->dtype = dtype_from_name(bytes_of(type));
    arg->type_variable = arg->dtype ? NULL : type;
    arg->allowed = arg->dtype ? BIT(arg->dtype) : types_of_variable(types, type);
    return NULL;
}

static gdbg_status *parse_args(struct arena *arena, const char *list, const char *types, const struct op_def *op,
                               const struct op_arg **out, int *count) {
    struct op_arg *args = NULL;
    TRY(ARENA_NEW(arena, args, most_items(list)));
    for (; *list; take(&list, " ")) {
        struct op_arg *arg = &args[(*count)++];
        TRY(types ? parse_onnx_arg(arena, &list, types, arg) : parse_arg(arena, &list, op, arg));
    }
    *out = args;
    return NULL;
}

// How many rows have a name up to `name`, in a sorted table whose rows begin with their names.
static size_t count_up_to(const char *name, const void *rows, size_t count, size_t row_size) {
    size_t low = 0;
    for (size_t high = count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (strcmp(*(const char *const *)((const char *)rows + middle * row_size), name) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static const struct op_signature *find_signature(struct opset opset, const char *name) {
    const struct dialect_tables *tables = dialect_tables(opset.dialect);
    const struct op_signature *rows = tables->signatures;
    size_t i = count_up_to(name, rows, tables->signature_count, sizeof *rows);
    while (i-- > 0 && strcmp(rows[i].name, name) == 0) {
        if (rows[i].since <= opset.version) return &rows[i];
    }
    return NULL;
}

static const struct op_traits *find_traits(struct opset opset, const char *name) {
    for (const struct traits_table *const *table = dialect_tables(opset.dialect)->traits; *table; table++) {
        const struct op_traits *rows = (*table)->lines;
        size_t i = count_up_to(name, rows, (*table)->count, sizeof *rows);
        while (i-- > 0 && strcmp(rows[i].op, name) == 0) {
            if (rows[i].since <= opset.version) return &rows[i];
        }
    }
    return &no_traits;
}

gdbg_status *op_def_load(struct arena *arena, struct opset opset, const char *name, struct op_def **out) {
    struct op_def *op = NULL;
    TRY(ARENA_NEW(arena, op, 1));
    TRY(ALLOCATED(op->name = arena_string(arena, bytes_of(name))));
    op->opset = opset;
    const struct op_signature *row = find_signature(opset, name);
    op->traits = row ? find_traits(opset, name) : &no_traits;
    if (row) {
        op->known = true;
        op->stateful = row->purity == STATEFUL;
        struct op_attr *attrs = NULL;
        TRY(ARENA_NEW(arena, attrs, most_items(row->attrs)));
        op->attrs = attrs;
        for (const char *list = row->attrs; *list; take(&list, " "))
            TRY(parse_attr(arena, &list, &attrs[op->attr_count++]));
        TRY(parse_args(arena, row->inputs, row->types, op, &op->inputs, &op->input_count));
        TRY(parse_args(arena, row->outputs, row->types, op, &op->outputs, &op->output_count));
    }
    *out = op;
    return NULL;
}

bool op_equal(const struct op_def *a, const struct op_def *b) {
    return a->opset.dialect == b->opset.dialect && strcmp(a->name, b->name) == 0;
}

const struct op_attr *op_find_attr(const struct op_def *op, const char *name) {
    for (int i = 0; i < op->attr_count; i++) {
        if (strcmp(op->attrs[i].fallback.name, name) == 0) return &op->attrs[i];
    }
    return NULL;
}

static bool is_one_of(struct bytes string, const char *choices) {
    for (;; choices++) {
        size_t size = strcspn(choices, "|");
        if (bytes_equal(string, (struct bytes){choices, size})) return true;
        choices += size;
        if (!*choices) return false;
    }
}

gdbg_status *op_check_attr(const struct op_attr *declared, const struct attr *attr) {
    const struct attr *wanted = &declared->fallback;
    if (!attr) return declared->required ? INVALID("the attribute '%s' is missing", wanted->name) : NULL;
    if (attr->is_list != wanted->is_list || (attr->count && attr->kind != wanted->kind) ||
        (!attr->is_list && attr->count != 1)) {
        return INVALID("the attribute '%s' holds %s%s, not %s%s", wanted->name, attr->is_list ? "a list of " : "",
                       attr_kind_name(attr->kind), wanted->is_list ? "a list of " : "", attr_kind_name(wanted->kind));
    }
    if (declared->has_minimum) {
        int64_t size = attr->is_list ? attr->count : attr->ints[0];
        if (size < declared->minimum) {
            return INVALID("the attribute '%s' %s %" PRId64 ", and the least allowed is %" PRId64, wanted->name,
                           attr->is_list ? "has length" : "is", size, declared->minimum);
        }
    }
    for (int i = 0; declared->choices && i < attr->count; i++) {
        if (!is_one_of(attr->strings[i], declared->choices)) {
            return INVALID("the attribute '%s' is \"%.*s\", not one of %s", wanted->name, BYTES_ARGS(attr->strings[i]),
                           declared->choices);
        }
    }
    return NULL;
}
