#include "src/values/value.h"

#include "dumps/npy.h"
#include "src/values/forms.h"
#include "src/values/scalar.h"

#include <strings.h>

typedef gdbg_status *form_fn(const char *text, const struct value_target *target, gdbg_tensor **out);

static gdbg_status *read_npy(const char *path, const struct value_target *target, gdbg_tensor **out) {
    (void)target;
    return npy_read(path, out);
}

static gdbg_status *take_bare_text(const char *text, const struct value_target *target, gdbg_tensor **out) {
    (void)target;
    struct bytes string = bytes_of(text);
    return tensor_from(DT_STRING, SCALAR_SHAPE, &string, out);
}

// NULL if the text has none of the forms.
static form_fn *choose_form(const char *text, const struct value_target *target) {
    static const struct {
        const char *extension;
        form_fn *read;
    } files[] = {{".npy", read_npy}};
    const char *extension = strrchr(text, '.');
    for (size_t i = 0; extension && i < ARRAY_SIZE(files); i++) {
        if (strcasecmp(extension, files[i].extension) == 0) return files[i].read;
    }
    if (filler_matches(text)) return filler_parse;
    const char *start = text + strspn(text, " ");
    if (*start == '[' || *start == '"' || *start == '\'') return literal_parse;
    if (target->dtype == DT_STRING) return take_bare_text;
    return scalar_scan_number(start, &(struct scalar){0}) ? literal_parse : NULL;
}

static gdbg_status *parse(const char *text, const struct value_target *target, gdbg_tensor **out) {
    if (dtype_kind(target->dtype) == KIND_OPAQUE) return INVALID("a %s cannot be written", dtype_name(target->dtype));
    form_fn *form = choose_form(text, target);
    if (!form) {
        return INVALID(
            "\"%.200s\" is not a number, a list such as [1,2], random, zeros, ones, or a .npy, .csv, .png or "
            ".jpg file",
            text);
    }
    AUTO(gdbg_tensor) tensor = NULL;
    TRY(form(text, target, &tensor));
    return value_cast(tensor, target->dtype, out);
}

gdbg_status *value_parse(const char *text, const struct value_target *target, gdbg_tensor **out) {
    gdbg_status *status = parse(text, target, out);
    return target->name ? status_prefix(status, "the value for %s", target->name) : status;
}
