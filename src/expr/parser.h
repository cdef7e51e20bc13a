// What the parts of the parser share. parse_operators.c, parse_primary.c and parse_call.c hold the grammar.
#pragma once

#include "src/expr/tree.h"

struct expr_parser {
    struct expr *expr;
    const char *const *variables;
    const char *at;  // the next token
    const char *end; // of the token before it
    size_t depth;
};

struct terms {
    VEC(struct term *) list;
};
static inline void terms_free(struct terms *terms) { free(terms->list.items); }

// Moves past a token of `length` characters, and any space after it.
void parser_advance(struct expr_parser *parser, size_t length);
// Moves past `token` if it is next. A word matches only a whole word.
bool parser_accept(struct expr_parser *parser, const char *token);
// The name that is next, which is empty if there is none.
struct bytes parser_peek_name(const struct expr_parser *parser);
MUST_USE gdbg_status *parser_expected(const struct expr_parser *parser, const char *what);
// Fails for nesting that could exhaust the stack.
MUST_USE gdbg_status *parser_check_depth(size_t depth);

// The text from `start` to the end of the last token.
static inline struct bytes parser_span(const struct expr_parser *parser, const char *start) {
    return (struct bytes){start, (size_t)(parser->end - start)};
}

// Adds a copy of `term`, and of its array of children, that reaches from `start` to the last token.
MUST_USE gdbg_status *parser_add(struct expr_parser *parser, const char *start, struct term term, struct term **out);
MUST_USE gdbg_status *parser_add_integer(struct expr_parser *parser, const char *start, int64_t value,
                                         struct term **out);

MUST_USE gdbg_status *parse_expression(struct expr_parser *parser, struct term **out);
// A literal, name, call or bracketed expression, with any subscripts, attributes and methods after it.
MUST_USE gdbg_status *parse_primary(struct expr_parser *parser, struct term **out);
// Applies any subscripts, attributes and methods to `*term`, which begins at `start`.
MUST_USE gdbg_status *parse_suffixes(struct expr_parser *parser, const char *start, struct term **term);
// The arguments after an opening parenthesis, and the closing one. `receiver`, unless NULL, comes before them.
MUST_USE gdbg_status *parse_call(struct expr_parser *parser, const char *start, const struct function *function,
                                 struct term *receiver, struct term **out);
