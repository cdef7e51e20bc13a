#include "runtime/graph/source.h"

#include "base/file.h"
#include "runtime/graph/model.h"

#include <ctype.h>
#include <sys/stat.h>

struct source_stack node_stack(const struct node *node) {
    return node->stack ? *node->stack : (struct source_stack){0};
}

const struct source_frame *node_user_frame(const struct node *node) {
    struct source_stack stack = node_stack(node);
    for (size_t i = stack.count; i-- > 0;) {
        if (!stack.frames[i]->file->is_library) return stack.frames[i];
    }
    return NULL;
}

// Text

gdbg_status *source_file_text(const struct source_file *file, struct text *out) {
    enum { LARGEST_SOURCE = 16 << 20 };
    struct stat info;
    if (file->text.size) {
        text_append(out, file->text.data, file->text.size);
        return text_status(out);
    }
    if (stat(file->path, &info) != 0 || !S_ISREG(info.st_mode) || info.st_size == 0 || info.st_size > LARGEST_SOURCE)
        return status_new(GDBG_NOT_FOUND, "the text of %s was not recorded, and is not on this machine", file->path);
    AUTO(mapped_file) local = NULL;
    TRY(mapped_file_open(file->path, &local));
    text_append(out, local->bytes.data, local->bytes.size);
    return text_status(out);
}

struct bytes source_next_line(struct bytes *text) {
    const char *end = text->size ? memchr(text->data, '\n', text->size) : NULL;
    struct bytes line = {text->data, end ? (size_t)(end - text->data) : text->size};
    *text = end ? (struct bytes){end + 1, text->size - line.size - 1} : (struct bytes){0};
    if (line.size && line.data[line.size - 1] == '\r') line.size--;
    return line;
}

void source_frame_code(const struct source_frame *frame, struct text *out) {
    SCOPED(text) whole = {0};
    struct bytes line = frame->code ? bytes_of(frame->code) : (struct bytes){0};
    if (!line.size && status_ok(source_file_text(frame->file, &whole))) {
        struct bytes rest = text_bytes(&whole);
        for (int number = 1; number < frame->line && rest.size; number++) source_next_line(&rest);
        if (frame->line > 0) line = source_next_line(&rest);
    }
    while (line.size && isspace((unsigned char)*line.data)) line = (struct bytes){line.data + 1, line.size - 1};
    text_append(out, line.data, line.size);
}

// Files

// Whether some part of the path, from the start of a name on, is `folders`.
static bool passes_through(const char *path, const char *folders) {
    for (const char *at = path; (at = strstr(at, folders)); at++) {
        if (at == path || at[-1] == '/') return true;
    }
    return false;
}

// A folder that is merely called tensorflow, keras or torch may well be the user's own.
static bool is_library(const char *path) {
    static const char *const folders[] = {
        "tensorflow/python/", "tensorflow/contrib/", "tensorflow_core/", "tensorflow_estimator/",
        "tf_keras/",          "keras/src/",          "keras/engine/",    "keras/layers/",
        "site-packages/",     "dist-packages/",      "torch/_",          "torch/fx/",
        "torch/jit/",         "torch/nn/",           "torch/onnx/",      "torch/utils/",
    };
    for (size_t i = 0; i < ARRAY_SIZE(folders); i++) {
        if (passes_through(path, folders[i])) return true;
    }
    bool is_standard = strstr(path, "/lib/python");
    return is_standard || strstr(path, "__autograph_generated_file") ||
           bytes_start_with(bytes_of(path), bytes_of("<frozen "));
}

gdbg_status *model_source_file(struct model *model, struct bytes path, struct source_file **out) {
    struct source_file *file = strmap_get(&model->source_files_by_path, path);
    if (!file) {
        TRY(ARENA_NEW(&model->arena, file, 1));
        TRY(ALLOCATED(file->path = arena_string(&model->arena, path)));
        file->id = model->source_files.count;
        file->is_library = is_library(file->path);
        TRY(VEC_PUSH(&model->source_files, file));
        TRY(strmap_put(&model->source_files_by_path, (struct bytes){file->path, path.size}, file));
    }
    *out = file;
    return NULL;
}
