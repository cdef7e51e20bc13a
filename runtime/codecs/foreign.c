#include "runtime/codecs/foreign.h"

#include "base/path.h"

#include <fnmatch.h>

struct foreign_format {
    size_t offset;
    const char *magic;
    const char *clue; // must also be near the start; may be NULL
    const char *message;
};

static const char web_page[] = "this is a web page, not the file that it links to; download the raw file";
static const char pytorch[] =
    "this is a PyTorch file, which gdbg cannot run; write the model out with torch.onnx.export";
#define KERAS_ADVICE "export it as a SavedModel in Python: keras.models.load_model(FILE).export(FOLDER)"
#define ZIP_MAGIC "PK\3\4"

static const struct foreign_format stand_ins[] = {
    {0, "version https://git-lfs", NULL,
     "this is a Git LFS pointer, not the file itself; fetch it with `git lfs pull`"},
    {0, "/annex/objects/", NULL, "this is a git-annex pointer, not the file itself; fetch it with `git annex get`"},
    {0, "", "<!DOCTYPE html", web_page},
    {0, "", "<!doctype html", web_page},
    {0},
};

static const struct foreign_format formats[] = {
    {4, "TFL3", NULL,
     "this is a TensorFlow Lite model, which gdbg cannot run; open the SavedModel or GraphDef that it was made from"},
    {0, "\x89HDF\r\n", NULL, "this is a Keras HDF5 file, which holds no graph; " KERAS_ADVICE},
    {0, ZIP_MAGIC, "metadata.json", "this is a .keras archive, which holds no graph; " KERAS_ADVICE},
    {0, ZIP_MAGIC, "config.json", "this is a .keras archive, which holds no graph; " KERAS_ADVICE},
    {0, ZIP_MAGIC, "data.pkl", pytorch},
    {0, ZIP_MAGIC, "/data/0", pytorch},
    {0, "\x80\x02\x8a\x0a\x6c\xfc", NULL, pytorch},
    {0, ZIP_MAGIC, ".npy", "this is an .npz file of arrays, not a model; to feed them, use --feeds"},
    {0, "\x93NUMPY", NULL, "this is an .npy array, not a model; to feed it, use --feed"},
    {0, ZIP_MAGIC, NULL, "this is a zip archive; unpack it first"},
    {0, "\x1f\x8b", NULL, "this file is compressed with gzip; unpack it first"},
    {257, "ustar", NULL, "this is a tar archive; unpack it first"},
    {8, "{\"", "data_offsets", "this is a safetensors file, which holds weights but no graph"},
    {0, "\xff\xfe", NULL, "this text is in UTF-16; convert it to UTF-8"},
    {0},
};

static gdbg_status *refuse_listed(const struct foreign_format *format, struct bytes file) {
    enum { CLUE_RANGE = 512 };
    for (; format->magic; format++) {
        if (file.size <= format->offset) continue;
        struct bytes rest = {file.data + format->offset, file.size - format->offset};
        if (!bytes_start_with(rest, bytes_of(format->magic))) continue;
        if (!format->clue || memmem(file.data, MIN(file.size, CLUE_RANGE), format->clue, strlen(format->clue))) {
            return INVALID("%s", format->message);
        }
    }
    return NULL;
}

gdbg_status *foreign_refuse_stand_in(struct bytes file) { return refuse_listed(stand_ins, file); }

gdbg_status *foreign_refuse_by_name(const char *path, struct bytes file) {
    static const struct {
        const char *pattern, *message;
    } names[] = {
        {"*.cpb", "this is a SavedModel in TensorFlow's experimental chunked format, which gdbg cannot read; save it "
                  "without experimental_image_format"},
        {"*.weights.h5", "this file holds only the weights of a Keras model, and no graph; in Python, build the model, "
                         "then call model.load_weights(FILE) and model.export(FOLDER)"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        if (fnmatch(names[i].pattern, path_name(path), 0) != 0) continue;
        TRY(foreign_refuse_stand_in(file));
        return INVALID("%s", names[i].message);
    }
    return NULL;
}

gdbg_status *foreign_refuse(struct bytes file) {
    TRY(refuse_listed(stand_ins, file));
    return refuse_listed(formats, file);
}
