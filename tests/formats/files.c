#include "tests/formats/files.h"

#include "base/file.h"
#include "base/path.h"
#include "runtime/graph/names.h"

const char *scratch_bytes(const char *name, struct bytes contents) {
    SCOPED(arena) arena = {0};
    const char *path = scratch_path(name);
    assert_ok(folder_create(path_folder(&arena, path), 0700));
    remove(path); // some file systems wait for the disk when a file is replaced
    assert_ok(file_write(path, contents));
    return path;
}

const char *scratch_copy(const char *name, const char *source) {
    AUTO(mapped_file) file = NULL;
    assert_ok(mapped_file_open(source, &file));
    return scratch_bytes(name, file->bytes);
}

gdbg_status *opened_try(const char *path, const struct load_options *options, struct opened *out) {
    TRY(model_load(path, options, &out->model));
    TRY(session_new(out->model, &(struct session_options){.threads = 1}, &out->session));
    return session_start_up(out->session);
}

struct opened opened_from(const char *path, const struct load_options *options) {
    struct opened opened = {0};
    assert_ok(opened_try(path, options, &opened));
    return opened;
}

void opened_free(struct opened *opened) {
    session_free(opened->session);
    model_free(opened->model);
}

gdbg_status *open_failure(const char *path, const struct load_options *options) {
    SCOPED(opened) opened = {0};
    return opened_try(path, options, &opened);
}

gdbg_status *opened_fetch(const struct opened *opened, const char *name, gdbg_tensor **out) {
    struct edge fetch = {0};
    TRY(model_find_tensor(opened->model, name, &fetch));
    return session_run(opened->session, &(struct run_request){.fetches = &fetch, .fetch_count = 1}, NULL, out);
}
