// Between UTF-8 strings and ragged rows of code points.
#include "runtime/kernels/kernel.h"
#include "runtime/kernels/sparse/ragged.h"
#include "runtime/kernels/strings/string_tools.h"

#include "base/vec.h"

#include <strings.h>

enum { LONGEST_CHARACTER = 4 };

// What to do about something that is not a character.
struct policy {
    bool fails, skips, replaces_controls;
    uint32_t replacement;
};

static bool is_code_point(int64_t code) { return code >= 0 && code <= 0x10ffff; }

// The row's `data` names the attribute with the encoding.
static gdbg_status *unicode_prepare(struct kernel_setup *setup) {
    struct bytes encoding = attr_string(setup->node, setup->def->data), errors = attr_string(setup->node, "errors");
    if (strcasecmp(encoding.data, "UTF-8") != 0 && strcasecmp(encoding.data, "UTF8") != 0)
        return status_new(GDBG_UNIMPLEMENTED, "the encoding is '%.*s', but gdbg has only UTF-8", BYTES_ARGS(encoding));
    int64_t replacement = attr_int(setup->node, "replacement_char");
    if (!is_code_point(replacement)) return INVALID("replacement_char is not a Unicode code point");
    struct policy *policy = NULL;
    TRY(KERNEL_PARAMS(setup, policy));
    *policy = (struct policy){bytes_is(errors, "strict"), bytes_is(errors, "ignore"),
                              attr_bool(setup->node, "replace_control_characters"), (uint32_t)replacement};
    return NULL;
}

// A character that is cut short counts as one fault, however many of its bytes are there.
static size_t fault_length(struct bytes rest) {
    for (size_t size = MIN(rest.size, LONGEST_CHARACTER - 1); size > 1; size--) {
        char completed[] = "\x80\x80\x80\x80";
        uint32_t code = 0;
        memcpy(completed, rest.data, size);
        if (utf8_decode((struct bytes){completed, LONGEST_CHARACTER}, &code) > size) return size;
    }
    return 1;
}

static gdbg_status *decode_compute(struct kernel_call *call) {
    const struct policy *policy = call->params;
    size_t rows = call->in[0]->count;
    AUTO_VEC(int64_t) codes = {0};
    AUTO_VEC(int64_t) offsets = {0};
    int64_t *splits = NULL;
    TRY(SCRATCH_ZEROED(call, splits, rows + 1));
    for (size_t row = 0; row < rows; row++) {
        struct bytes string = tensor_strings(call->in[0])[row];
        for (size_t at = 0, size = 0; at < string.size; at += size) {
            uint32_t code = 0;
            size = utf8_decode(bytes_after(string, at), &code);
            bool valid = size != 0;
            if (!valid && policy->fails) return INVALID("string %zu is not valid UTF-8 at byte %zu", row, at);
            if (!valid) size = fault_length(bytes_after(string, at));
            if (!valid || (policy->replaces_controls && code < ' ')) {
                if (policy->skips) continue;
                code = policy->replacement;
            }
            TRY(VEC_PUSH(&codes, code));
            TRY(VEC_PUSH(&offsets, (int64_t)at));
        }
        splits[row + 1] = (int64_t)codes.count;
    }
    TRY(kernel_output_ints(call, 0, SHAPE((int64_t)rows + 1), splits));
    TRY(kernel_output_ints(call, 1, SHAPE(splits[rows]), codes.items));
    return call->out_count > 2 ? kernel_output_ints(call, 2, SHAPE(splits[rows]), offsets.items) : NULL;
}

static bool is_surrogate(uint32_t code) { return code >= 0xd800 && code <= 0xdfff; }

static bool is_character(uint32_t code) {
    bool is_noncharacter = (code >= 0xfdd0 && code <= 0xfdef) || (code & 0xfffe) == 0xfffe;
    return is_code_point(code) && !is_surrogate(code) && !is_noncharacter;
}

// As in TensorFlow, `ignore` drops only what is no code point: it keeps a noncharacter, and makes a surrogate U+FFFD.
static gdbg_status *encode_compute(struct kernel_call *call) {
    const struct policy *policy = call->params;
    const int32_t *codes = call->in[0]->data;
    struct row_splits splits;
    char *end = NULL;
    TRY(kernel_expect_rank(call, 0, 1));
    TRY(ragged_read_splits(call, 1, call->in[0]->count, &splits));
    TRY(SCRATCH(call, end, call->in[0]->count * LONGEST_CHARACTER));
    TRY(kernel_output(call, 0, SHAPE((int64_t)splits.rows)));
    for (size_t row = 0; row < splits.rows; row++) {
        const char *start = end;
        for (int64_t i = splits.at[row]; i < splits.at[row + 1]; i++) {
            uint32_t code = (uint32_t)codes[i];
            if (!is_character(code)) {
                if (policy->fails) return INVALID("%d is not a Unicode character", codes[i]);
                if (!policy->skips) code = policy->replacement;
            }
            if (is_code_point(code)) end += utf8_encode(is_surrogate(code) ? 0xfffd : code, end);
        }
        tensor_strings(call->out[0])[row] = (struct bytes){start, (size_t)(end - start)};
    }
    return NULL;
}

const struct kernel_def unicode_kernels[] = {
    {"UnicodeDecode", DT_ANY, decode_compute, unicode_prepare, .data = "input_encoding"},
    {"UnicodeDecodeWithOffsets", DT_ANY, decode_compute, unicode_prepare, .data = "input_encoding"},
    {"UnicodeEncode", DT_ANY, encode_compute, unicode_prepare, .data = "output_encoding"},
    {0},
};
