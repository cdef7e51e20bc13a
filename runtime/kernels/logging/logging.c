// Ops that put tensors into words: Assert, Print, PrintV2 and StringFormat. Their layout is TensorFlow's.
#include "runtime/kernels/kernel.h"
#include "runtime/tensor/convert.h"

#include <inttypes.h>
#include <stdio.h>

// With the digits that the type always keeps if those give the same number back, and otherwise with enough to do so.
static void add_float(struct text *out, double value, bool is_double) {
    char digits[32];
    snprintf(digits, sizeof digits, "%.*g", is_double ? 15 : 6, value);
    if ((is_double ? strtod(digits, NULL) : strtof(digits, NULL)) == value)
        text_add(out, digits);
    else
        text_printf(out, "%.*g", is_double ? 17 : 9, value);
}

static void add_escaped(struct text *out, struct bytes string) {
    static const char specials[] = "\n\r\t\"'\\", letters[] = "nrt\"'\\";
    for (size_t i = 0; i < string.size; i++) {
        unsigned char byte = (unsigned char)string.data[i];
        const char *special = byte ? strchr(specials, byte) : NULL;
        if (special)
            text_printf(out, "\\%c", letters[special - specials]);
        else if (byte < ' ' || byte == 0x7f)
            text_printf(out, "\\%03o", byte);
        else
            text_append(out, &byte, 1);
    }
}

static void add_object(struct text *out, const struct object *object) {
    text_printf(out, "<%s", object ? object->type->name : "empty variant");
    if (object && object->type->describe) {
        text_add(out, ": ");
        object->type->describe(object, out);
    }
    text_add(out, ">");
}

static void add_element(struct text *out, const gdbg_tensor *tensor, size_t index, const char *quote) {
    enum dtype dtype = tensor->dtype;
    if (dtype == DT_STRING) {
        text_add(out, quote);
        add_escaped(out, ((const struct bytes *)tensor->data)[index]);
        text_add(out, quote);
    } else if (dtype == DT_VARIANT) {
        add_object(out, ((struct object *const *)tensor->data)[index]);
    } else if (dtype_is_float(dtype)) {
        add_float(out, tensor_double_at(tensor, index), dtype == DT_FLOAT64);
    } else if (dtype == DT_UINT64) {
        text_printf(out, "%" PRIu64, ((const uint64_t *)tensor->data)[index]);
    } else if (dtype_is_integer(dtype) || dtype == DT_BOOL) {
        text_printf(out, "%" PRId64, tensor_int_at(tensor, index));
    } else {
        text_add(out, "?");
    }
}

struct logging_params {
    resource_id count; // of the times that Print has run, unless `first_n` is negative
    int64_t summarize, first_n;
    struct bytes message, end, pattern, placeholder;
};

static gdbg_status *logging_prepare(struct kernel_setup *setup) {
    struct logging_params *params = NULL;
    TRY(KERNEL_PARAMS(setup, params));
    params->summarize = attr_int(setup->node, "summarize");
    params->message = attr_string(setup->node, "message");
    params->end = attr_string(setup->node, "end");
    params->pattern = attr_string(setup->node, "template");
    params->placeholder = attr_string(setup->node, "placeholder");
    params->first_n = attr_int(setup->node, "first_n");
    return NULL;
}

// How many elements a node's `summarize` asks for; a negative number asks for all.
static size_t summary_limit(const struct kernel_call *call, const gdbg_tensor *tensor) {
    const struct logging_params *params = call->params;
    return MIN((uint64_t)params->summarize, tensor->count);
}

// StringFormat's layout: nested brackets over several lines, with `ends` items at each end of every axis.
static void add_ends(struct text *out, const gdbg_tensor *tensor, int axis, size_t start, size_t ends) {
    const struct shape *shape = &tensor->shape;
    if (axis == shape->rank) {
        add_element(out, tensor, start, "\"");
        return;
    }
    size_t size = (size_t)shape->dims[axis], step = shape_span(shape, axis + 1, shape->rank);
    int inner = shape->rank - axis - 1;
    text_add(out, "[");
    for (size_t i = 0; i < size; i++) {
        bool elided = i == ends && size > 2 * ends;
        if (i > 0 || elided) {
            text_repeat(out, '\n', (size_t)inner);
            text_repeat(out, ' ', inner ? (size_t)axis + 1 : 1);
        }
        if (elided) {
            text_add(out, "...");
            i = size - ends - 1;
        } else {
            add_ends(out, tensor, axis + 1, start + i * step, ends);
        }
    }
    text_add(out, "]");
}

// Assert's and Print's layout: one line, with the elements that come before `limit`.
static void add_start(struct text *out, const gdbg_tensor *tensor, int axis, size_t start, size_t limit) {
    const struct shape *shape = &tensor->shape;
    size_t size = axis < shape->rank ? (size_t)shape->dims[axis] : 1, step = shape_span(shape, axis + 1, shape->rank);
    bool innermost = axis >= shape->rank - 1;
    text_add(out, "[");
    for (size_t i = 0; i < size && start + i * step < limit; i++) {
        if (innermost && i > 0) text_add(out, " ");
        if (innermost)
            add_element(out, tensor, start + i, "");
        else
            add_start(out, tensor, axis + 1, start + i * step, limit);
    }
    if ((innermost || axis == 0) && start + size * step > limit) text_add(out, "...");
    text_add(out, "]");
}

// Every input but the first is data.
static void add_data(struct text *out, const struct kernel_call *call, const char *separator) {
    for (int i = 1; i < call->in_count; i++) {
        text_add(out, separator);
        add_start(out, call->in[i], 0, 0, summary_limit(call, call->in[i]));
    }
}

static gdbg_status *assert_compute(struct kernel_call *call) {
    TRY(kernel_expect_rank(call, 0, 0));
    if (*(const bool *)call->in[0]->data) return NULL;
    SCOPED(text) data = {0};
    add_data(&data, call, " ");
    TRY(text_status(&data));
    return INVALID("assertion failed:%s", text_string(&data));
}

static bool prints(const struct kernel_env *env) { return env->print && !env->replaying; }

static gdbg_status *emit(const struct kernel_call *call, const struct text *text) {
    TRY(text_status(text));
    call->env->print(call->env->print_context, call->node, text_bytes(text));
    return NULL;
}

struct print_count {
    struct object object;
    int64_t calls;
};
static const struct object_type print_count_type = {"print count", sizeof(struct print_count)};

static gdbg_status *print_prepare(struct kernel_setup *setup) {
    TRY(logging_prepare(setup));
    struct logging_params *params = setup->params;
    return params->first_n < 0 ? NULL : kernel_own_slot(setup, print_count_type.name, &params->count);
}

static gdbg_status *print_compute(struct kernel_call *call) {
    const struct logging_params *params = call->params;
    struct print_count *count = NULL;
    kernel_forward(call, 0, call->in[0]);
    if (params->first_n >= 0) TRY(store_edit_or_new(call->env->store, params->count, &print_count_type, &count));
    if (count && count->calls >= params->first_n) return NULL;
    if (prints(call->env)) {
        SCOPED(text) line = {0};
        text_add(&line, params->message.data);
        add_data(&line, call, "");
        text_add(&line, "\n");
        TRY(emit(call, &line));
    }
    if (count) count->calls++;
    return NULL;
}

// Whichever stream a node names, its text goes to the session's one printer.
static gdbg_status *print_string_prepare(struct kernel_setup *setup) {
    static const char *const streams[] = {"stdout", "stderr", "log(info)", "log(warning)", "log(error)"};
    struct bytes stream = attr_string(setup->node, "output_stream");
    bool known = bytes_start_with(stream, bytes_of("file://"));
    for (size_t i = 0; i < ARRAY_SIZE(streams); i++) known |= bytes_is(stream, streams[i]);
    return known ? logging_prepare(setup) : INVALID("there is no output_stream called '%.*s'", BYTES_ARGS(stream));
}

static gdbg_status *print_string_compute(struct kernel_call *call) {
    const struct logging_params *params = call->params;
    TRY(kernel_expect_rank(call, 0, 0));
    if (!prints(call->env)) return NULL;
    struct bytes string = *(const struct bytes *)call->in[0]->data, end = params->end;
    SCOPED(text) line = {0};
    text_append(&line, string.data, string.size);
    text_append(&line, end.data, end.size);
    return emit(call, &line);
}

static gdbg_status *format_compute(struct kernel_call *call) {
    const struct logging_params *params = call->params;
    struct bytes rest = params->pattern, placeholder = params->placeholder;
    if (placeholder.size == 0) return INVALID("the placeholder is empty");
    SCOPED(text) text = {0};
    int found = 0;
    for (const char *at = NULL; (at = memmem(rest.data, rest.size, placeholder.data, placeholder.size)); found++) {
        size_t before = (size_t)(at - rest.data);
        text_append(&text, rest.data, before);
        if (found < call->in_count) add_ends(&text, call->in[found], 0, 0, summary_limit(call, call->in[found]));
        rest = (struct bytes){at + placeholder.size, rest.size - before - placeholder.size};
    }
    if (found != call->in_count)
        return INVALID("the template has %d placeholders for %d inputs", found, call->in_count);
    text_append(&text, rest.data, rest.size);
    TRY(text_status(&text));
    return kernel_output_from(call, 0, SCALAR_SHAPE, (struct bytes[]){text_bytes(&text)});
}

const struct kernel_def logging_kernels[] = {
    {"Assert", DT_ANY, assert_compute, logging_prepare},
    {"Print", DT_ANY, print_compute, print_prepare},
    {"PrintV2", DT_ANY, print_string_compute, print_string_prepare},
    {"StringFormat", DT_ANY, format_compute, logging_prepare},
    {0},
};
