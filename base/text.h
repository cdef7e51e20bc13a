// A growable string or byte buffer. A zeroed one is empty. Running out of memory is remembered, so a writer appends
// freely and checks once, with text_status.
#pragma once

#include "base/bytes.h"
#include "base/status.h"

#include <stdarg.h>

struct text {
    char *data; // ends in NUL; NULL until the first append
    size_t size, capacity;
    bool failed;
};

void text_append(struct text *text, const void *data, size_t size);
void text_add(struct text *text, const char *string);
void text_repeat(struct text *text, char c, size_t count);
PRINTF_LIKE(2) void text_printf(struct text *text, const char *format, ...);
__attribute__((format(printf, 2, 0))) void text_vprintf(struct text *text, const char *format, va_list arguments);

// Appends `bytes` so that they are safe on a terminal and valid UTF-8: control characters and stray bytes become
// C escapes.
void text_add_printable(struct text *text, struct bytes bytes);

// Appends `word` so that a shell reads it as one word: in quotes, if it needs them.
void text_add_shell_word(struct text *text, const char *word);

// Cuts the text back to `size` bytes and keeps its storage.
void text_truncate(struct text *text, size_t size);
void text_free(struct text *text);

static inline const char *text_string(const struct text *text) { return text->data ? text->data : ""; }
static inline struct bytes text_bytes(const struct text *text) { return (struct bytes){text_string(text), text->size}; }
static inline MUST_USE gdbg_status *text_status(const struct text *text) {
    return text->failed ? status_no_memory() : NULL;
}

// The length of the well-formed UTF-8 character at the start of `bytes`, or 0.
size_t utf8_decode(struct bytes bytes, uint32_t *code_point);
// Writes a code point, which must not exceed 0x10ffff, and returns its length: 1 to 4 bytes.
size_t utf8_encode(uint32_t code_point, char *out);
