#include "runtime/kernels/kernel.h"
#include "runtime/kernels/strings/string_tools.h"
#include "runtime/tensor/convert.h"

#include <stdio.h>

enum { WIDEST = 1 << 20 };

struct as_string_params {
    int width, precision; // 0 and -1 where not given, as printf understands them
    char format[16];      // for one number, with `*` for both
};

static gdbg_status *check_notation(const struct node *node, enum dtype dtype) {
    bool scientific = attr_bool(node, "scientific"), shortest = attr_bool(node, "shortest");
    if (!dtype_is_numeric(dtype) && dtype != DT_STRING)
        return INVALID("%s cannot be written as text", dtype_name(dtype));
    bool has_precision = attr_int(node, "precision") >= 0 && dtype != DT_STRING;
    if (!dtype_is_float(dtype) && !dtype_is_complex(dtype) && (scientific || shortest || has_precision))
        return INVALID("precision, scientific and shortest do not apply to %s", dtype_name(dtype));
    return scientific && shortest ? INVALID("scientific and shortest cannot both be set") : NULL;
}

static const char *conversion(const struct node *node, enum dtype dtype) {
    if (dtype_is_integer(dtype)) return dtype_kind(dtype) == KIND_SIGNED ? "lld" : "llu";
    return attr_bool(node, "shortest") ? "g" : attr_bool(node, "scientific") ? "e" : "f";
}

static gdbg_status *as_string_prepare(struct kernel_setup *setup) {
    const struct node *node = setup->node;
    enum dtype dtype = attr_type(node, "T");
    TRY(check_notation(node, dtype));
    struct bytes fill = attr_string(node, "fill");
    if (fill.size > 1 || (fill.size && (!fill.data[0] || !strchr(" +-0#", fill.data[0]))))
        return INVALID("fill is '%.*s', but must be empty, a space, or one of + - 0 #", BYTES_ARGS(fill));
    int64_t width = attr_int(node, "width"), precision = attr_int(node, "precision");
    if (width > WIDEST || precision > WIDEST)
        return INVALID("width is %lld and precision %lld, but neither may be over %d", (long long)width,
                       (long long)precision, WIDEST);
    struct as_string_params *params = NULL;
    TRY(KERNEL_PARAMS(setup, params));
    params->width = (int)MAX(width, 0);
    params->precision = (int)MAX(precision, -1);
    snprintf(params->format, sizeof params->format, "%%%s*.*%s", fill.data, conversion(node, dtype));
    return NULL;
}

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral" // as_string_prepare makes it of checked parts
static void add_float(struct text *out, const struct as_string_params *params, double value) {
    text_printf(out, params->format, params->width, params->precision, value);
}
static void add_integer(struct text *out, const struct as_string_params *params, long long value) {
    text_printf(out, params->format, params->width, params->precision, value);
}
#pragma GCC diagnostic pop

static void add_element(struct text *out, const struct as_string_params *params, const gdbg_tensor *tensor,
                        size_t index) {
    if (tensor->dtype == DT_STRING) {
        struct bytes string = tensor_strings(tensor)[index];
        if (params->width > 0 && params->precision >= 0) string.size = MIN(string.size, (size_t)params->precision);
        size_t padding = (size_t)params->width - MIN((size_t)params->width, string.size);
        bool pads_right = params->format[1] == '-';
        text_repeat(out, ' ', pads_right ? 0 : padding);
        text_append(out, string.data, string.size);
        text_repeat(out, ' ', pads_right ? padding : 0);
    } else if (tensor->dtype == DT_BOOL) {
        text_add(out, tensor_int_at(tensor, index) ? "true" : "false");
    } else if (dtype_is_integer(tensor->dtype)) {
        add_integer(out, params, tensor_int_at(tensor, index));
    } else if (dtype_is_float(tensor->dtype)) {
        add_float(out, params, tensor_double_at(tensor, index));
    } else {
        double parts[2];
        convert_elements(parts, DT_COMPLEX128, tensor_element(tensor, index), tensor->dtype, 1);
        text_add(out, "(");
        add_float(out, params, parts[0]);
        text_add(out, ",");
        add_float(out, params, parts[1]);
        text_add(out, ")");
    }
}

static gdbg_status *as_string_compute(struct kernel_call *call) {
    TRY(kernel_output(call, 0, &call->in[0]->shape));
    SCOPED(text) text = {0};
    for (size_t i = 0; i < call->in[0]->count; i++) {
        add_element(&text, call->params, call->in[0], i);
        TRY(keep_text(call, &text, &tensor_strings(call->out[0])[i]));
    }
    return NULL;
}

const struct kernel_def as_string_kernels[] = {{"AsString", DT_ANY, as_string_compute, as_string_prepare}, {0}};
