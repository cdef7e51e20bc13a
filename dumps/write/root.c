#include "dumps/write/root.h"

#include "dumps/format/index.h"
#include "dumps/write/folder_cursor.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <unistd.h>

static gdbg_status *check_unused(const char *title, const char *path) {
    if (!*path) return INVALID("%s's name is empty", title);
    struct stat info;
    if (lstat(path, &info) != 0) return errno == ENOENT ? NULL : status_errno(errno, "%s %s", title, path);
    if (!path_is_folder(path)) return status_new(GDBG_ALREADY_EXISTS, "%s %s is not a folder", title, path);
    DIR *folder = opendir(path);
    if (!folder) return status_errno(errno, "%s %s", title, path);
    const struct dirent *entry = NULL;
    do {
        entry = readdir(folder); // NOLINT(concurrency-mt-unsafe): the stream is this thread's alone
    } while (entry && (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0));
    bool is_empty = !entry;
    closedir(folder);
    if (!is_empty) return status_new(GDBG_ALREADY_EXISTS, "%s %s is not empty", title, path);
    return access(path, W_OK | X_OK) == 0 ? NULL : status_errno(errno, "cannot write in %s %s", title, path);
}

gdbg_status *dump_root_init_as(struct dump_root *root, const char *title, const char *path) {
    *root = (struct dump_root){.is_default = !path, .title = title, .descriptor = -1};
    if (!path) return NULL;
    TRY(check_unused(title, path));
    struct bytes trimmed = bytes_of(path);
    while (trimmed.size > 1 && path[trimmed.size - 1] == '/') trimmed.size--;
    return ALLOCATED(root->path = memory_string(trimmed));
}

gdbg_status *dump_root_init(struct dump_root *root, const char *path, struct thread_pool *pool) {
    gdbg_status *status = dump_root_init_as(root, "the dump root", path);
    root->pool = pool;
    return status;
}

static void forget_folder(struct dump_root *root) {
    if (root->descriptor >= 0) close(root->descriptor);
    root->descriptor = -1;
}

void dump_root_free(struct dump_root *root) {
    forget_folder(root);
    free(root->path);
    free(root->created.items);
}

// Creating

static gdbg_status *create_default(struct dump_root *root) {
    const char *temporary = secure_getenv("TMPDIR");
    if (!temporary || !*temporary) temporary = P_tmpdir;
    SCOPED(text) path = {0};
    text_printf(&path, "%s/gdbg_XXXXXX", temporary);
    TRY(text_status(&path));
    root->created.count = 0;
    TRY(VEC_RESERVE(&root->created, 1));
    if (!mkdtemp(path.data)) return status_errno(errno, "cannot create %s in %s", root->title, temporary);
    free(root->path);
    root->path = STEAL(path.data);
    return VEC_PUSH(&root->created, path.size);
}

static gdbg_status *create_named(struct dump_root *root) {
    char *path = root->path;
    for (size_t end = 1, length = strlen(path); end <= length; end++) {
        if (end < length && path[end] != '/') continue;
        TRY(VEC_RESERVE(&root->created, 1));
        path[end] = '\0';
        int error = mkdir(path, S_IRWXU) == 0 ? 0 : errno;
        bool usable = !error || path_is_folder(path);
        path[end] = end < length ? '/' : '\0';
        if (!usable) return status_errno(error, "cannot create %s %s", root->title, path);
        if (!error) TRY(VEC_PUSH(&root->created, end));
    }
    return NULL;
}

gdbg_status *dump_root_create(struct dump_root *root) {
    TRY(root->is_default ? create_default(root) : create_named(root));
    root->descriptor = open(root->path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    return root->descriptor >= 0 ? NULL : status_errno(errno, "%s %s", root->title, root->path);
}

// Returns 0 or an errno value.
static int start_index(int folder, int *out) {
    int index = openat(folder, INDEX_FILE, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (index < 0) return errno;
    if (dprintf(index, INDEX_HEADING "%d\n", INDEX_VERSION) < 0) {
        int error = errno;
        close(index);
        return error;
    }
    *out = index;
    return 0;
}

gdbg_status *dump_root_add_run(struct dump_root *root, const char *name, int *folder, int *index) {
    if (root->descriptor < 0) TRY(dump_root_create(root));
    if (!path_exists(root->path) || mkdirat(root->descriptor, name, S_IRWXU) != 0) {
        if (errno != ENOENT) return status_errno(errno, "cannot write in the dump root %s", root->path);
        forget_folder(root);
        return status_new(GDBG_NOT_FOUND, "the dump root %s has vanished; the next run will make a new one",
                          root->path);
    }
    int opened = folder_open_at(root->descriptor, name), error = opened < 0 ? errno : start_index(opened, index);
    if (!error) {
        *folder = opened;
        return NULL;
    }
    if (opened >= 0) close(opened);
    dump_root_remove_run(root, name);
    return status_errno(error, "cannot write in the dump root %s", root->path);
}

// Removing

// Removing a file costs far more than reading of it, so each thread reads the whole index and takes some stretches.
enum { MOST_REMOVERS = 4, STRETCH = 2048 };

struct removal {
    const struct dump_root *root;
    const char *name;
    int folder;
    size_t shares;
    bool is_packed;
    atomic_bool moved;
};

static gdbg_status *remove_indexed_files(const struct removal *removal, size_t share) {
    SCOPED(text) path = {0};
    text_printf(&path, "%s/%s/" INDEX_FILE, removal->root->path, removal->name);
    TRY(text_status(&path));
    SCOPED(index_reader) reader = {0};
    TRY(index_reader_open(&reader, path.data));
    SCOPED(folder_cursor) cursor = {removal->folder, CURSOR_REMOVES};
    for (size_t count = 0;; count++) {
        struct index_item item;
        TRY(index_next(&reader, &item));
        if (item.kind == ITEM_NONE) return text_status(&path);
        if (removal->is_packed && item.kind == ITEM_TENSOR && goes_in_pack(item.numbers[TENSOR_FILE_SIZE])) continue;
        if (count / STRETCH % removal->shares != share || !index_item_path(&reader, &item, &path)) continue;
        const char *file = NULL;
        int holder = folder_cursor_enter(&cursor, path.data, &file);
        if (holder >= 0) unlinkat(holder, file, 0);
    }
}

static void remove_share(void *context, struct tile tile) {
    struct removal *removal = context;
    // With nobody to tell, a want of memory gets one more try; what a damaged index no longer names has to stay.
    AUTO(gdbg_status) problem = remove_indexed_files(removal, tile.begin);
    if (problem && problem->code == GDBG_RESOURCE_EXHAUSTED) status_free(remove_indexed_files(removal, tile.begin));
    if (problem && problem->code == GDBG_NOT_FOUND) removal->moved = true;
}

void dump_root_remove_run(const struct dump_root *root, const char *name) {
    int folder = folder_open_at(root->descriptor, name);
    if (folder < 0) return;
    struct removal removal = {root, name, folder, (size_t)MIN(thread_pool_size(root->pool), MOST_REMOVERS)};
    removal.is_packed = fstatat(folder, PACK_FILE, &(struct stat){0}, AT_SYMLINK_NOFOLLOW) == 0;
    parallel_for(root->pool, removal.shares, 1, remove_share, &removal);
    // A root that has been moved away is the user's now.
    if (!removal.moved) {
        unlinkat(folder, MODEL_FILE, 0);
        unlinkat(folder, PACK_FILE, 0);
        unlinkat(folder, INDEX_FILE, 0);
    }
    close(folder);
    unlinkat(root->descriptor, name, AT_REMOVEDIR);
}

void dump_root_remove(const struct dump_root *root) {
    for (size_t i = root->created.count; i-- > 0;) {
        char *end = root->path + root->created.items[i], kept = *end;
        *end = '\0';
        rmdir(root->path);
        *end = kept;
    }
}
