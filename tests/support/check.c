#include "tests/support/check.h"

#include "base/arena.h"
#include "base/path.h"

#include <ftw.h>
#include <stdio.h>
#include <unistd.h>

void check_failed(const char *file, int line, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vprint_error(format, arguments);
    va_end(arguments);
    print_error("\n");
    _fail(file, line);
    abort();
}

void check_contains(const char *text, const char *words, const char *file, int line) {
    if (!text || !strstr(text, words))
        check_failed(file, line, "\"%s\" is not in:\n%s", words, text ? text : "(nothing)");
}

void check_fails(gdbg_status *status, gdbg_code code, const char *words, const char *file, int line) {
    if (!status) check_failed(file, line, "succeeded, but %s was expected", status_code_name(code));
    if (status->code != code) {
        check_failed(file, line, "%s was expected, not %s: %s", status_code_name(code), status_code_name(status->code),
                     status->message);
    }
    check_contains(status->message, words, file, line);
    status_free(status);
}

int random_from(int low, int high) {
    static unsigned seed = 1;
    return low + rand_r(&seed) % (high - low + 1);
}

static struct arena paths;
static char *scratch_folder;
static const char *scratch_parent = P_tmpdir;

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *place) {
    (void)info, (void)kind, (void)place;
    return remove(path);
}

static void remove_scratch(void) {
    nftw(scratch_folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS); // NOLINT(concurrency-mt-unsafe): no FTW_CHDIR
    arena_free(&paths);
}

void scratch_prefer_memory(void) {
    if (access("/dev/shm", W_OK) == 0) scratch_parent = "/dev/shm";
}

const char *scratch_path(const char *name) {
    if (!scratch_folder) {
        scratch_folder = arena_printf(&paths, "%s/gdbg-test-XXXXXX", scratch_parent);
        if (!scratch_folder || !mkdtemp(scratch_folder))
            check_failed(__FILE__, __LINE__, "cannot make a scratch folder");
        atexit(remove_scratch);
    }
    return arena_printf(&paths, "%s/%s", scratch_folder, name);
}

const char *test_device(void) { return secure_getenv("GDBG_TEST_DEVICE"); }

size_t count_entries(const char *folder) {
    SCOPED(arena) arena = {0};
    struct path_list entries = {0};
    assert_ok(folder_list(&arena, folder, "*", &entries));
    return entries.count;
}
