#include "src/values/value.h"

#include "base/file.h"
#include "runtime/codecs/npy.h"
#include "src/values/forms.h"
#include "src/values/scalar.h"

#include <strings.h>

typedef gdbg_status *form_fn(const char *text, const struct value_target *target, gdbg_tensor **out);

static gdbg_status *read_npy(const char *path, const struct value_target *target, gdbg_tensor **out) {
    (void)target;
    return npy_read(path, out);
}

// A scalar, unless the target is a vector: then a batch of one.
static gdbg_status *one_string(struct bytes string, const struct value_target *target, gdbg_tensor **out) {
    return tensor_from(DT_STRING, target->shape.rank == 1 ? SHAPE(1) : SCALAR_SHAPE, &string, out);
}

static gdbg_status *take_bare_text(const char *text, const struct value_target *target, gdbg_tensor **out) {
    return one_string(bytes_of(text), target, out);
}

// For a graph that does its own decoding.
static gdbg_status *read_undecoded(const char *path, const struct value_target *target, gdbg_tensor **out) {
    AUTO(mapped_file) file = NULL;
    TRY(mapped_file_open(path, &file));
    AUTO(gdbg_tensor) value = NULL;
    TRY(mapped_file_check(file, one_string(file->bytes, target, &value)));
    *out = STEAL(value);
    return NULL;
}

// NULL if the text has none of the forms.
static form_fn *choose_form(const char *text, const struct value_target *target) {
    static const struct {
        const char *extension;
        form_fn *for_numbers, *for_strings;
    } files[] = {
        {".npy", read_npy, read_npy},
        {".csv", csv_read, csv_read},
        {".tsv", csv_read, csv_read},
        {".txt", csv_read, take_bare_text},
        {".png", picture_read, read_undecoded},
        {".jpg", picture_read, read_undecoded},
        {".jpeg", picture_read, read_undecoded},
        {".bmp", picture_read, read_undecoded},
        {".wav", NULL, read_undecoded},
    };
    const char *extension = strrchr(text, '.');
    for (size_t i = 0; extension && i < ARRAY_SIZE(files); i++) {
        if (strcasecmp(extension, files[i].extension) != 0) continue;
        return target->dtype == DT_STRING ? files[i].for_strings : files[i].for_numbers;
    }
    if (filler_matches(text)) return filler_parse;
    const char *start = text + strspn(text, " ");
    if (*start == '[' || *start == '"' || *start == '\'') return literal_parse;
    if (target->dtype == DT_STRING) return take_bare_text;
    return scalar_scan_number(start, &(struct scalar){0}) ? literal_parse : NULL;
}

bool value_is_file(const char *text) {
    form_fn *form = choose_form(text, &(struct value_target){.dtype = DT_STRING});
    return form == read_npy || form == csv_read || form == read_undecoded;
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
