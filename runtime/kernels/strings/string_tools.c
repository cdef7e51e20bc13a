#include "runtime/kernels/strings/string_tools.h"

#include "runtime/tensor/convert.h"

#include <wctype.h>

struct bytes bytes_without_leading_space(struct bytes bytes) {
    size_t begin = 0;
    while (begin < bytes.size && is_ascii_space(bytes.data[begin])) begin++;
    return bytes_after(bytes, begin);
}

struct bytes bytes_stripped(struct bytes bytes) {
    while (bytes.size && is_ascii_space(bytes.data[bytes.size - 1])) bytes.size--;
    return bytes_without_leading_space(bytes);
}

gdbg_status *keep_bytes(struct kernel_call *call, struct bytes bytes, struct bytes *out) {
    *out = (struct bytes){arena_string(call->scratch, bytes), bytes.size};
    return ALLOCATED(out->data);
}

gdbg_status *keep_text(struct kernel_call *call, struct text *text, struct bytes *out) {
    TRY(text_status(text));
    TRY(keep_bytes(call, text_bytes(text), out));
    text_truncate(text, 0);
    return NULL;
}

gdbg_status *output_text(struct kernel_call *call, const struct text *text) {
    TRY(text_status(text));
    struct bytes bytes = text_bytes(text);
    return kernel_output_from(call, 0, SCALAR_SHAPE, &bytes);
}

gdbg_status *scalar_string(const struct kernel_call *call, int input, struct bytes *out) {
    TRY(kernel_expect_rank(call, input, 0));
    return kernel_string(call, input, out);
}

static bool parse_integer(struct bytes text, enum dtype dtype, void *element) {
    bool is_signed = dtype_kind(dtype) == KIND_SIGNED, negative = is_signed && text.data[0] == '-';
    size_t at = negative || text.data[0] == '+';
    if (at == text.size) return false;
    uint64_t magnitude = 0, highest = UINT64_MAX >> (64 - 8 * dtype_size(dtype) + is_signed);
    for (; at < text.size; at++) {
        unsigned digit = (unsigned)text.data[at] - '0';
        if (digit > 9 || magnitude > (highest + negative - digit) / 10) return false;
        magnitude = magnitude * 10 + digit;
    }
    uint64_t bits = negative ? -magnitude : magnitude;
    convert_elements(element, dtype, &bits, DT_UINT64, 1);
    return true;
}

// `text` ends in NUL.
static bool parse_float(struct bytes text, enum dtype dtype, void *element) {
    char *end = NULL;
    if (dtype == DT_FLOAT32)
        *(float *)element = strtof(text.data, &end);
    else
        *(double *)element = strtod(text.data, &end);
    return end == text.data + text.size;
}

gdbg_status *parse_number(struct bytes text, enum dtype dtype, void *element) {
    struct bytes number = bytes_stripped(text);
    if (dtype == DT_FLOAT32 || dtype == DT_FLOAT64) {
        char small[64] = "";
        AUTO_FREE char *large = NULL;
        if (number.size < sizeof small)
            memory_copy(small, number.data, number.size);
        else
            TRY(ALLOCATED(large = memory_string(number)));
        if (number.size && parse_float((struct bytes){large ? large : small, number.size}, dtype, element)) return NULL;
    } else if (!dtype_is_integer(dtype)) {
        return INVALID("text cannot be read as %s", dtype_name(dtype));
    } else if (number.size && parse_integer(number, dtype, element)) {
        return NULL;
    }
    return INVALID("'%.*s' is not a valid %s", BYTES_ARGS(text), dtype_name(dtype));
}

gdbg_status *recase_locale_new(locale_t *out) {
    *out = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
    return *out ? NULL : status_new(GDBG_UNAVAILABLE, "the system has no C.UTF-8 locale to change case with");
}

void add_recased(struct text *out, struct bytes string, locale_t unicode, bool upper) {
    for (size_t at = 0; at < string.size;) {
        uint32_t code = 0;
        size_t size = unicode ? utf8_decode(bytes_after(string, at), &code) : 0;
        char encoded[4] = {string.data[at]};
        if (size > 1) {
            text_append(out, encoded,
                        utf8_encode(upper ? towupper_l(code, unicode) : towlower_l(code, unicode), encoded));
        } else {
            if (encoded[0] >= (upper ? 'a' : 'A') && encoded[0] <= (upper ? 'z' : 'Z')) encoded[0] ^= 'a' ^ 'A';
            text_append(out, encoded, 1);
        }
        at += MAX(size, 1);
    }
}
