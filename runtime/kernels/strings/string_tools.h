// What the kernels that read and make strings have in common.
#pragma once

#include "runtime/kernels/kernel.h"

#include <locale.h>

static inline struct bytes *tensor_strings(const gdbg_tensor *tensor) { return tensor->data; }

static inline struct bytes bytes_between(struct bytes bytes, size_t begin, size_t end) {
    return (struct bytes){begin ? bytes.data + begin : bytes.data, end - begin};
}
static inline struct bytes bytes_after(struct bytes bytes, size_t begin) {
    return bytes_between(bytes, begin, bytes.size);
}

static inline bool is_ascii_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
struct bytes bytes_without_leading_space(struct bytes bytes);
struct bytes bytes_stripped(struct bytes bytes);

// A copy that lasts until the call's outputs are sealed.
MUST_USE gdbg_status *keep_bytes(struct kernel_call *call, struct bytes bytes, struct bytes *out);
// The same for a text, which is then emptied for the next string.
MUST_USE gdbg_status *keep_text(struct kernel_call *call, struct text *text, struct bytes *out);
// Makes output 0 a scalar that holds the text.
MUST_USE gdbg_status *output_text(struct kernel_call *call, const struct text *text);

// An input that must be a scalar, where kernel_string takes one element of any rank.
MUST_USE gdbg_status *scalar_string(const struct kernel_call *call, int input, struct bytes *out);

// Reads an integer or a float of `dtype` into `*element`. White space may surround it. Anything else is
// InvalidArgument.
MUST_USE gdbg_status *parse_number(struct bytes text, enum dtype dtype, void *element);

// The locale that knows the case of all Unicode, for the caller to give to freelocale.
MUST_USE gdbg_status *recase_locale_new(locale_t *out);

// Appends the string in one case. If `unicode` is NULL only ASCII letters change.
void add_recased(struct text *out, struct bytes string, locale_t unicode, bool upper);
