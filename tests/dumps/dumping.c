#include "tests/dumps/dumping.h"

#include "dumps/read/reader.h"

#include <glob.h>

struct dump_writer *writer_at(const char *name, uint64_t limit) {
    struct dump_writer *writer = NULL;
    assert_ok(dump_writer_new(&(struct dump_writer_options){scratch_path(name), limit}, &writer));
    return writer;
}

struct dump *begin_run(struct dump_writer *writer, const struct model *model, uint64_t run) {
    struct dump *dump = NULL;
    assert_ok(dump_begin(writer, &(struct dump){model, .run = run, .thread = "MainThread"}, &dump));
    return dump;
}

void add_tensor(struct dump *dump, const char *name, const char *text) {
    AUTO(gdbg_tensor) value = tensor_of(text);
    assert_ok(dump_add(dump, &(struct dump_entry){edge_of(dump->model, name), .device = "CPU:0"}, value));
}

struct dump *dump_one(struct dump_writer *writer, const struct model *model, uint64_t run, const char *name,
                      const char *text) {
    struct dump *dump = begin_run(writer, model, run);
    add_tensor(dump, name, text);
    assert_ok(dump_finish(dump, NULL));
    return dump;
}

void assert_entry_is(const struct dump *dump, size_t index, const char *text) {
    assert_true(index < dump->entries.count);
    AUTO(gdbg_tensor) value = NULL;
    assert_ok(dump_read_tensor(dump, &dump->entries.items[index], &value));
    assert_tensor_is(value, text);
}

gdbg_status *try_entry(const struct dump *dump, size_t index) {
    AUTO(gdbg_tensor) value = NULL;
    return dump_read_tensor(dump, &dump->entries.items[index], &value);
}

static struct arena paths;

const char *path_in(const char *folder, const char *name) {
    const char *path = arena_printf(&paths, "%s/%s", folder, name);
    assert_ok(ALLOCATED(path));
    return path;
}

static size_t match(const char *folder, const char *pattern, const char **first) {
    glob_t matches = {0};
    glob(path_in(folder, pattern), 0, NULL, &matches); // NOLINT(concurrency-mt-unsafe): no other thread uses it
    size_t count = matches.gl_pathc;
    if (count) *first = arena_string(&paths, bytes_of(matches.gl_pathv[0]));
    globfree(&matches);
    return count;
}

const char *find_file(const char *folder, const char *pattern) {
    const char *path = NULL;
    size_t count = match(folder, pattern, &path);
    if (count != 1 || !path) check_failed(__FILE__, __LINE__, "%zu files match %s/%s", count, folder, pattern);
    return path;
}

size_t count_matches(const char *folder, const char *pattern) { return match(folder, pattern, &(const char *){NULL}); }
