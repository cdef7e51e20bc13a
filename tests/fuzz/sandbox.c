#include "tests/fuzz/sandbox.h"

#include "base/buffer_pool.h"
#include "base/file.h"
#include "base/mapping.h"
#include "base/memory_limit.h"
#include "base/path.h"
#include "proto/crc32c.h"
#include "tests/support/check.h"

#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <unistd.h>

// Small tensors keep every kernel quick, so that a slow one is stuck.
enum { LARGEST_TENSOR = 256 << 10, LARGEST_BLOCK = 8 << 20, LARGEST_HEAP = 768 << 20 };

static const char *folder;
static int outside; // the usual working directory
static bool inside;

const char *sandbox_folder(void) {
    if (folder) return folder;
    folder = scratch_path("sandbox");
    assert_ok(folder_create(folder, 0700));
    outside = open(".", O_PATH | O_CLOEXEC);
    // NOLINTBEGIN(concurrency-mt-unsafe): no thread has started
    setenv("HOME", folder, true);
    setenv("XDG_CONFIG_HOME", folder, true);
    setenv("OPENBLAS_NUM_THREADS", "1", true);
    // NOLINTEND(concurrency-mt-unsafe)
    memory_limit_set(LARGEST_HEAP, buffer_pool_trim);
    return folder;
}

void sandbox_enter(void) {
    if (chdir(sandbox_folder()) != 0) check_failed(__FILE__, __LINE__, "cannot enter %s", folder);
    inside = true;
}

static int remove_inner(const char *path, const struct stat *info, int kind, struct FTW *place) {
    (void)info, (void)kind;
    if (place->level) remove(path);
    return 0;
}

void sandbox_leave(void) {
    inside = false;
    nftw(".", remove_inner, 16, FTW_DEPTH | FTW_PHYS); // NOLINT(concurrency-mt-unsafe): no FTW_CHDIR
    if (fchdir(outside) != 0) check_failed(__FILE__, __LINE__, "cannot leave %s", folder);
}

// Nothing that runs inside makes symbolic links, so the spelling of a path tells where it leads.
static gdbg_status *check_path(const char *path) {
    if (!inside) return NULL;
    bool starts_inside =
        path[0] != '/' || (bytes_start_with(bytes_of(path), bytes_of(folder)) && strchr("/", path[strlen(folder)]));
    return starts_inside && !strstr(path, "..") ? NULL
                                                : status_new(GDBG_PERMISSION_DENIED, "%s is outside the sandbox", path);
}

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker chooses these names
#define WRAPS(function) __typeof__(function) __real_##function, __wrap_##function
WRAPS(buffer_acquire);
WRAPS(crc32c_matches);
WRAPS(file_write);
WRAPS(folder_create);
WRAPS(folder_list);
WRAPS(glob64);
WRAPS(mapped_file_open);
WRAPS(memory_limit_admits);
WRAPS(new_file_open);

void *__wrap_buffer_acquire(size_t size) {
    return inside && size > LARGEST_TENSOR ? NULL : __real_buffer_acquire(size);
}

bool __wrap_memory_limit_admits(size_t size) {
    return !(inside && size > LARGEST_BLOCK) && __real_memory_limit_admits(size);
}

bool __wrap_crc32c_matches(uint32_t stored, uint32_t crc) { return inside || __real_crc32c_matches(stored, crc); }

gdbg_status *__wrap_file_write(const char *path, struct bytes contents) {
    TRY(check_path(path));
    return __real_file_write(path, contents);
}

gdbg_status *__wrap_new_file_open(const char *path, struct new_file **out) {
    TRY(check_path(path));
    return __real_new_file_open(path, out);
}

gdbg_status *__wrap_folder_create(const char *path, unsigned mode) {
    TRY(check_path(path));
    return __real_folder_create(path, mode);
}

gdbg_status *__wrap_folder_list(struct arena *arena, const char *path, const char *pattern, struct path_list *out) {
    TRY(check_path(path));
    return __real_folder_list(arena, path, pattern, out);
}

// A pattern can spell ".." in many ways, so in the sandbox it must have no wildcard before its last slash.
int __wrap_glob64(const char *pattern, int flags, int (*on_error)(const char *, int), glob64_t *matches) {
    bool is_refused = inside && (!status_ok(check_path(pattern)) || strchr(pattern + strcspn(pattern, "*?[\\"), '/'));
    return __real_glob64(is_refused ? "" : pattern, flags, on_error, matches);
}

// AddressSanitizer would not see a read past the end of a mapping, so the contents move to the heap.
gdbg_status *__wrap_mapped_file_open(const char *path, struct mapped_file **out) {
    TRY(check_path(path));
    AUTO(mapped_file) file = NULL;
    TRY(__real_mapped_file_open(path, &file));
    if (file->mapping) {
        char *copy = memory_alloc(file->bytes.size, 1);
        TRY(ALLOCATED(copy));
        memcpy(copy, file->bytes.data, file->bytes.size);
        mapping_free(STEAL(file->mapping));
        file->bytes.data = copy;
    }
    *out = STEAL(file);
    return NULL;
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
