#include "src/job/tensor_files.h"

#include "base/path.h"
#include "runtime/import/onnx/model.h"

#define INPUT_PREFIX "input_"

bool is_tensor_file(const struct model *model, const char *path) {
    const char *extension = strrchr(path, '.');
    return model->dialect == DIALECT_ONNX && ((extension && strcmp(extension, ".pb") == 0) || path_is_folder(path));
}

// The inputs that have defaults are not counted. NULL if the file's name tells of none.
static const char *input_by_number(const struct model *model, const char *path) {
    const char *name = path_name(path);
    if (!bytes_start_with(bytes_of(name), bytes_of(INPUT_PREFIX))) return NULL;
    const char *digits = name + strlen(INPUT_PREFIX);
    char *end = NULL;
    long number = strtol(digits, &end, 10);
    for (size_t i = 0; end != digits && *end == '.' && i < model->inputs.count; i++) {
        const struct node *input = model->inputs.items[i].tensor.node;
        if (node_is_placeholder(input) && number-- == 0) return input->name;
    }
    return NULL;
}

static gdbg_status *load_file(const struct model *model, const char *path, struct named_tensors *out) {
    AUTO(gdbg_tensor) tensor = NULL;
    SCOPED(text) own_name = {0};
    TRY(onnx_load_tensor(path, &own_name, &tensor));
    const char *name = own_name.size ? own_name.data : input_by_number(model, path);
    if (name) return named_tensors_add(out, name, tensor);
    SCOPED(text) word = {0};
    text_add_shell_word(&word, path);
    return INVALID("%s: nothing says which input it is for; give it as `--feed NAME=%s`", path, text_string(&word));
}

gdbg_status *tensor_files_load(const struct model *model, const char *path, struct named_tensors *out) {
    if (!path_is_folder(path)) return load_file(model, path, out);
    SCOPED(arena) arena = {0};
    struct path_list files = {0};
    TRY(folder_list(&arena, path, INPUT_PREFIX "*.pb", &files));
    if (!files.count) return status_new(GDBG_NOT_FOUND, "%s: the folder has no files such as input_0.pb", path);
    for (size_t i = 0; i < files.count; i++) TRY(load_file(model, files.items[i], out));
    return NULL;
}
