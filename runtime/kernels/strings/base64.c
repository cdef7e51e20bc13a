// Base64 with the alphabet for URLs, in which served models often take their pictures.
#include "runtime/kernels/kernel.h"
#include "runtime/kernels/strings/string_tools.h"

static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";

static void encode(struct bytes string, bool pads, struct text *out) {
    for (size_t at = 0; at < string.size; at += 3) {
        size_t size = MIN(string.size - at, 3);
        uint32_t bits = 0;
        for (size_t i = 0; i < size; i++) bits |= (uint32_t)(uint8_t)string.data[at + i] << (16 - 8 * i);
        for (size_t i = 0; i <= size; i++) text_repeat(out, alphabet[bits >> (18 - 6 * i) & 63], 1);
        if (pads) text_repeat(out, '=', 3 - size);
    }
}

static gdbg_status *decode(struct bytes string, struct text *out) {
    size_t shortest = string.size && string.size % 4 == 0 ? string.size - 2 : string.size;
    while (string.size > shortest && string.data[string.size - 1] == '=') string.size--;
    if (string.size % 4 == 1) return INVALID("base64 cannot have %zu digits", string.size);
    uint32_t bits = 0;
    for (size_t at = 0; at < string.size; at++) {
        const char *digit = memchr(alphabet, string.data[at], sizeof alphabet - 1);
        if (!digit) return INVALID("byte %zu is not a digit of web-safe base64, which has - and _ for + and /", at);
        bits = bits << 6 | (uint32_t)(digit - alphabet);
        if (at % 4) text_repeat(out, (char)(bits >> (6 - at % 4 * 2)), 1);
    }
    return NULL;
}

enum { ENCODE, DECODE };

struct base64_params {
    bool pad;
};

static gdbg_status *base64_prepare(struct kernel_setup *setup) {
    struct base64_params *params = NULL;
    TRY(KERNEL_PARAMS(setup, params));
    params->pad = attr_bool(setup->node, "pad");
    return NULL;
}

static gdbg_status *base64_compute(struct kernel_call *call) {
    const struct base64_params *params = call->params;
    bool pads = params->pad;
    SCOPED(text) text = {0};
    TRY(kernel_output(call, 0, &call->in[0]->shape));
    for (size_t i = 0; i < call->in[0]->count; i++) {
        struct bytes string = tensor_strings(call->in[0])[i];
        if (call->def->variant == ENCODE)
            encode(string, pads, &text);
        else
            TRY(status_prefix(decode(string, &text), "string %zu", i));
        TRY(keep_text(call, &text, &tensor_strings(call->out[0])[i]));
    }
    return NULL;
}

const struct kernel_def base64_kernels[] = {
    {"EncodeBase64", DT_ANY, base64_compute, base64_prepare, .variant = ENCODE},
    {"DecodeBase64", DT_ANY, base64_compute, base64_prepare, .variant = DECODE},
    {0},
};
