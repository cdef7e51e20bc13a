// The tokens of protobuf's text format.
#pragma once

#include "base/text.h"

// Each function starts at a token and leaves the lexer at the next one, past any spaces and comments.
struct lexer {
    const char *start, *at, *end;
};

struct lexer lexer_start(struct bytes text);

// The first byte of the token, or EOF.
int lexer_peek(const struct lexer *lexer);
bool lexer_take(struct lexer *lexer, char symbol);

// A name or an unsigned number; empty if the token is neither.
struct bytes lexer_take_word(struct lexer *lexer);

// What lies between here and the next `]`, which is taken too.
MUST_USE gdbg_status *lexer_take_bracketed(struct lexer *lexer, struct bytes *out);

// Appends the bytes of a string and of those that directly follow it. `out` may be NULL.
bool lexer_at_string(const struct lexer *lexer);
MUST_USE gdbg_status *lexer_take_strings(struct lexer *lexer, struct text *out);

// Puts the line and column of `where` before a status's message.
MUST_USE gdbg_status *lexer_locate(const struct lexer *lexer, const char *where, gdbg_status *status);
// Says that the present token is not `what` should be there.
MUST_USE gdbg_status *lexer_expected(const struct lexer *lexer, const char *what);
