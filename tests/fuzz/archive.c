#include "tests/fuzz/archive.h"

#include "base/file.h"
#include "base/path.h"
#include "tests/support/check.h"

#define MARK "\n==> "

enum { LONGEST_NAME = 1000 }; // so that the sandbox can be emptied by path

// Takes what comes before `separator` from `*rest`, and drops the separator.
static struct bytes take_until(struct bytes *rest, const char *separator) {
    const char *found = memmem(rest->data, rest->size, separator, strlen(separator));
    struct bytes part = {rest->data, found ? (size_t)(found - rest->data) : rest->size};
    size_t used = part.size + (found ? strlen(separator) : 0);
    *rest = (struct bytes){rest->data + used, rest->size - used};
    return part;
}

static gdbg_status *write_member(struct bytes member) {
    SCOPED(arena) arena = {0};
    struct bytes name = take_until(&member, "\n");
    const char *path = arena_string(&arena, (struct bytes){name.data, MIN(name.size, LONGEST_NAME)});
    const char *folder = path ? path_folder(&arena, path) : NULL;
    TRY(ALLOCATED(folder));
    TRY(folder_create(folder, 0700));
    return file_write(path, member);
}

struct bytes archive_unpack(struct bytes archive) {
    struct bytes opening = take_until(&archive, MARK);
    while (archive.size) status_free(write_member(take_until(&archive, MARK)));
    return opening;
}

void archive_add(struct text *archive, const char *name, struct bytes contents) {
    text_printf(archive, MARK "%s\n", name);
    text_append(archive, contents.data, contents.size);
}

void archive_add_copy(struct text *archive, const char *name, const char *path) {
    if (!path_is_folder(path)) {
        AUTO(mapped_file) file = NULL;
        assert_ok(mapped_file_open(path, &file));
        archive_add(archive, name, file->bytes);
        return;
    }
    SCOPED(arena) arena = {0};
    struct path_list inner = {0};
    assert_ok(folder_list(&arena, path, "*", &inner));
    for (size_t i = 0; i < inner.count; i++)
        archive_add_copy(archive, path_join(&arena, name, path_name(inner.items[i])), inner.items[i]);
}
