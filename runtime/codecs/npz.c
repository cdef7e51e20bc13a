// A .npz file is a zip archive with one NAME.npy for each array.
#include "base/file.h"
#include "base/interrupt.h"
#include "runtime/codecs/npy.h"
#include "runtime/codecs/npy_format.h"

#include <zip.h>

static void discard_archive(zip_t *archive) {
    if (archive) zip_discard(archive);
}
static void close_member(zip_file_t *member) {
    if (member) zip_fclose(member);
}
DEFINE_AUTO(zip, discard_archive)
DEFINE_AUTO(zip_file, close_member)
DEFINE_AUTO(zip_source, zip_source_free)

static const char member_suffix[] = ".npy";

static gdbg_status *zip_failure(zip_error_t *error) {
    int code = zip_error_code_zip(error);
    if (code == ZIP_ER_MEMORY) return status_no_memory();
    if (code == ZIP_ER_NOZIP) return INVALID("not a .npz file, or one that is cut short");
    return status_new(GDBG_DATA_LOSS, "%s", zip_error_strerror(error));
}

// Opens an archive that lies in memory. `source` gets a reference to its storage.
static gdbg_status *open_archive(struct bytes bytes, int flags, zip_source_t **source, zip_t **archive) {
    zip_error_t error;
    zip_error_init(&error);
    *source = zip_source_buffer_create(bytes.data, bytes.size, 0, &error);
    *archive = *source ? zip_open_from_source(*source, flags, &error) : NULL;
    gdbg_status *status = *archive ? NULL : zip_failure(&error);
    if (*archive) zip_source_keep(*source);
    zip_error_fini(&error);
    return status;
}

static gdbg_status *read_member(void *member, void *to, size_t size) {
    zip_int64_t got = zip_fread(member, to, size);
    if (got < 0) return zip_failure(zip_file_get_error(member));
    return (size_t)got == size ? NULL : status_new(GDBG_DATA_LOSS, "cut short");
}

static gdbg_status *add_member(const zip_stat_t *info, gdbg_tensor *tensor, struct named_tensors *out) {
    size_t length = strlen(info->name), suffix = strlen(member_suffix);
    if (length >= suffix && strcmp(info->name + length - suffix, member_suffix) == 0) length -= suffix;
    AUTO_FREE char *name = memory_string((struct bytes){info->name, length});
    TRY(ALLOCATED(name));
    return named_tensors_add(out, name, tensor);
}

static gdbg_status *read_array(zip_t *archive, const zip_stat_t *info, struct named_tensors *out) {
    AUTO(zip_file) member = zip_fopen_index(archive, info->index, 0);
    if (!member) return zip_failure(zip_get_error(archive));
    AUTO(gdbg_tensor) tensor = NULL;
    TRY(npy_decode(&(struct npy_input){read_member, member, info->size}, &tensor));
    // The checksum is tested only by a read that meets the end.
    if (zip_fread(member, &(char){0}, 1) < 0) return zip_failure(zip_file_get_error(member));
    return add_member(info, tensor, out);
}

static gdbg_status *read_archive(struct bytes bytes, bool only_names, struct named_tensors *out) {
    if (bytes.size == 0) return INVALID("the file is empty");
    if (bytes_start_with(bytes, bytes_of("\x93NUMPY"))) return INVALID("a .npy file, which has one array and no names");
    AUTO(zip_source) source = NULL;
    AUTO(zip) archive = NULL;
    TRY(open_archive(bytes, ZIP_RDONLY, &source, &archive));
    for (zip_int64_t i = 0, count = zip_get_num_entries(archive, 0); i < count; i++) {
        zip_stat_t info;
        if (zip_stat_index(archive, (zip_uint64_t)i, 0, &info) != 0) return zip_failure(zip_get_error(archive));
        TRY(status_prefix(only_names ? add_member(&info, NULL, out) : read_array(archive, &info, out), "%s",
                          info.name));
    }
    return NULL;
}

static gdbg_status *read_file(const char *path, bool only_names, struct named_tensors *out) {
    AUTO(mapped_file) file = NULL;
    TRY(mapped_file_open(path, &file));
    return mapped_file_check(file, status_prefix(read_archive(file->bytes, only_names, out), "%s", path));
}

gdbg_status *npz_read(const char *path, struct named_tensors *out) { return read_file(path, false, out); }

gdbg_status *npz_list(const char *path, struct named_tensors *out) { return read_file(path, true, out); }

// The archive reads `output` only when it is closed.
static gdbg_status *add_array(zip_t *archive, const struct named_tensor *array, struct npy_output *output) {
    enum { FIRST_DOS_DATE = 1 << 5 | 1 }; // a fixed date, so that equal arrays make equal files
    TRY(npy_encode(array->tensor, output));
    SCOPED(text) name = {0};
    text_printf(&name, "%s%s", array->name, member_suffix);
    TRY(text_status(&name));
    zip_buffer_fragment_t parts[] = {{(zip_uint8_t *)output->header.data, output->header.size},
                                     {output->body->data, tensor_size(output->body)}};
    zip_source_t *source = zip_source_buffer_fragment(archive, parts, ARRAY_SIZE(parts), 0);
    zip_int64_t index = source ? zip_file_add(archive, name.data, source, ZIP_FL_OVERWRITE) : -1;
    if (index < 0) zip_source_free(source);
    bool added = index >= 0 && zip_set_file_compression(archive, (zip_uint64_t)index, ZIP_CM_STORE, 0) == 0 &&
                 zip_file_set_dostime(archive, (zip_uint64_t)index, 0, FIRST_DOS_DATE, 0) == 0;
    return added ? NULL : zip_failure(zip_get_error(archive));
}

static gdbg_status *copy_out(zip_source_t *source, FILE *stream) {
    if (zip_source_open(source) != 0) return zip_failure(zip_source_error(source));
    char block[65536];
    zip_int64_t size = 0;
    while ((size = zip_source_read(source, block, sizeof block)) > 0) {
        TRY(interrupt_check());
        fwrite(block, 1, (size_t)size, stream);
    }
    return size < 0 ? zip_failure(zip_source_error(source)) : NULL;
}

static int should_cancel(zip_t *archive, void *context) {
    (void)archive, (void)context;
    return interrupt_is_pending();
}

// The archive is put together in memory, since libzip seeks and `stream` may be a pipe.
static gdbg_status *write_archive(const struct named_tensors *tensors, struct npy_output *outputs, FILE *stream) {
    if (tensors->list.count == 0) { // libzip writes nothing for this
        static const char end_record[22] = "PK\5\6";
        fwrite(end_record, 1, sizeof end_record, stream);
        return NULL;
    }
    AUTO(zip_source) source = NULL;
    AUTO(zip) archive = NULL;
    TRY(open_archive((struct bytes){0}, ZIP_TRUNCATE, &source, &archive));
    for (size_t i = 0; i < tensors->list.count; i++) {
        const struct named_tensor *array = &tensors->list.items[i];
        TRY(status_prefix(add_array(archive, array, &outputs[i]), "%s", array->name));
    }
    zip_register_cancel_callback_with_state(archive, should_cancel, NULL, NULL);
    if (zip_close(archive) != 0)
        return interrupt_is_pending() ? interrupt_check() : zip_failure(zip_get_error(archive));
    archive = NULL;
    return copy_out(source, stream);
}

gdbg_status *npz_write(const char *path, const struct named_tensors *tensors) {
    AUTO(new_file) file = NULL;
    TRY(new_file_open(path, &file));
    AUTO_FREE struct npy_output *outputs = NULL;
    TRY(NEW(outputs, tensors->list.count));
    gdbg_status *status = write_archive(tensors, outputs, file->stream);
    for (size_t i = 0; i < tensors->list.count; i++) npy_output_free(&outputs[i]);
    return status ? status_prefix(status, "cannot write %s", path) : new_file_commit(file);
}
