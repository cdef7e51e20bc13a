#include "runtime/kernels/io/data_file.h"

#include "base/vec.h"
#include "runtime/kernels/strings/string_tools.h"
#include "runtime/state/file_log.h"

#define ZLIB_CONST
#include <zlib.h>

enum { INFLATE_STEP = 1 << 16, GZIP_HEADER_BITS = 16 };

struct data_file {
    struct object object;
    struct mapped_file *stored;
    enum compression compression;

    z_stream stream;
    size_t consumed;  // of the stored bytes
    VEC(char) window; // the inflated bytes from `window_start` on
    size_t window_start;
    int outcome; // Z_OK while there is more to inflate
};

static void data_file_destroy(struct object *object) {
    struct data_file *file = (struct data_file *)object;
    inflateEnd(&file->stream);
    free(file->window.items);
    mapped_file_close(file->stored);
}

static const struct object_type data_file_type = {"file", sizeof(struct data_file), .destroy = data_file_destroy};

gdbg_status *path_from_bytes(struct bytes name, char **out) {
    if (name.size && memchr(name.data, '\0', name.size))
        return INVALID("the file name that starts '%.*s' has a NUL in it", BYTES_ARGS(name));
    return ALLOCATED(*out = memory_string(name));
}

static void *zlib_alloc(void *context, unsigned count, unsigned size) {
    (void)context;
    return memory_alloc(count, size);
}

static void zlib_free(void *context, void *block) {
    (void)context;
    free(block);
}

gdbg_status *data_file_open(const struct kernel_env *env, struct bytes name, enum compression compression,
                            struct data_file **out) {
    AUTO(data_file) file = object_new(&data_file_type);
    TRY(ALLOCATED(file));
    AUTO_FREE char *path = NULL;
    TRY(path_from_bytes(name, &path));
    TRY(file_log_open(env->file_log, env->replaying, path, &file->stored));
    file->compression = compression;
    if (compression != COMPRESSION_NONE) {
        file->stream = (z_stream){.zalloc = zlib_alloc, .zfree = zlib_free};
        int window_bits = MAX_WBITS + (compression == COMPRESSION_GZIP ? GZIP_HEADER_BITS : 0);
        if (inflateInit2(&file->stream, window_bits) != Z_OK) return status_no_memory();
    }
    *out = STEAL(file);
    return NULL;
}

gdbg_status *data_file_check(const struct kernel_env *env, const struct data_file *file, gdbg_status *outcome) {
    AUTO(gdbg_status) owned = outcome;
    TRY(file_log_continue(env->file_log, env->replaying, file->stored));
    return STEAL(owned);
}

struct data_file *data_file_retain(struct data_file *file) {
    return (struct data_file *)object_retain((struct object *)file);
}

void data_file_release(struct data_file *file) { object_release((struct object *)file); }

const char *data_file_path(const struct data_file *file) { return file->stored->path; }

static void rewind_stream(struct data_file *file) {
    inflateReset(&file->stream);
    file->consumed = file->window_start = file->window.count = 0;
    file->outcome = Z_OK;
}

static void forget_before(struct data_file *file, size_t offset) {
    size_t size = MIN(offset - file->window_start, file->window.count);
    if (size == 0) return;
    file->window.count -= size;
    file->window_start += size;
    memmove(file->window.items, file->window.items + size, file->window.count);
}

static gdbg_status *inflate_more(struct data_file *file) {
    TRY(VEC_RESERVE(&file->window, INFLATE_STEP));
    struct bytes rest = bytes_after(file->stored->bytes, file->consumed);
    z_stream *stream = &file->stream;
    unsigned offered = (unsigned)MIN(rest.size, INFLATE_STEP);
    stream->next_in = (const Bytef *)rest.data;
    stream->avail_in = offered;
    stream->next_out = (Bytef *)file->window.items + file->window.count;
    stream->avail_out = INFLATE_STEP;
    file->outcome = file->stored->bytes.size ? inflate(stream, Z_NO_FLUSH) : Z_STREAM_END;
    file->consumed += offered - stream->avail_in;
    file->window.count += INFLATE_STEP - stream->avail_out;
    // gzip files may be joined end to end.
    if (file->outcome == Z_STREAM_END && file->compression == COMPRESSION_GZIP &&
        file->consumed < file->stored->bytes.size) {
        file->outcome = inflateReset(stream);
    }
    if (file->outcome != Z_MEM_ERROR) return NULL;
    rewind_stream(file);
    return status_no_memory();
}

static gdbg_status *damage(const struct data_file *file) {
    const char *format = file->compression == COMPRESSION_GZIP ? "gzip" : "zlib";
    if (file->outcome == Z_BUF_ERROR)
        return status_new(GDBG_DATA_LOSS, "%s: its %s data is truncated", data_file_path(file), format);
    return status_new(GDBG_DATA_LOSS, "%s: it is not %s data, or is corrupt (%s)", data_file_path(file), format,
                      file->stream.msg ? file->stream.msg : zError(file->outcome));
}

gdbg_status *data_file_view(struct data_file *file, size_t offset, size_t size, struct bytes *out) {
    struct bytes known = file->stored->bytes;
    if (file->compression != COMPRESSION_NONE) {
        if (offset < file->window_start) rewind_stream(file);
        size_t end = offset + MIN(size, SIZE_MAX - offset);
        while (file->window_start + file->window.count < end && file->outcome != Z_STREAM_END) {
            if (file->outcome != Z_OK) return damage(file);
            forget_before(file, offset);
            TRY(inflate_more(file));
        }
        known = (struct bytes){file->window.items, file->window.count};
        offset -= file->window_start;
    }
    *out = bytes_after(known, MIN(offset, known.size));
    return NULL;
}

bool data_file_line(const struct data_file *file, size_t *offset, struct bytes *line) {
    *line = bytes_after(file->stored->bytes, *offset);
    const char *newline = line->size ? memchr(line->data, '\n', line->size) : NULL;
    if (newline) line->size = (size_t)(newline - line->data);
    *offset += line->size + (newline != NULL);
    if (line->size && line->data[line->size - 1] == '\r') line->size--;
    return newline || line->size;
}
