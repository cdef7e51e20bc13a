#include "base/file.h"
#include "tests/support/check.h"

#include <sys/stat.h>
#include <unistd.h>

static void assert_holds(const char *path, const char *contents) {
    AUTO(mapped_file) file = NULL;
    assert_ok(mapped_file_open(path, &file));
    mapped_file_forget(file, file->bytes);
    assert_true(bytes_is(file->bytes, contents));
}

static void files_and_pipes_are_read_whole(void **state) {
    (void)state;
    assert_ok(file_write(scratch_path("empty"), (struct bytes){0}));
    assert_holds(scratch_path("empty"), "");
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    char path[32];
    snprintf(path, sizeof path, "/dev/fd/%d", ends[1]);
    assert_ok(file_write(path, bytes_of("piped")));
    close(ends[1]);
    snprintf(path, sizeof path, "/dev/fd/%d", ends[0]);
    assert_holds(path, "piped");
    close(ends[0]);
}

static void errors_name_the_path(void **state) {
    (void)state;
    struct mapped_file *file = NULL;
    assert_fails(mapped_file_open(scratch_path("missing"), &file), GDBG_NOT_FOUND, "/missing: ");
    assert_fails(mapped_file_open("tests", &file), GDBG_FAILED_PRECONDITION, "tests: ");
    assert_fails(file_write(scratch_path("missing/out"), bytes_of("a")), GDBG_NOT_FOUND, "missing/out: ");
}

static void an_abandoned_file_changes_nothing(void **state) {
    (void)state;
    const char *path = scratch_path("abandoned/out");
    assert_ok(folder_create(scratch_path("abandoned"), 0700));
    assert_ok(file_write(path, bytes_of("old")));
    struct new_file *file = NULL;
    assert_ok(new_file_open(path, &file));
    fputs("new", file->stream);
    new_file_close(file);
    assert_holds(path, "old");
    assert_int_equal(unlink(path), 0);
    assert_int_equal(rmdir(scratch_path("abandoned")), 0);
}

static void replacing_keeps_the_link_and_the_mode(void **state) {
    (void)state;
    const char *target = scratch_path("target"), *link = scratch_path("link");
    assert_ok(file_write(target, bytes_of("old")));
    assert_int_equal(chmod(target, 0640), 0);
    assert_int_equal(symlink(target, link), 0);
    assert_ok(file_write(link, bytes_of("new")));
    assert_holds(target, "new");
    struct stat info;
    assert_int_equal(stat(target, &info), 0);
    assert_int_equal(info.st_mode & 0777, 0640);
}

static void folders_are_created_with_their_parents(void **state) {
    (void)state;
    assert_ok(folder_create(scratch_path("a//b/c/"), 0700));
    assert_ok(folder_create(scratch_path("a/b"), 0700));
    assert_true(path_is_folder(scratch_path("a/b/c")));
    assert_ok(file_write(scratch_path("a/file"), bytes_of("")));
    assert_true(path_exists(scratch_path("a/file")) && !path_is_folder(scratch_path("a/file")));
    assert_fails(folder_create(scratch_path("a/file/d"), 0700), GDBG_ALREADY_EXISTS, "a/file");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(files_and_pipes_are_read_whole),
        cmocka_unit_test(errors_name_the_path),
        cmocka_unit_test(an_abandoned_file_changes_nothing),
        cmocka_unit_test(replacing_keeps_the_link_and_the_mode),
        cmocka_unit_test(folders_are_created_with_their_parents),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
