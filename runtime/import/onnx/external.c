#include "runtime/import/onnx/external.h"

#include "base/path.h"
#include "proto/onnx.fields.h"
#include "proto/wire.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>

struct external_place {
    struct bytes location;
    uint64_t offset, length;
};

static gdbg_status *read_number(struct bytes key, struct bytes text, uint64_t *out) {
    bool is_number = text.size > 0;
    *out = 0;
    for (size_t i = 0; is_number && i < text.size; i++) {
        unsigned digit = (unsigned)(text.data[i] - '0');
        is_number = digit <= 9 && !__builtin_mul_overflow(*out, 10, out) && !__builtin_add_overflow(*out, digit, out);
    }
    if (is_number) return NULL;
    return status_new(GDBG_DATA_LOSS, "the %.*s of its external data is '%.*s', which is not a number of bytes",
                      BYTES_ARGS(key), BYTES_ARGS(text));
}

static gdbg_status *read_place(struct bytes tensor, struct external_place *out) {
    struct wire_reader reader = wire_read(tensor);
    for (struct wire_field field; wire_next(&reader, &field);) {
        if (!wire_is(&field, TENSOR_EXTERNAL_DATA, WIRE_BYTES)) continue;
        struct bytes key = {0}, value = {0};
        TRY(wire_find(field.bytes, PROPERTY_KEY, &key));
        TRY(wire_find(field.bytes, PROPERTY_VALUE, &value));
        if (bytes_is(key, "location")) out->location = value;
        if (bytes_is(key, "offset")) TRY(read_number(key, value, &out->offset));
        if (bytes_is(key, "length")) TRY(read_number(key, value, &out->length));
    }
    return out->location.size ? NULL : status_new(GDBG_DATA_LOSS, "its data is external, but no file is named");
}

// Staying in the model's folder

static bool climbs(const char *location) {
    for (const char *at = location; (at = strstr(at, "..")); at++) {
        if ((at == location || at[-1] == '/') && (at[2] == '/' || !at[2])) return true;
    }
    return false;
}

// `path` has no links in it.
static bool lies_in(const char *path, const char *folder) {
    AUTO_FREE char *real = folder ? realpath(folder, NULL) : NULL;
    if (!real || !bytes_start_with(bytes_of(path), bytes_of(real))) return false;
    return path[strlen(real)] == '/' || strcmp(real, "/") == 0;
}

// A model that is itself a link, as in a download cache, has two folders: the link's, and that of the real file.
static gdbg_status *resolve(struct onnx_importer *importer, const char *location, char **out) {
    const char *model = importer->file->path;
    if (!model) return INVALID("its data is in the file '%s', so the model must be opened from its own file", location);
    if (*location == '/' || climbs(location))
        return status_new(GDBG_PERMISSION_DENIED, "its data is in '%s', outside the model's folder", location);
    const char *folder = path_folder(&importer->arena, model);
    const char *path = folder ? path_join(&importer->arena, folder, location) : NULL;
    TRY(ALLOCATED(path));
    AUTO_FREE char *real = realpath(path, NULL);
    if (!real) return status_errno(errno, "its data is in %s, which must be kept with the model", path);
    AUTO_FREE char *real_model = realpath(model, NULL);
    if (!lies_in(real, folder) && !(real_model && lies_in(real, path_folder(&importer->arena, real_model))))
        return status_new(GDBG_PERMISSION_DENIED, "its data is in %s, a link that leaves the model's folder", path);
    struct stat info;
    if (stat(real, &info) != 0 || !S_ISREG(info.st_mode))
        return INVALID("its data is in %s, which is not a regular file", path);
    *out = STEAL(real);
    return NULL;
}

static gdbg_status *open_file(struct onnx_importer *importer, struct bytes location, struct weights_file **out) {
    *out = strmap_get(&importer->external_files, location);
    if (*out) return NULL;
    const char *name = NULL;
    AUTO_FREE char *path = NULL;
    TRY(onnx_copy_name(importer, location, &name));
    TRY(resolve(importer, name, &path));
    TRY(model_open_weights(importer->model, path, out));
    return strmap_put(&importer->external_files, location, *out);
}

gdbg_status *onnx_find_external(struct onnx_importer *importer, struct bytes tensor, size_t size,
                                struct external_part *out) {
    struct external_place place = {.length = size};
    TRY(read_place(tensor, &place));
    TRY(open_file(importer, place.location, &out->source));
    const struct mapped_file *file = out->source->file;
    if (place.offset > file->bytes.size || place.length > file->bytes.size - place.offset) {
        return status_new(GDBG_DATA_LOSS,
                          "its data is %" PRIu64 " bytes at offset %" PRIu64 " of %s, which has only %zu: that file is "
                          "truncated, was never downloaded whole, or is another model's",
                          place.length, place.offset, file->path, file->bytes.size);
    }
    out->bytes = place.length ? (struct bytes){file->bytes.data + place.offset, place.length} : (struct bytes){0};
    return NULL;
}
