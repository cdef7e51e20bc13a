// Operators, with Python's precedence.
#include "src/expr/parser.h"
#include "src/values/scalar.h"

enum precedence { OR = 1, AND, NOT, COMPARISON, BIT_OR, BIT_XOR, BIT_AND, SHIFT, SUM, PRODUCT, SIGN, POWER };

struct parsed_operator {
    const char *token;
    enum precedence precedence;
    enum term_kind kind;
    const char *function;
    bool negated;
};

// A token comes before any that it starts with.
static const struct parsed_operator infixes[] = {
    {"or", OR, TERM_OR, "logical_or"},
    {"||", OR, TERM_OR, "logical_or"},
    {"and", AND, TERM_AND, "logical_and"},
    {"&&", AND, TERM_AND, "logical_and"},
    {"<<", SHIFT, TERM_OPERATOR, "left_shift"},
    {">>", SHIFT, TERM_OPERATOR, "right_shift"},
    {"==", COMPARISON, TERM_EQUAL, "equal"},
    {"!=", COMPARISON, TERM_NOT_EQUAL, "not_equal"},
    {"<=", COMPARISON, TERM_OPERATOR, "less_equal"},
    {">=", COMPARISON, TERM_OPERATOR, "greater_equal"},
    {"<", COMPARISON, TERM_OPERATOR, "less"},
    {">", COMPARISON, TERM_OPERATOR, "greater"},
    {"=~", COMPARISON, TERM_MATCH},
    {"!~", COMPARISON, TERM_MATCH, .negated = true},
    {"in", COMPARISON, TERM_IN},
    {"not", COMPARISON, TERM_IN, .negated = true},
    {"|", BIT_OR, TERM_OPERATOR, "bitwise_or"},
    {"^", BIT_XOR, TERM_OPERATOR, "bitwise_xor"},
    {"&", BIT_AND, TERM_OPERATOR, "bitwise_and"},
    {"+", SUM, TERM_OPERATOR, "add"},
    {"-", SUM, TERM_OPERATOR, "subtract"},
    {"**", POWER, TERM_OPERATOR, "power"},
    {"*", PRODUCT, TERM_OPERATOR, "multiply"},
    {"//", PRODUCT, TERM_OPERATOR, "floor_divide"},
    {"/", PRODUCT, TERM_OPERATOR, "divide"},
    {"%", PRODUCT, TERM_OPERATOR, "mod"},
    {"@", PRODUCT, TERM_OPERATOR, "matmul"},
    {0},
};

static const struct parsed_operator prefixes[] = {
    {"not", NOT, TERM_OPERATOR, "logical_not"}, {"!", SIGN, TERM_OPERATOR, "logical_not"},
    {"-", SIGN, TERM_OPERATOR, "negative"},     {"+", SIGN, TERM_OPERATOR, "positive"},
    {"~", SIGN, TERM_OPERATOR, "invert"},       {0},
};

static gdbg_status *parse_above(struct expr_parser *parser, enum precedence lowest, struct term **out);

// Moves past the next token if it is one of `table` that binds at least as tightly as `lowest`.
static const struct parsed_operator *accept_operation(struct expr_parser *parser, const struct parsed_operator *table,
                                                      enum precedence lowest) {
    struct expr_parser ahead = *parser;
    while (table->token && !parser_accept(&ahead, table->token)) table++;
    if (!table->token || table->precedence < lowest) return NULL;
    *parser = ahead;
    return table;
}

// `right` is NULL for an operation with one operand.
static gdbg_status *add_operation(struct expr_parser *parser, const char *start, enum term_kind kind,
                                  const char *function, struct term *left, struct term *right, struct term **out) {
    struct term term = {kind, .children = (struct term *[]){left, right}, .child_count = right ? 2 : 1};
    term.function = function ? function_find(bytes_of(function)) : NULL;
    return parser_add(parser, start, term, out);
}

// Node names hold slashes, so a slash closes the pattern only where nothing but an operator could follow.
static gdbg_status *scan_pattern(struct expr_parser *parser, struct bytes *pattern) {
    const char *start = parser->at;
    size_t length = 1;
    if (*start == '"' || *start == '\'') {
        struct scalar string = {0};
        TRY(scalar_scan_string(start, &parser->expr->arena, &string, &length));
        *pattern = string.string;
    } else {
        if (*start != '/') return parser_expected(parser, "a /regex/");
        while (start[length] && (start[length] != '/' || !strchr(" \t\r\n),]", start[length + 1]))) {
            length += start[length] == '\\' && start[length + 1] ? 2 : 1;
        }
        if (!start[length]) return parser_expected(parser, "a / to close this regex");
        *pattern = (struct bytes){start + 1, length++ - 1};
    }
    parser_advance(parser, length);
    return NULL;
}

static gdbg_status *parse_match(struct expr_parser *parser, const char *start, struct term *subject,
                                struct term **out) {
    struct expr *expr = parser->expr;
    const char *pattern_start = parser->at;
    struct bytes pattern = {0};
    TRY(scan_pattern(parser, &pattern));
    TRY(VEC_RESERVE(&expr->regexes, 1));
    struct regex *regex = NULL;
    struct bytes written = parser_span(parser, pattern_start);
    TRY(expr_blame(expr, written, regex_compile(pattern, REGEX_ANYWHERE, &regex)));
    expr->regexes.items[expr->regexes.count++] = regex;
    return parser_add(parser, start, (struct term){TERM_MATCH, .children = &subject, .child_count = 1, .regex = regex},
                      out);
}

// Parses what follows an infix token. `*operand` is the left operand, and becomes the right one if there is one.
static gdbg_status *parse_infix(struct expr_parser *parser, const char *start, const struct parsed_operator *infix,
                                struct term **operand, struct term **out) {
    struct term *left = *operand;
    if (infix->kind == TERM_IN && infix->negated && !parser_accept(parser, "in")) return parser_expected(parser, "in");
    if (infix->kind == TERM_MATCH) {
        TRY(parse_match(parser, start, left, out));
    } else {
        TRY(parse_above(parser, infix->precedence == POWER ? SIGN : infix->precedence + 1, operand));
        TRY(add_operation(parser, start, infix->kind, infix->function, left, *operand, out));
    }
    return infix->negated ? add_operation(parser, start, TERM_OPERATOR, "logical_not", *out, NULL, out) : NULL;
}

static gdbg_status *parse_prefixed(struct expr_parser *parser, enum precedence lowest, struct term **out) {
    const char *start = parser->at;
    struct scalar magnitude = {0}; // one past int64 cannot be negated, so it is read with its sign
    if (*start == '-' && scalar_scan_number(start + 1, &magnitude) && magnitude.dtype == DT_UINT64) {
        return parse_primary(parser, out);
    }
    const struct parsed_operator *prefix = accept_operation(parser, prefixes, lowest);
    if (!prefix) return parse_primary(parser, out);
    TRY(parse_above(parser, prefix->precedence, out));
    return add_operation(parser, start, prefix->kind, prefix->function, *out, NULL, out);
}

static gdbg_status *parse_above(struct expr_parser *parser, enum precedence lowest, struct term **out) {
    const char *start = parser->at;
    TRY(parser_check_depth(++parser->depth));
    TRY(parse_prefixed(parser, lowest, out));
    struct term *compared = NULL; // the b of `a < b`, which `< c` would compare again
    for (const struct parsed_operator *infix = NULL; (infix = accept_operation(parser, infixes, lowest));) {
        bool chained = compared && infix->precedence == COMPARISON;
        struct term *operand = chained ? compared : *out, *result = NULL;
        TRY(parse_infix(parser, start, infix, &operand, &result));
        if (chained) TRY(add_operation(parser, start, TERM_AND, "logical_and", *out, result, &result));
        compared = infix->precedence == COMPARISON ? operand : NULL;
        *out = result;
    }
    parser->depth--;
    return NULL;
}

gdbg_status *parse_expression(struct expr_parser *parser, struct term **out) { return parse_above(parser, OR, out); }
