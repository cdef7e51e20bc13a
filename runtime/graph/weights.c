#include "runtime/graph/weights.h"

static void weights_file_destroy(struct object *object) { mapped_file_close(((struct weights_file *)object)->file); }

static const struct object_type weights_file_type = {"weights file", sizeof(struct weights_file),
                                                     .destroy = weights_file_destroy};

gdbg_status *model_open_weights(struct model *model, const char *path, struct weights_file **out) {
    TRY(VEC_RESERVE(&model->weights_files, 1));
    struct weights_file *weights = object_new(&weights_file_type);
    TRY(ALLOCATED(weights));
    AUTO(object) owned = &weights->object;
    TRY(mapped_file_open(path, &weights->file));
    TRY(input_files_add(&model->files, path, INPUT_MODEL));
    model->weights_files.items[model->weights_files.count++] = STEAL(owned);
    *out = weights;
    return NULL;
}

gdbg_status *model_check_weights(const struct model *model, gdbg_status *outcome) {
    for (size_t i = 0; i < model->weights_files.count; i++) {
        const struct mapped_file *file = ((const struct weights_file *)model->weights_files.items[i])->file;
        if (status_ok(mapped_file_check(file, NULL))) continue;
        status_free(outcome);
        return status_new(GDBG_DATA_LOSS, "%s, which holds the model's weights, has changed; open the model again",
                          file->path);
    }
    return outcome;
}
