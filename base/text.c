#include "base/text.h"

#include "base/controls.h"
#include "base/vec.h"

#include <stdio.h>

// Room for `size` more bytes and the NUL after them, or NULL.
static char *reserve(struct text *text, size_t size) {
    if (text->failed) return NULL;
    if (text->capacity - text->size <= size) {
        char *grown =
            size < SIZE_MAX / 2 ? vec_grow(text->data, &text->capacity, MAX(text->size + size + 1, 64), 1) : NULL;
        text->failed = !grown;
        if (!grown) return NULL;
        text->data = grown;
    }
    return text->data + text->size;
}

static void advance(struct text *text, size_t size) {
    text->size += size;
    text->data[text->size] = '\0';
}

void text_append(struct text *text, const void *data, size_t size) {
    char *end = reserve(text, size);
    if (!end) return;
    memory_copy(end, data, size);
    advance(text, size);
}

void text_add(struct text *text, const char *string) { text_append(text, string, strlen(string)); }

void text_repeat(struct text *text, char c, size_t count) {
    char *end = reserve(text, count);
    if (!end) return;
    memset(end, c, count);
    advance(text, count);
}

void text_vprintf(struct text *text, const char *format, va_list arguments) {
    for (size_t room = 0;;) {
        char *end = reserve(text, room);
        if (!end) return;
        va_list copy;
        va_copy(copy, arguments);
        // NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): the analyser loses track of va_copy
        int size = vsnprintf(end, text->capacity - text->size, format, copy);
        va_end(copy);
        room = (size_t)MAX(size, 0);
        if (room < text->capacity - text->size) {
            advance(text, room);
            return;
        }
        *end = '\0';
    }
}

void text_printf(struct text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(text, format, arguments);
    va_end(arguments);
}

size_t utf8_decode(struct bytes bytes, uint32_t *code_point) {
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    if (bytes.size == 0) return 0;
    uint32_t code = (unsigned char)bytes.data[0];
    size_t length = code < 0x80 ? 1 : (size_t)__builtin_clz(~(code << 24));
    if ((code >= 0x80 && length < 2) || length > 4 || length > bytes.size) return 0;
    if (length > 1) code &= 0x7fU >> length;
    for (size_t i = 1; i < length; i++) {
        if ((bytes.data[i] & 0xc0) != 0x80) return 0;
        code = code << 6 | (bytes.data[i] & 0x3f);
    }
    if (code < least[length] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff)) return 0;
    *code_point = code;
    return length;
}

void text_add_printable(struct text *text, struct bytes bytes) {
    size_t plain = 0; // where the bytes not yet appended start
    for (size_t at = 0; at < bytes.size;) {
        uint32_t code = 0;
        size_t length = utf8_decode((struct bytes){bytes.data + at, bytes.size - at}, &code);
        if (length && !is_control_character(code)) {
            at += length;
            continue;
        }
        text_append(text, bytes.data + plain, at - plain);
        unsigned char byte = (unsigned char)bytes.data[at];
        if (byte == '\n')
            text_add(text, "\\n");
        else if (byte == '\t')
            text_add(text, "\\t");
        else if (byte == '\r')
            text_add(text, "\\r");
        else
            text_printf(text, "\\x%02x", byte);
        plain = ++at;
    }
    if (plain < bytes.size) text_append(text, bytes.data + plain, bytes.size - plain);
}

void text_add_shell_word(struct text *text, const char *word) {
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/@%";
    if (*word && !word[strspn(word, plain)]) {
        text_add(text, word);
        return;
    }
    text_add(text, "'");
    for (; *word; word++) {
        if (*word == '\'')
            text_add(text, "'\\''");
        else
            text_append(text, word, 1);
    }
    text_add(text, "'");
}

void text_truncate(struct text *text, size_t size) {
    if (size >= text->size) return;
    text->size = size;
    text->data[size] = '\0';
}

void text_free(struct text *text) {
    free(text->data);
    *text = (struct text){0};
}

size_t utf8_encode(uint32_t code_point, char *out) {
    static const uint8_t lead_bits[] = {0, 0xc0, 0xe0, 0xf0};
    size_t trailing = (size_t)(code_point >= 0x80) + (code_point >= 0x800) + (code_point >= 0x10000);
    for (size_t i = trailing; i > 0; i--, code_point >>= 6) out[i] = (char)(0x80 | (code_point & 0x3f));
    out[0] = (char)(lead_bits[trailing] | code_point);
    return trailing + 1;
}
