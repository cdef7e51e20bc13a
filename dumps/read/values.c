// Reads the value of a dump's entry back from its file.
#include "dumps/read/reader.h"

#include "dumps/format/tfdbg_files.h"
#include "dumps/read/common/reading.h"
#include "proto/crc32c.h"
#include "runtime/graph/names.h"

// `file` is NULL if the entry's source has the message.
static gdbg_status *decode(const struct mapped_file *file, const struct dump_entry *entry, gdbg_tensor **out) {
    struct bytes message = entry->source ? entry->source->message : (struct bytes){0};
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
    AUTO(gdbg_status) problem = decode(file, entry, &value);
    TRY(mapped_file_check(file, NULL));
    if (!problem) *out = STEAL(value);
    if (!problem || is_fatal(problem)) return STEAL(problem);
    return status_new(GDBG_DATA_LOSS, "%s is damaged: %s", path, problem->message);
}

static gdbg_status *read_message(const struct dump_entry *entry, gdbg_tensor **out) {
    const struct dump_source *source = entry->source;
    AUTO(gdbg_tensor) value = NULL;
    AUTO(gdbg_status) problem = decode(NULL, entry, &value);
    if (crc32c_extend(0, source->message) != source->sum)
        return status_new(GDBG_DATA_LOSS, "the file %s has changed since the dump was opened", source->path);
    if (!problem) *out = STEAL(value);
    return STEAL(problem);
}

static gdbg_status *read_stored(const struct dump *dump, const struct dump_entry *entry, gdbg_tensor **out) {
    const struct dump_source *source = entry->source;
    if (source) return source->message.data ? read_message(entry, out) : read_file(source->path, entry, out);
    if (dump->storage->written) dump->storage->await_files(dump->storage->written);
    SCOPED(text) name = {0}, path = {0};
    dump_entry_path(dump, entry, &name);
    text_printf(&path, "%s/%s", dump->folder, text_string(&name));
    TRY(text_status(&name));
    TRY(text_status(&path));
    return read_file(path.data, entry, out);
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
