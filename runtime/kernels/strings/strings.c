// Ops on each string by itself.
#include "runtime/kernels/kernel.h"
#include "runtime/kernels/strings/string_tools.h"
#include "runtime/tensor/convert.h"
#include "runtime/tensor/strided.h"

static gdbg_status *strip_compute(struct kernel_call *call) {
    TRY(kernel_output(call, 0, &call->in[0]->shape));
    for (size_t i = 0; i < call->in[0]->count; i++) {
        tensor_strings(call->out[0])[i] = bytes_stripped(tensor_strings(call->in[0])[i]);
    }
    return NULL;
}

// Case.

enum { TO_LOWER, TO_UPPER };

struct case_params {
    locale_t unicode; // NULL for ASCII alone
};

static gdbg_status *case_prepare(struct kernel_setup *setup) {
    struct bytes encoding = attr_string(setup->node, "encoding");
    if (encoding.size && !bytes_is(encoding, "utf-8"))
        return INVALID("encoding is '%.*s', but must be 'utf-8' or empty", BYTES_ARGS(encoding));
    struct case_params *params = NULL;
    TRY(KERNEL_PARAMS(setup, params));
    return encoding.size ? recase_locale_new(&params->unicode) : NULL;
}

static void case_release(void *params) {
    locale_t unicode = ((struct case_params *)params)->unicode;
    if (unicode) freelocale(unicode);
}

static gdbg_status *case_compute(struct kernel_call *call) {
    const struct case_params *params = call->params;
    TRY(kernel_output(call, 0, &call->in[0]->shape));
    SCOPED(text) text = {0};
    for (size_t i = 0; i < call->in[0]->count; i++) {
        add_recased(&text, tensor_strings(call->in[0])[i], params->unicode, call->def->variant == TO_UPPER);
        TRY(keep_text(call, &text, &tensor_strings(call->out[0])[i]));
    }
    return NULL;
}

// Lengths and parts, in bytes or in UTF-8 characters.

struct unit_params {
    struct bytes unit;
};

static gdbg_status *unit_prepare(struct kernel_setup *setup) {
    struct unit_params *params = NULL;
    TRY(KERNEL_PARAMS(setup, params));
    params->unit = attr_string(setup->node, "unit");
    return NULL;
}

static bool counts_characters(const struct kernel_call *call) {
    const struct unit_params *params = call->params;
    return bytes_is(params->unit, "UTF8_CHAR");
}

static bool continues_character(char byte) { return (byte & 0xc0) == 0x80; }

static int64_t length_in(struct bytes string, bool characters) {
    size_t length = string.size;
    for (size_t i = 0; characters && i < string.size; i++) length -= continues_character(string.data[i]);
    return (int64_t)length;
}

// The offset that is `units` after `at`, or the end.
static size_t skip_units(struct bytes string, size_t at, uint64_t units, bool characters) {
    if (!characters) return at + MIN(units, string.size - at);
    for (; units > 0 && at < string.size; units--) {
        do at++;
        while (at < string.size && continues_character(string.data[at]));
    }
    return at;
}

static gdbg_status *length_compute(struct kernel_call *call) {
    bool characters = counts_characters(call);
    TRY(kernel_output(call, 0, &call->in[0]->shape));
    for (size_t i = 0; i < call->in[0]->count; i++) {
        ((int32_t *)call->out[0]->data)[i] = (int32_t)length_in(tensor_strings(call->in[0])[i], characters);
    }
    return NULL;
}

// A negative length takes the rest of the bytes, but no characters.
static gdbg_status *substring(struct bytes string, int64_t position, int64_t length, bool characters,
                              struct bytes *out) {
    int64_t size = length_in(string, characters);
    if (position < -size || position > size)
        return INVALID("pos %lld is outside the string '%.*s'", (long long)position, BYTES_ARGS(string));
    if (characters && position < 0 && length < 0)
        return INVALID("len is %lld, but must not be negative when pos is", (long long)length);
    size_t begin = skip_units(string, 0, (uint64_t)(position < 0 ? position + size : position), characters);
    uint64_t units = characters && length < 0 ? 0 : (uint64_t)length;
    *out = bytes_between(string, begin, skip_units(string, begin, units, characters));
    return NULL;
}

static gdbg_status *substr_compute(struct kernel_call *call) {
    TRY(kernel_expect_same_shape(call, 1, 2));
    if (!dtype_is_integer(call->in[1]->dtype))
        return INVALID("pos must be integers, not %s", dtype_name(call->in[1]->dtype));
    struct shape shape;
    TRY(shape_broadcast(&call->in[0]->shape, &call->in[1]->shape, &shape));
    AUTO(gdbg_tensor) strings = NULL;
    AUTO(gdbg_tensor) positions = NULL;
    AUTO(gdbg_tensor) lengths = NULL;
    TRY(tensor_broadcast(NULL, call->in[0], &shape, &strings));
    TRY(tensor_broadcast(NULL, call->in[1], &shape, &positions));
    TRY(tensor_broadcast(NULL, call->in[2], &shape, &lengths));
    TRY(kernel_output(call, 0, &shape));
    bool characters = counts_characters(call);
    for (size_t i = 0; i < strings->count; i++) {
        TRY(substring(tensor_strings(strings)[i], tensor_int_at(positions, i), tensor_int_at(lengths, i), characters,
                      &tensor_strings(call->out[0])[i]));
    }
    return tensor_seal(call->out[0]);
}

const struct kernel_def string_kernels[] = {
    {"StringStrip", DT_ANY, strip_compute},
    {"StringLower", DT_ANY, case_compute, case_prepare, case_release, .variant = TO_LOWER},
    {"StringUpper", DT_ANY, case_compute, case_prepare, case_release, .variant = TO_UPPER},
    {"StringLength", DT_ANY, length_compute, unit_prepare},
    {"Substr", DT_ANY, substr_compute, unit_prepare},
    {0},
};
