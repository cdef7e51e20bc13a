#include "src/values/scalar.h"

#include "runtime/tensor/convert.h"
#include "src/values/value.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <strings.h>

// Returns the end of the integer, which is `text` if there is none that 64 bits can hold.
static const char *scan_integer(const char *text, struct scalar *out) {
    const char *digits = text + (*text == '-' || *text == '+');
    if (!isdigit((unsigned char)*digits)) return text;
    char *end = NULL;
    errno = 0;
    uint64_t magnitude = strtoull(digits, &end, strncasecmp(digits, "0x", 2) == 0 ? 16 : 10);
    bool negative = *text == '-';
    if (errno || (negative && magnitude > (uint64_t)INT64_MAX + 1)) return text;
    out->dtype = negative || magnitude <= INT64_MAX ? DT_INT64 : DT_UINT64;
    out->integer = (int64_t)(negative ? -magnitude : magnitude);
    return end;
}

size_t scalar_scan_number(const char *text, struct scalar *out) {
    for (int truth = 0; truth < 2; truth++) {
        const char *word = truth ? "true" : "false";
        if (strncasecmp(text, word, strlen(word)) != 0) continue;
        *out = (struct scalar){DT_BOOL, .truth = truth};
        return strlen(word);
    }
    if (isspace((unsigned char)*text)) return 0;
    char *end = NULL;
    errno = 0;
    double real = strtod(text, &end);
    bool too_large = errno == ERANGE && isinf(real);
    if (end == text) return 0;
    if (*end == 'j') {
        *out = (struct scalar){DT_COMPLEX128, .pair = __builtin_complex(0.0, real), .too_large = too_large};
        end++;
    } else if (scan_integer(text, out) != end) {
        *out = (struct scalar){DT_FLOAT64, .real = real, .too_large = too_large};
    }
    return (size_t)(end - text);
}

// `*at` follows a backslash, and moves past the escape. As in Python, an unknown one keeps its backslash.
static char unescape(const char **at) {
    static const char letters[] = "ntr0\\'\"", meanings[] = "\n\t\r\0\\'\"";
    const char *text = *at, *letter = strchr(letters, *text);
    if (letter) {
        *at += 1;
        return meanings[letter - letters];
    }
    if (*text != 'x' || !isxdigit((unsigned char)text[1]) || !isxdigit((unsigned char)text[2])) return '\\';
    *at += 3;
    return (char)strtol((char[]){text[1], text[2], '\0'}, NULL, 16);
}

gdbg_status *scalar_scan_string(const char *text, struct arena *arena, struct scalar *out, size_t *length) {
    const char *end = text + 1;
    while (*end && *end != *text) end += *end == '\\' && end[1] ? 2 : 1;
    if (!*end) return INVALID("the string has no closing %c", *text);
    char *characters = NULL;
    TRY(ARENA_NEW(arena, characters, end - text));
    size_t size = 0;
    for (const char *at = text + 1; at < end; size++) {
        characters[size] = *at++;
        if (characters[size] == '\\') characters[size] = unescape(&at);
    }
    *out = (struct scalar){DT_STRING, .string = {characters, size}};
    *length = (size_t)(end + 1 - text);
    return NULL;
}

gdbg_status *scalar_store(const struct scalar *scalar, gdbg_tensor *tensor, size_t index) {
    size_t size = dtype_size(tensor->dtype);
    void *element = tensor_element(tensor, index);
    if (scalar->too_large) return INVALID("the number is too large for any dtype; for infinity, write inf");
    // The slower way below tells an overflow from an infinity that was written, and knows that e8m0 has no sign or
    // zero.
    bool fits = scalar->dtype == DT_FLOAT64 && dtype_is_float(tensor->dtype) &&
                fabs(scalar->real) <= dtype_largest(tensor->dtype);
    if (scalar->dtype == tensor->dtype || (fits && tensor->dtype != DT_FLOAT8_E8M0FNU)) {
        convert_elements(element, tensor->dtype, &scalar->pair, scalar->dtype, 1);
        return NULL;
    }
    if (scalar->dtype == DT_STRING) {
        return INVALID("%s cannot hold the string \"%.*s\"", dtype_name(tensor->dtype), BYTES_ARGS(scalar->string));
    }
    if (tensor->dtype == DT_STRING) return INVALID("a string needs quotes around it");
    AUTO(gdbg_tensor) exact = NULL;
    AUTO(gdbg_tensor) cast = NULL;
    TRY(tensor_from(scalar->dtype, SCALAR_SHAPE, &scalar->pair, &exact));
    TRY(value_cast(exact, tensor->dtype, &cast));
    memcpy(element, cast->data, size);
    return NULL;
}

enum dtype scalars_natural_dtype(const struct scalar *scalars, size_t count) {
    static const enum dtype ladder[] = {DT_BOOL, DT_INT32, DT_INT64, DT_UINT64, DT_FLOAT32, DT_COMPLEX128, DT_STRING};
    size_t highest = 0;
    for (size_t i = 0; i < count; i++) {
        enum dtype dtype = scalars[i].dtype == DT_FLOAT64 ? DT_FLOAT32 : scalars[i].dtype;
        if (dtype == DT_INT64 && scalars[i].integer == (int32_t)scalars[i].integer) dtype = DT_INT32;
        for (size_t step = highest; step < ARRAY_SIZE(ladder); step++) {
            if (ladder[step] == dtype) highest = step;
        }
    }
    return count ? ladder[highest] : DT_FLOAT32;
}
