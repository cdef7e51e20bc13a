// Reads the notation of tests/kernels/README.md. White space and comments are skipped, and a mistake ends the test.
#pragma once

#include "base/bytes.h"
#include "tests/support/check.h"

struct scanner {
    const char *at;
    const char *start, *file; // for messages
    int first_line;
};

#define SCANNER_OF(text) ((struct scanner){text, text, __FILE__, __LINE__})

// The next character, which is not consumed.
char scan_peek(struct scanner *scanner);
// Consumes `c`, or the whole word, if it comes next.
bool scan_take(struct scanner *scanner, char c);
bool scan_take_word(struct scanner *scanner, const char *word);
void scan_expect(struct scanner *scanner, char c);

// Letters, digits and `_/.`; empty if none comes next.
struct bytes scan_word(struct scanner *scanner);
// Whether a word comes next, with `c` after it.
bool scan_is_at_word_before(const struct scanner *scanner, char c);
double scan_double(struct scanner *scanner);

// Whether a list that ends in `close` has another item. Consumes the comma before it, or `close`.
bool scan_more(struct scanner *scanner, char close);

int scan_line(const struct scanner *scanner);
_Noreturn void scan_fail(const struct scanner *scanner, const char *problem);

static inline void scan_check(const struct scanner *scanner, gdbg_status *status) {
    if (status) scan_fail(scanner, status->message);
}
