#include "runtime/import/load.h"

#include "runtime/graph/builder.h"
#include "runtime/import/graph_def.h"

gdbg_status *model_load(const char *path, const struct load_options *options, struct model **out) {
    (void)options;
    AUTO(mapped_file) file = NULL;
    TRY(mapped_file_open(path, &file));
    AUTO(model) model = NULL;
    TRY(model_new(&model));
    TRY(ALLOCATED(model->path = arena_string(&model->arena, bytes_of(path))));
    model->format = "binary GraphDef";
    TRY(status_prefix(graph_def_import(model, file->bytes, file), "%s", path));
    TRY(status_prefix(model_link(model), "%s", path));
    *out = STEAL(model);
    return NULL;
}
