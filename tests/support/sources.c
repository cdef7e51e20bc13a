#include "tests/support/sources.h"

#include "base/file.h"
#include "base/path.h"
#include "tests/support/check.h"

void list_sources(struct arena *arena, const char *folder, name_list *out) {
    struct path_list entries = {0};
    assert_ok(folder_list(arena, folder, "*", &entries));
    for (size_t i = 0; i < entries.count; i++) {
        const char *path = entries.items[i], *dot = strrchr(path, '.');
        if (path_is_folder(path)) {
            list_sources(arena, path, out);
        } else if (dot && (strcmp(dot, ".c") == 0 || strcmp(dot, ".h") == 0 || strcmp(dot, ".cc") == 0)) {
            assert_ok(VEC_PUSH(out, path));
        }
    }
}
