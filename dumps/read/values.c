// Reads the value of a dump's entry back from its file.
#include "dumps/read/reader.h"

#include "dumps/format/layout.h"
#include "dumps/format/tfdbg_files.h"
#include "dumps/read/common/reading.h"
#include "proto/crc32c.h"
#include "runtime/graph/names.h"
#include "runtime/graph/weights.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

// `file` is NULL if `message` is given.
static gdbg_status *decode(const struct mapped_file *file, struct bytes message, const struct dump_entry *entry,
                           gdbg_tensor **out) {
    struct tensor_proto proto = {0};
    struct shape shape = dump_entry_shape(entry);
    if (file) TRY(tfdbg_find_tensor(file->bytes, &message));
    TRY(tensor_proto_open(message, &proto));
    if (proto.dtype != entry->dtype || !shape_equal(&proto.shape, &shape)) {
        return INVALID("it holds %s %s, where %s %s is expected", dtype_name(proto.dtype), SHAPE_TEXT(&proto.shape),
                       dtype_name(entry->dtype), SHAPE_TEXT(&shape));
    }
    return read_whole_tensor(&proto, file, out);
}

static gdbg_status *read_file(const char *path, const struct dump_entry *entry, gdbg_tensor **out) {
    AUTO(mapped_file) file = NULL;
    TRY(regular_file_open(path, &file));
    AUTO(gdbg_tensor) value = NULL;
    AUTO(gdbg_status) problem = decode(file, (struct bytes){0}, entry, &value);
    TRY(mapped_file_check(file, NULL));
    if (!problem) *out = STEAL(value);
    if (!problem || is_fatal(problem)) return STEAL(problem);
    return status_new(GDBG_DATA_LOSS, "%s is damaged: %s", path, problem->message);
}

static gdbg_status *read_message(const struct dump_entry *entry, gdbg_tensor **out) {
    const struct dump_source *source = entry->source;
    AUTO(gdbg_tensor) value = NULL;
    AUTO(gdbg_status) problem = decode(NULL, source->message, entry, &value);
    if (crc32c_extend(0, source->message) != source->sum)
        return status_new(GDBG_DATA_LOSS, "the file %s has changed since the dump was opened", source->path);
    if (!problem) *out = STEAL(value);
    return STEAL(problem);
}

static gdbg_status *read_part(const char *path, uint64_t offset, char *to, size_t size) {
    int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (file < 0) return status_errno(errno, "%s", path);
    ssize_t got = pread(file, to, size, (off_t)offset);
    int error = errno;
    close(file);
    if (got < 0) return status_errno(error, "%s", path);
    return (size_t)got == size ? NULL : status_new(GDBG_DATA_LOSS, "%s ends before it", path);
}

static gdbg_status *read_packed(const char *path, struct packed_place place, const struct dump_entry *entry,
                                gdbg_tensor **out) {
    AUTO_FREE char *contents = memory_alloc(place.size, 1);
    TRY(ALLOCATED(contents));
    TRY(read_part(path, place.offset, contents, place.size));
    struct bytes message = {0};
    AUTO(gdbg_status) problem = tfdbg_find_tensor((struct bytes){contents, place.size}, &message);
    if (!problem) problem = decode(NULL, message, entry, out);
    if (!problem || is_fatal(problem)) return STEAL(problem);
    return status_new(GDBG_DATA_LOSS, "%s is damaged: %s", path, problem->message);
}

// The entry may be a copy, but its time is its own.
static struct packed_place place_of(const struct dump *dump, const struct dump_entry *entry) {
    if (!dump->storage->is_packed) return (struct packed_place){0};
    size_t low = 0;
    for (size_t high = dump->entries.count; low + 1 < high;) {
        size_t middle = low + (high - low) / 2;
        *(dump->entries.items[middle].time <= entry->time ? &low : &high) = middle;
    }
    return dump->storage->places.items[low];
}

static gdbg_status *read_stored(const struct dump *dump, const struct dump_entry *entry, gdbg_tensor **out) {
    const struct dump_source *source = entry->source;
    if (source) return source->message.data ? read_message(entry, out) : read_file(source->path, entry, out);
    struct packed_place place = place_of(dump, entry);
    if (place.constant) {
        TRY(model_check_weights(dump->model, NULL));
        *out = tensor_retain(place.constant);
        return NULL;
    }
    if (dump->storage->written) TRY(dump->storage->await_files(dump->storage->written));
    SCOPED(text) name = {0}, path = {0};
    if (!place.size) dump_entry_path(dump, entry, &name);
    text_printf(&path, "%s/%s", dump->folder, place.size ? PACK_FILE : text_string(&name));
    TRY(text_status(&name));
    TRY(text_status(&path));
    return place.size ? read_packed(path.data, place, entry, out) : read_file(path.data, entry, out);
}

static gdbg_status *read_value(const struct dump *dump, const struct dump_entry *entry, gdbg_tensor **out) {
    switch (entry->value) {
    case DUMP_OVER_LIMIT: return status_new(GDBG_UNAVAILABLE, "only its summary was kept, to stay within --dump-limit");
    case DUMP_UNINITIALISED: return status_new(GDBG_FAILED_PRECONDITION, "it is not initialised");
    case DUMP_OPAQUE: return INVALID("it is a %s, whose contents are not dumped", dtype_name(entry->dtype));
    case DUMP_SUMMARY: return status_new(GDBG_UNAVAILABLE, "TensorFlow was not asked to dump its value");
    case DUMP_DAMAGED: return status_new(GDBG_DATA_LOSS, "%s", entry->description);
    default: return read_stored(dump, entry, out);
    }
}

gdbg_status *dump_read_tensor(const struct dump *dump, const struct dump_entry *entry, gdbg_tensor **out) {
    return status_prefix(read_value(dump, entry, out), "cannot read %s%s", EDGE_ARGS(entry->tensor));
}
