// Literals, names, lists, subscripts and attributes.
#include "base/suggest.h"
#include "src/expr/parser.h"
#include "src/expr/subscript.h"
#include "src/values/scalar.h"

#include <math.h>

static const struct {
    const char *name;
    struct scalar value; // None has no dtype
} constants[] = {
    {"True", {DT_BOOL, .truth = true}},
    {"true", {DT_BOOL, .truth = true}},
    {"False", {DT_BOOL, .truth = false}},
    {"false", {DT_BOOL, .truth = false}},
    {"nan", {DT_FLOAT64, .real = NAN}},
    {"inf", {DT_FLOAT64, .real = INFINITY}},
    {"pi", {DT_FLOAT64, .real = M_PI}},
    {"e", {DT_FLOAT64, .real = M_E}},
    {"None"},
    {"newaxis"},
};

// The functions that may follow a dot without parentheses.
static const struct {
    const char *name, *function;
} attributes[] = {
    {"shape", "shape"}, {"size", "size"}, {"ndim", "ndim"}, {"dtype", "dtype"},
    {"T", "transpose"}, {"real", "real"}, {"imag", "imag"},
};

static gdbg_status *add_constant(struct expr_parser *parser, const char *start, struct scalar value,
                                 struct term **out) {
    struct expr *expr = parser->expr;
    struct operand constant = {0};
    if (value.dtype != DT_INVALID) {
        TRY(VEC_RESERVE(&expr->constants, 1));
        TRY(tensor_from(value.dtype, SCALAR_SHAPE, &value.pair, &constant.tensor));
        expr->constants.items[expr->constants.count++] = constant.tensor;
        constant.form = value.dtype == DT_BOOL || value.dtype == DT_STRING ? FORM_ARRAY : FORM_NUMBER;
    }
    return parser_add(parser, start, (struct term){TERM_CONSTANT, .constant = constant}, out);
}

gdbg_status *parser_add_integer(struct expr_parser *parser, const char *start, int64_t value, struct term **out) {
    return add_constant(parser, start, (struct scalar){DT_INT64, .integer = value}, out);
}

static gdbg_status *parse_literal(struct expr_parser *parser, struct term **out) {
    const char *start = parser->at;
    struct scalar value = {0};
    size_t length = scalar_scan_number(start, &value);
    if (*start == '"' || *start == '\'') {
        struct bytes rest = bytes_of(start);
        TRY(expr_blame(parser->expr, rest, scalar_scan_string(start, &parser->expr->arena, &value, &length)));
    }
    if (!length) return parser_expected(parser, "a value");
    parser_advance(parser, length);
    return add_constant(parser, start, value, out);
}

static gdbg_status *parse_tensor(struct expr_parser *parser, struct term **out) {
    const char *start = parser->at, *closing = strchr(start + 1, '`');
    if (!closing) return parser_expected(parser, "a ` to close this tensor's name");
    struct bytes name = {start + 1, (size_t)(closing - start - 1)};
    if (!name.size) return parser_expected(parser, "a tensor's name between the backquotes");
    const char *reference = arena_string(&parser->expr->arena, name);
    TRY(ALLOCATED(reference));
    parser_advance(parser, name.size + 2);
    return parser_add(parser, start, (struct term){TERM_TENSOR, .reference = reference}, out);
}

// What follows an opening bracket or parenthesis. One value in parentheses, with no comma, is just that value.
static gdbg_status *parse_sequence(struct expr_parser *parser, const char *start, struct term **out) {
    bool list = *start == '[', comma = true;
    SCOPED(terms) items = {0};
    while (!parser_accept(parser, list ? "]" : ")")) {
        if (!comma) return parser_expected(parser, list ? "a comma or ]" : "a comma or )");
        TRY(parse_expression(parser, out));
        TRY(VEC_PUSH(&items.list, *out));
        comma = parser_accept(parser, ",");
    }
    if (!list && items.list.count == 1 && !comma) return NULL;
    struct term sequence = {TERM_SEQUENCE, list ? FORM_LIST : FORM_TUPLE, .children = items.list.items,
                            .child_count = items.list.count};
    return parser_add(parser, start, sequence, out);
}

static gdbg_status *unknown_function(const struct expr_parser *parser, struct bytes name) {
    struct suggestions near = {.wanted = name};
    for (size_t i = 0; function_at(i); i++) suggestions_offer(&near, function_at(i)->name);
    return expr_blame(parser->expr, name, suggestions_attach(&near, INVALID("there is no such function")));
}

static gdbg_status *unknown_name(const struct expr_parser *parser, struct bytes name) {
    if (function_find(name)) {
        return expr_blame(parser->expr, name, INVALID("this is a function: write %.*s(...)", BYTES_ARGS(name)));
    }
    struct suggestions near = {.wanted = name};
    for (size_t i = 0; parser->variables && parser->variables[i]; i++) suggestions_offer(&near, parser->variables[i]);
    for (size_t i = 0; i < ARRAY_SIZE(constants); i++) suggestions_offer(&near, constants[i].name);
    gdbg_status *status = INVALID("there is no such name; a tensor goes in `backquotes` and a string in \"quotes\"");
    return expr_blame(parser->expr, name, suggestions_attach(&near, status));
}

// A dtype is its name, and calling it converts.
static gdbg_status *parse_dtype(struct expr_parser *parser, const char *start, enum dtype dtype, struct term **out) {
    TRY(add_constant(parser, start, (struct scalar){DT_STRING, .string = bytes_of(dtype_name(dtype))}, out));
    if (!parser_accept(parser, "(")) return NULL;
    struct term *arguments[] = {NULL, *out};
    TRY(parse_expression(parser, &arguments[0]));
    if (!parser_accept(parser, ")")) return parser_expected(parser, ")");
    struct term cast = {TERM_CALL, .children = arguments, .child_count = 2,
                        .function = function_find(bytes_of("astype"))};
    return parser_add(parser, start, cast, out);
}

// A variable hides a constant of its name unless `np.` comes first, but it never hides a function.
static gdbg_status *parse_name(struct expr_parser *parser, struct term **out) {
    const char *start = parser->at;
    bool qualified = parser_accept(parser, "np") || parser_accept(parser, "numpy");
    if (qualified && !parser_accept(parser, ".")) return parser_expected(parser, "a dot");
    if (parser_accept(parser, "linalg") && !parser_accept(parser, ".")) return parser_expected(parser, "a dot");
    struct bytes name = parser_peek_name(parser);
    if (!name.size) return parser_expected(parser, "a name");
    parser_advance(parser, name.size);
    for (size_t i = 0; !qualified && *parser->at != '(' && parser->variables && parser->variables[i]; i++) {
        if (!bytes_is(name, parser->variables[i])) continue;
        enum form form = bytes_is(name, "shape") ? FORM_TUPLE : FORM_ARRAY;
        if (i < 64) parser->expr->variables_used |= (uint64_t)1 << i;
        return parser_add(parser, start, (struct term){TERM_VARIABLE, form, .variable = i}, out);
    }
    enum dtype dtype = dtype_from_python_name(name);
    if (dtype != DT_INVALID) return parse_dtype(parser, start, dtype, out);
    if (parser_accept(parser, "(")) {
        const struct function *function = function_find(name);
        return function ? parse_call(parser, start, function, NULL, out) : unknown_function(parser, name);
    }
    for (size_t i = 0; i < ARRAY_SIZE(constants); i++) {
        if (bytes_is(name, constants[i].name)) return add_constant(parser, start, constants[i].value, out);
    }
    return unknown_name(parser, name);
}

static gdbg_status *parse_subscript(struct expr_parser *parser, struct term **out) {
    const char *start = parser->at;
    if (parser_accept(parser, "...")) return parser_add(parser, start, (struct term){TERM_ELLIPSIS}, out);
    struct term *parts[3] = {0};
    size_t colons = 0;
    if (*parser->at != ':') TRY(parse_expression(parser, &parts[0]));
    while (colons < 2 && parser_accept(parser, ":")) {
        colons++;
        if (!strchr(":,]", *parser->at)) TRY(parse_expression(parser, &parts[colons]));
    }
    *out = parts[0];
    return colons ? parser_add(parser, start, (struct term){TERM_SLICE, .children = parts, .child_count = 3}, out)
                  : NULL;
}

static gdbg_status *parse_subscripts(struct expr_parser *parser, const char *start, struct term **array) {
    struct term *children[1 + MOST_SUBSCRIPTS] = {*array};
    size_t count = 1;
    do {
        if (count == ARRAY_SIZE(children)) return parser_expected(parser, "], since no tensor has so many axes");
        TRY(parse_subscript(parser, &children[count++]));
    } while (parser_accept(parser, ",") && *parser->at != ']');
    if (!parser_accept(parser, "]")) return parser_expected(parser, "a comma or ]");
    return parser_add(parser, start, (struct term){TERM_SUBSCRIPT, .children = children, .child_count = count}, array);
}

static gdbg_status *parse_member(struct expr_parser *parser, const char *start, struct term **owner) {
    struct bytes name = parser_peek_name(parser);
    if (!name.size) return parser_expected(parser, "a name after the dot");
    parser_advance(parser, name.size);
    const struct function *method = function_find(name);
    if (parser_accept(parser, "(")) {
        return method ? parse_call(parser, start, method, *owner, owner) : unknown_function(parser, name);
    }
    struct suggestions near = {.wanted = name};
    for (size_t i = 0; i < ARRAY_SIZE(attributes); i++) {
        suggestions_offer(&near, attributes[i].name);
        if (!bytes_is(name, attributes[i].name)) continue;
        const struct function *function = function_find(bytes_of(attributes[i].function));
        return parser_add(parser, start,
                          (struct term){TERM_CALL, .children = owner, .child_count = 1, .function = function}, owner);
    }
    if (method) return unknown_name(parser, name);
    return expr_blame(parser->expr, name, suggestions_attach(&near, INVALID("there is no such attribute")));
}

gdbg_status *parse_suffixes(struct expr_parser *parser, const char *start, struct term **term) {
    for (;;) {
        if (parser_accept(parser, "[")) {
            TRY(parse_subscripts(parser, start, term));
        } else if (parser_accept(parser, ".")) {
            TRY(parse_member(parser, start, term));
        } else {
            return NULL;
        }
    }
}

gdbg_status *parse_primary(struct expr_parser *parser, struct term **out) {
    const char *start = parser->at;
    if (parser_accept(parser, "(") || parser_accept(parser, "[")) {
        TRY(parse_sequence(parser, start, out));
    } else if (*start == '`') {
        TRY(parse_tensor(parser, out));
    } else {
        TRY(parser_peek_name(parser).size ? parse_name(parser, out) : parse_literal(parser, out));
    }
    return parse_suffixes(parser, start, out);
}
