// Between encoded strings and ragged rows of code points. ICU reads the encodings.
#include "runtime/kernels/kernel.h"
#include "runtime/kernels/sparse/ragged.h"
#include "runtime/kernels/strings/string_tools.h"

#include <unicode/ucnv.h>
#include <unicode/uscript.h>

enum { LONGEST_CHARACTER = 4 };

struct unicode_params {
    const char *input_encoding;
    enum { TO_UTF8, TO_UTF16, TO_UTF32 } output_encoding; // the wide ones are big-endian
    // What to do about something that is not a character.
    bool fails, skips, replaces_controls;
    uint32_t replacement;
};

static bool is_code_point(int64_t code) { return code >= 0 && code <= 0x10ffff; }

struct unicode_reader {
    UConverter *converter;
};

static void unicode_reader_free(struct unicode_reader *reader) { ucnv_close(reader->converter); }

static gdbg_status *reader_open(const struct unicode_params *params, struct unicode_reader *out) {
    UErrorCode error = U_ZERO_ERROR;
    // ICU takes an empty name for the locale's encoding, and one with a slash for a file's.
    bool is_name = *params->input_encoding && !strchr(params->input_encoding, '/');
    if (is_name) out->converter = ucnv_open(params->input_encoding, &error);
    if (!out->converter) return INVALID("there is no encoding called '%.100s'", params->input_encoding);
    ucnv_setToUCallBack(out->converter, UCNV_TO_U_CALLBACK_STOP, NULL, NULL, NULL, &error);
    return NULL;
}

static gdbg_status *unicode_prepare(struct kernel_setup *setup) {
    const struct node *node = setup->node;
    struct bytes encoding = attr_string(node, "output_encoding"), errors = attr_string(node, "errors");
    int64_t replacement = attr_int(node, "replacement_char");
    if (!is_code_point(replacement)) return INVALID("replacement_char is not a Unicode code point");
    struct unicode_params *params = NULL;
    TRY(KERNEL_PARAMS(setup, params));
    *params = (struct unicode_params){attr_string(node, "input_encoding").data,
                                      bytes_is(encoding, "UTF-16-BE")   ? TO_UTF16
                                      : bytes_is(encoding, "UTF-32-BE") ? TO_UTF32
                                                                        : TO_UTF8,
                                      bytes_is(errors, "strict"),
                                      bytes_is(errors, "ignore"),
                                      attr_bool(node, "replace_control_characters"),
                                      (uint32_t)replacement};
    return NULL;
}

struct decoded_text {
    VEC(int64_t) codes, offsets;
    int64_t *splits;
};

static void decoded_text_free(struct decoded_text *text) {
    free(text->codes.items);
    free(text->offsets.items);
}

static gdbg_status *decode_string(const struct unicode_params *params, UConverter *converter, struct bytes string,
                                  struct decoded_text *out) {
    ucnv_reset(converter);
    for (size_t at = 0, size = 0; at < string.size; at += size) {
        const char *next = string.data + at;
        UErrorCode error = U_ZERO_ERROR;
        UChar32 code = ucnv_getNextUChar(converter, &next, string.data + string.size, &error);
        if (error == U_INDEX_OUTOFBOUNDS_ERROR) error = U_ZERO_ERROR; // only a mark was left: TensorFlow has U+FFFF
        size = MAX((size_t)(next - string.data) - at, 1);
        if (U_FAILURE(error) && params->fails)
            return INVALID("it is not valid %s at byte %zu", params->input_encoding, at);
        if (U_FAILURE(error) || (params->replaces_controls && code < ' ')) {
            if (params->skips) continue;
            code = (UChar32)params->replacement;
        }
        TRY(VEC_PUSH(&out->codes, code));
        TRY(VEC_PUSH(&out->offsets, (int64_t)at));
    }
    return NULL;
}

static gdbg_status *decode_input(struct kernel_call *call, struct decoded_text *out) {
    SCOPED(unicode_reader) reader = {0};
    TRY(reader_open(call->params, &reader));
    TRY(VEC_RESERVE(&out->codes, call->in[0]->count));
    TRY(SCRATCH_ZEROED(call, out->splits, call->in[0]->count + 1));
    for (size_t row = 0; row < call->in[0]->count; row++) {
        TRY(status_prefix(decode_string(call->params, reader.converter, tensor_strings(call->in[0])[row], out),
                          "string %zu", row));
        out->splits[row + 1] = (int64_t)out->codes.count;
    }
    return NULL;
}

static gdbg_status *decode_compute(struct kernel_call *call) {
    SCOPED(decoded_text) text = {0};
    TRY(decode_input(call, &text));
    const struct shape *shape = SHAPE((int64_t)text.codes.count);
    TRY(kernel_output_ints(call, 0, SHAPE((int64_t)call->in[0]->count + 1), text.splits));
    TRY(kernel_output_ints(call, 1, shape, text.codes.items));
    return call->out_count > 2 ? kernel_output_ints(call, 2, shape, text.offsets.items) : NULL;
}

static char *put_big_endian(char *to, uint32_t unit, int size) {
    while (size--) *to++ = (char)(unit >> 8 * size);
    return to;
}

// UTF-8 cannot hold a surrogate. Returns the end of what it wrote.
static char *put_character(const struct unicode_params *params, uint32_t code, char *to) {
    if (params->output_encoding == TO_UTF16) {
        if (code > UINT16_MAX) to = put_big_endian(to, U16_LEAD(code), 2);
        return put_big_endian(to, code > UINT16_MAX ? U16_TRAIL(code) : code, 2);
    }
    if (params->output_encoding == TO_UTF32) return put_big_endian(to, code, 4);
    return to + utf8_encode(U_IS_SURROGATE(code) ? 0xfffd : code, to);
}

// Output 0 gets a string for each row. What is no code point is left out.
static gdbg_status *output_encoded(struct kernel_call *call, const struct shape *shape, const int64_t *codes,
                                   struct row_splits splits) {
    char *end = NULL;
    TRY(SCRATCH(call, end, splits.at[splits.rows] * LONGEST_CHARACTER));
    TRY(kernel_output(call, 0, shape));
    for (size_t row = 0; row < splits.rows; row++) {
        const char *start = end;
        for (int64_t i = splits.at[row]; i < splits.at[row + 1]; i++) {
            if (is_code_point(codes[i])) end = put_character(call->params, (uint32_t)codes[i], end);
        }
        tensor_strings(call->out[0])[row] = (struct bytes){start, (size_t)(end - start)};
    }
    return NULL;
}

// As in TensorFlow, `ignore` drops only what is no code point: it keeps a noncharacter and a surrogate.
static gdbg_status *encode_compute(struct kernel_call *call) {
    const struct unicode_params *params = call->params;
    const int32_t *given = call->in[0]->data;
    struct row_splits splits;
    int64_t *codes = NULL;
    TRY(kernel_expect_rank(call, 0, 1));
    TRY(ragged_read_splits(call, 1, call->in[0]->count, &splits));
    TRY(SCRATCH(call, codes, call->in[0]->count));
    for (size_t i = 0; i < call->in[0]->count; i++) {
        bool valid = is_code_point(given[i]) && U_IS_UNICODE_CHAR(given[i]);
        if (!valid && params->fails) return INVALID("%d is not a Unicode character", given[i]);
        codes[i] = valid || params->skips ? given[i] : (int64_t)params->replacement;
    }
    return output_encoded(call, SHAPE((int64_t)splits.rows), codes, splits);
}

static gdbg_status *transcode_compute(struct kernel_call *call) {
    SCOPED(decoded_text) text = {0};
    TRY(decode_input(call, &text));
    return output_encoded(call, &call->in[0]->shape, text.codes.items,
                          (struct row_splits){text.splits, call->in[0]->count});
}

// ICU's number for each code point's script, or -1.
static gdbg_status *script_compute(struct kernel_call *call) {
    TRY(kernel_output(call, 0, &call->in[0]->shape));
    for (size_t i = 0; i < call->in[0]->count; i++) {
        UErrorCode error = U_ZERO_ERROR;
        UScriptCode script = uscript_getScript(((const int32_t *)call->in[0]->data)[i], &error);
        ((int32_t *)call->out[0]->data)[i] = U_FAILURE(error) ? -1 : script;
    }
    return NULL;
}

const struct kernel_def unicode_kernels[] = {
    {"UnicodeDecode", DT_ANY, decode_compute, unicode_prepare},
    {"UnicodeDecodeWithOffsets", DT_ANY, decode_compute, unicode_prepare},
    {"UnicodeEncode", DT_ANY, encode_compute, unicode_prepare},
    {"UnicodeTranscode", DT_ANY, transcode_compute, unicode_prepare},
    {"UnicodeScript", DT_ANY, script_compute},
    {0},
};
