#include "runtime/codecs/npy.h"

#include "base/file.h"
#include "runtime/codecs/npy_format.h"

static gdbg_status *read_memory(void *context, void *to, size_t size) {
    const char **position = context;
    memcpy(to, *position, size);
    *position += size;
    return NULL;
}

gdbg_status *npy_read(const char *path, gdbg_tensor **out) {
    AUTO(mapped_file) file = NULL;
    TRY(mapped_file_open(path, &file));
    const char *position = file->bytes.data;
    AUTO(gdbg_tensor) tensor = NULL;
    struct npy_input input = {read_memory, &position, file->bytes.size};
    TRY(mapped_file_check(file, status_prefix(npy_decode(&input, &tensor), "%s", path)));
    *out = STEAL(tensor);
    return NULL;
}

gdbg_status *npy_write(const char *path, gdbg_tensor *tensor) {
    SCOPED(npy_output) output = {0};
    TRY(status_prefix(npy_encode(tensor, &output), "cannot write %s", path));
    AUTO(new_file) file = NULL;
    TRY(new_file_open(path, &file));
    fwrite(output.header.data, 1, output.header.size, file->stream);
    TRY(stream_write(file->stream, (struct bytes){output.body->data, tensor_size(output.body)}));
    return new_file_commit(file);
}

gdbg_status *named_tensors_add(struct named_tensors *tensors, const char *name, gdbg_tensor *tensor) {
    TRY(VEC_RESERVE(&tensors->list, 1));
    char *copy = memory_string(bytes_of(name));
    TRY(ALLOCATED(copy));
    tensors->list.items[tensors->list.count++] = (struct named_tensor){copy, tensor_retain(tensor)};
    return NULL;
}

void named_tensors_free(struct named_tensors *tensors) {
    for (size_t i = 0; i < tensors->list.count; i++) {
        free(tensors->list.items[i].name);
        tensor_release(tensors->list.items[i].tensor);
    }
    free(tensors->list.items);
    *tensors = (struct named_tensors){0};
}
