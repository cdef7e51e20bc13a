#include "src/expr/parser.h"

#include <ctype.h>

enum { MOST_DEPTH = 200, MOST_WEIGHT = 1 << 20 };

static bool is_name_character(char c) { return isalnum((unsigned char)c) || c == '_'; }

void parser_advance(struct expr_parser *parser, size_t length) {
    parser->end = parser->at + length;
    parser->at = parser->end + strspn(parser->end, " \t\n\v\f\r");
}

bool parser_accept(struct expr_parser *parser, const char *token) {
    size_t length = strlen(token);
    if (strncmp(parser->at, token, length) != 0) return false;
    if (is_name_character(*token) && is_name_character(parser->at[length])) return false;
    parser_advance(parser, length);
    return true;
}

struct bytes parser_peek_name(const struct expr_parser *parser) {
    struct bytes name = {parser->at, 0};
    while (!isdigit((unsigned char)*name.data) && is_name_character(name.data[name.size])) name.size++;
    return name;
}

gdbg_status *parser_expected(const struct expr_parser *parser, const char *what) {
    if (!*parser->at) return INVALID("expected %s at the end of the expression", what);
    struct bytes rest = bytes_of(parser->at);
    return expr_blame(parser->expr, rest, INVALID("expected %s", what));
}

gdbg_status *parser_check_depth(size_t depth) {
    return depth <= MOST_DEPTH ? NULL : INVALID("the expression is nested more than %d deep", MOST_DEPTH);
}

gdbg_status *parser_add(struct expr_parser *parser, const char *start, struct term term, struct term **out) {
    struct arena *arena = &parser->expr->arena;
    term.source = parser_span(parser, start);
    term.depth = term.weight = 1;
    for (size_t i = 0; i < term.child_count; i++) {
        if (!term.children[i]) continue;
        term.depth = MAX(term.depth, term.children[i]->depth + 1);
        term.weight += term.children[i]->weight;
    }
    TRY(parser_check_depth(term.depth));
    if (term.weight > MOST_WEIGHT) return INVALID("the expression has more than %d parts", MOST_WEIGHT);
    TRY(ALLOCATED(term.children = arena_copy(arena, term.children, term.child_count, sizeof *term.children)));
    return ALLOCATED(*out = arena_copy(arena, &term, 1, sizeof term));
}

static gdbg_status *parse_subscripts_alone(struct expr_parser *parser, struct term **out) {
    const char *start = parser->at;
    if (*start != '[') return parser_expected(parser, "[");
    TRY(parser_add(parser, start, (struct term){TERM_VARIABLE}, out));
    return parse_suffixes(parser, start, out);
}

static gdbg_status *parse_whole(const char *text, const char *const *variables,
                                gdbg_status *(*parse)(struct expr_parser *, struct term **), struct expr **out) {
    AUTO(expr) expr = NULL;
    TRY(NEW(expr, 1));
    TRY(ALLOCATED(expr->text = arena_string(&expr->arena, bytes_of(text))));
    struct expr_parser parser = {expr, variables, expr->text};
    parser_advance(&parser, 0);
    parser.end = parser.at;
    if (!*parser.at) return INVALID("the expression is empty");
    TRY(parse(&parser, &expr->root));
    if (*parser.at) return parser_expected(&parser, *parser.at == '=' ? "== to compare" : "an operator, or the end");
    *out = STEAL(expr);
    return NULL;
}

gdbg_status *expr_parse(const char *text, const char *const *variables, struct expr **out) {
    return parse_whole(text, variables, parse_expression, out);
}

gdbg_status *expr_parse_subscripts(const char *text, struct expr **out) {
    return parse_whole(text, NULL, parse_subscripts_alone, out);
}

void expr_free(struct expr *expr) {
    if (!expr) return;
    for (size_t i = 0; i < expr->constants.count; i++) tensor_release(expr->constants.items[i]);
    for (size_t i = 0; i < expr->regexes.count; i++) regex_free(expr->regexes.items[i]);
    free(expr->constants.items);
    free(expr->regexes.items);
    arena_free(&expr->arena);
    free(expr);
}

bool expr_uses_variable(const struct expr *expr, size_t index) {
    return index >= 64 || expr->variables_used >> index & 1;
}
