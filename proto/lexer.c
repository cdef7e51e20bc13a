#include "proto/lexer.h"

#include "base/encoding.h"

#include <stdio.h>

// <ctype.h> would make the format depend on the locale.
static bool is_digit(char c) { return c >= '0' && c <= '9'; }
static bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
static bool is_word_part(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || is_digit(c) || c == '_' || c == '.';
}

static void skip_blanks(struct lexer *lexer) {
    const char *at = lexer->at;
    while (at < lexer->end && (is_space(*at) || *at == '#')) {
        bool is_comment = *at++ == '#';
        while (is_comment && at < lexer->end && *at != '\n' && *at != '\r') at++;
    }
    lexer->at = at;
}

struct lexer lexer_start(struct bytes text) {
    text = without_byte_order_mark(text);
    const char *start = text.size ? text.data : "", *end = start + text.size;
    struct lexer lexer = {start, start, end};
    skip_blanks(&lexer);
    return lexer;
}

int lexer_peek(const struct lexer *lexer) { return lexer->at < lexer->end ? (unsigned char)*lexer->at : EOF; }

bool lexer_take(struct lexer *lexer, char symbol) {
    if (lexer_peek(lexer) != symbol) return false;
    lexer->at++;
    skip_blanks(lexer);
    return true;
}

struct bytes lexer_take_word(struct lexer *lexer) {
    const char *start = lexer->at, *at = start;
    bool is_number = at < lexer->end && (is_digit(*at) || *at == '.');
    for (; at < lexer->end; at++) {
        bool signs_exponent = is_number && (*at == '-' || *at == '+') && (at[-1] == 'e' || at[-1] == 'E');
        if (!is_word_part(*at) && !signs_exponent) break;
    }
    lexer->at = at;
    skip_blanks(lexer);
    return (struct bytes){start, (size_t)(at - start)};
}

gdbg_status *lexer_take_bracketed(struct lexer *lexer, struct bytes *out) {
    const char *start = lexer->at;
    while (lexer->at < lexer->end && (is_word_part(*lexer->at) || *lexer->at == '/' || *lexer->at == '-')) lexer->at++;
    *out = (struct bytes){start, (size_t)(lexer->at - start)};
    skip_blanks(lexer);
    return lexer_take(lexer, ']') ? NULL : lexer_expected(lexer, "']'");
}

// Strings

// Reads up to `most` digits and says how many there were.
static int take_digits(struct lexer *lexer, uint32_t base, int most, uint32_t *value) {
    int count = 0;
    for (*value = 0; count < most && lexer->at < lexer->end; count++, lexer->at++) {
        uint32_t c = (unsigned char)*lexer->at, letter = (c | 0x20) - 'a';
        uint32_t digit = is_digit(*lexer->at) ? c - '0' : letter < 6 ? letter + 10 : base;
        if (digit >= base) break;
        *value = *value * base + digit;
    }
    return count;
}

// Characters past 0xffff may come as two escapes.
static size_t take_code_point(struct lexer *lexer, int digits, char bytes[4]) {
    enum { HIGH_HALF = 0xd800, LOW_HALF = 0xdc00, HALF_SIZE = 0x400, LAST_CODE_POINT = 0x10ffff };
    uint32_t code = 0, low = 0;
    if (take_digits(lexer, 16, digits, &code) != digits || code > LAST_CODE_POINT) return 0;
    if (code - HIGH_HALF < HALF_SIZE && lexer->end - lexer->at > 2 && memcmp(lexer->at, "\\u", 2) == 0) {
        lexer->at += 2;
        if (take_digits(lexer, 16, 4, &low) != 4 || low - LOW_HALF >= HALF_SIZE) return 0;
        code = 0x10000 + (code - HIGH_HALF) * HALF_SIZE + (low - LOW_HALF);
    }
    return utf8_encode(code, bytes);
}

// Reads what follows a backslash. Returns how many bytes it stands for, or 0 if it is no escape.
static size_t take_escape(struct lexer *lexer, char bytes[4]) {
    static const char letters[] = "abfnrtv\\?'\"", meanings[] = "\a\b\f\n\r\t\v\\?'\"";
    uint32_t value = 0;
    if (!take_digits(lexer, 8, 3, &value)) {
        if (lexer->at == lexer->end) return 0;
        char c = *lexer->at++;
        const char *letter = memchr(letters, c, sizeof letters - 1);
        if (c == 'u' || c == 'U') return take_code_point(lexer, c == 'u' ? 4 : 8, bytes);
        if (letter) value = (unsigned char)meanings[letter - letters];
        if (!letter && ((c != 'x' && c != 'X') || !take_digits(lexer, 16, 2, &value))) return 0;
    }
    bytes[0] = (char)value;
    return value <= UINT8_MAX;
}

// Weights make strings of many megabytes, mostly of escapes, so the bytes are gathered in a block.
static gdbg_status *take_string(struct lexer *lexer, struct text *out) {
    const char *start = lexer->at++;
    char block[1024];
    size_t size = 0;
    while (lexer->at < lexer->end && *lexer->at != *start && *lexer->at != '\n') {
        const char *at = lexer->at++;
        block[size] = *at;
        size_t added = *at == '\\' ? take_escape(lexer, block + size) : 1;
        if (!added) return lexer_locate(lexer, at, INVALID("a string has a bad escape"));
        size += added;
        if (size > sizeof block - 4) {
            if (out) text_append(out, block, size);
            size = 0;
        }
    }
    if (out) text_append(out, block, size);
    return lexer_take(lexer, *start) ? NULL : lexer_locate(lexer, start, INVALID("a string does not end on its line"));
}

bool lexer_at_string(const struct lexer *lexer) { return lexer_peek(lexer) == '"' || lexer_peek(lexer) == '\''; }

gdbg_status *lexer_take_strings(struct lexer *lexer, struct text *out) {
    if (!lexer_at_string(lexer)) return lexer_expected(lexer, "a quoted string");
    while (lexer_at_string(lexer)) TRY(take_string(lexer, out));
    return NULL;
}

// Errors

gdbg_status *lexer_locate(const struct lexer *lexer, const char *where, gdbg_status *status) {
    size_t line = 1;
    const char *line_start = lexer->start;
    for (const char *feed; (feed = memchr(line_start, '\n', (size_t)(where - line_start))); line++) {
        line_start = feed + 1;
    }
    return status_prefix(status, "line %zu, column %td", line, where - line_start + 1);
}

gdbg_status *lexer_expected(const struct lexer *lexer, const char *what) {
    enum { MOST_SHOWN = 40 };
    if (lexer->at == lexer->end) return lexer_locate(lexer, lexer->at, INVALID("expected %s, but the text ends", what));
    struct bytes token = lexer_take_word(&(struct lexer){lexer->start, lexer->at, lexer->end});
    SCOPED(text) shown = {0};
    text_add_printable(&shown, (struct bytes){token.data, MIN(MAX(token.size, 1), MOST_SHOWN)});
    return lexer_locate(lexer, lexer->at, INVALID("expected %s, not '%s'", what, text_string(&shown)));
}
