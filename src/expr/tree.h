// A parsed expression. It does not change afterwards, so several threads may evaluate it at once.
#pragma once

#include "base/arena.h"
#include "base/regex.h"
#include "base/vec.h"
#include "src/expr/expr.h"
#include "src/expr/function.h"

enum term_kind {
    TERM_CONSTANT, // `constant`, which may be None
    TERM_TENSOR,   // `reference`
    TERM_VARIABLE, // `variable`, whose value has `form`
    TERM_SEQUENCE, // the children, as a list or tuple according to `form`
    TERM_CALL,     // `function` of the children, one for each parameter; NULL stands for one that was left out
    TERM_JOIN,     // the same, but the first child is a sequence whose elements are the call's `items`
    TERM_OPERATOR, // as a call, but plain numbers give a plain number
    TERM_EQUAL,    // as an operator, but two sequences are compared as wholes
    TERM_NOT_EQUAL,
    TERM_AND, // `function`, unless the first child is a scalar that decides
    TERM_OR,
    TERM_IN,
    TERM_MATCH,     // whether `regex` is found in the child
    TERM_SUBSCRIPT, // the first child, indexed by the others
    TERM_SLICE,     // start, stop and step, each of which may be NULL
    TERM_ELLIPSIS,
};

struct term {
    enum term_kind kind;
    enum form form;
    struct bytes source; // a part of the expression's text
    struct term **children;
    size_t child_count;
    size_t depth, weight; // of the tree below: its height, and the number of terms that evaluating it may visit
    union {
        struct operand constant;
        const char *reference;
        size_t variable;
        const struct function *function;
        const struct regex *regex;
    };
};

static inline bool term_is_none(const struct term *term) {
    return term->kind == TERM_CONSTANT && !term->constant.tensor;
}

struct expr {
    struct arena arena;
    const char *text;
    struct term *root;
    uint64_t variables_used; // a bit for each of the first 64
    VEC(gdbg_tensor *) constants;
    VEC(struct regex *) regexes;
};

// Parses "[0][1:]" as subscripts of variable 0.
MUST_USE gdbg_status *expr_parse_subscripts(const char *text, struct expr **out);

// Puts before the message the part of the text that it is about, and that part's column. NULL passes through.
#define expr_blame(expr, part, status)                                                                            \
    status_prefix(status, "at column %td, \"%.*s%s\"", (part).data - (expr)->text + 1, (int)MIN((part).size, 40), \
                  (part).data, (part).size > 40 ? "..." : "")
