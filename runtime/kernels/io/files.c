// Ops on whole files.
#include "base/input_files.h"
#include "proto/crc32c.h"
#include "runtime/kernels/io/data_file.h"
#include "runtime/kernels/kernel.h"
#include "runtime/kernels/strings/string_tools.h"
#include "runtime/state/file_log.h"

#include <glob.h>

static gdbg_status *path_input(const struct kernel_call *call, char **out) {
    struct bytes name;
    TRY(scalar_string(call, 0, &name));
    return path_from_bytes(name, out);
}

static gdbg_status *read_file_compute(struct kernel_call *call) {
    AUTO_FREE char *path = NULL;
    TRY(path_input(call, &path));
    AUTO(mapped_file) file = NULL;
    TRY(file_log_open(call->env->file_log, call->env->replaying, path, &file));
    gdbg_status *outcome = kernel_output_from(call, 0, SCALAR_SHAPE, &file->bytes);
    return mapped_file_check(file, outcome);
}

static gdbg_status *write_file_compute(struct kernel_call *call) {
    AUTO_FREE char *path = NULL;
    TRY(path_input(call, &path));
    struct bytes contents;
    TRY(scalar_string(call, 1, &contents));
    if (call->env->inputs) TRY(input_files_guard(call->env->inputs, path, INPUT_ANY & ~INPUT_NAMED));
    char *slash = strrchr(path, '/');
    if (slash) {
        *slash = '\0';
        TRY(folder_create(path, 0777));
        *slash = '/';
    }
    return file_write(path, contents);
}

typedef VEC(struct bytes) name_list;

// A wildcard matches a leading dot, but not a folder's entries for itself and its parent.
static bool has_only_real_entries(const char *path, const char *pattern) {
    for (const char *part = path, *wanted = pattern; *part;) {
        size_t size = strcspn(part, "/"), wanted_size = strcspn(wanted, "/");
        bool is_dots = size > 0 && size <= 2 && strspn(part, ".") == size;
        if (is_dots && !bytes_equal((struct bytes){part, size}, (struct bytes){wanted, wanted_size})) return false;
        part += size + strspn(part + size, "/");
        wanted += wanted_size + strspn(wanted + wanted_size, "/");
    }
    return true;
}

// Also gives the version of the list, whatever its order.
static struct file_version find_matches(const char *pattern, glob_t *matches) {
    // NOLINTNEXTLINE(concurrency-mt-unsafe): only ~ and a changing locale make it so
    if (glob(pattern, GLOB_NOSORT | GLOB_PERIOD, NULL, matches) == GLOB_NOSPACE)
        return (struct file_version){GDBG_RESOURCE_EXHAUSTED};
    struct file_version version = {.stamp.size = matches->gl_pathc, .summed = true};
    for (size_t i = 0; i < matches->gl_pathc; i++) version.sum += crc32c_masked(bytes_of(matches->gl_pathv[i]));
    return version;
}

static struct file_version look_at_matches(const char *pattern, const struct file_version *known) {
    (void)known;
    __attribute__((cleanup(globfree))) glob_t matches = {0};
    return find_matches(pattern, &matches);
}

static gdbg_status *add_matches(struct kernel_call *call, struct bytes pattern, name_list *names) {
    static const struct logged_file_kind listing = {"the list of the files that match", look_at_matches};
    AUTO_FREE char *path = NULL;
    TRY(path_from_bytes(pattern, &path));
    __attribute__((cleanup(globfree))) glob_t matches = {0};
    struct file_version version = find_matches(path, &matches);
    if (version.failure) return status_no_memory();
    TRY(file_log_note(call->env->file_log, call->env->replaying, &listing, path, version));
    // TensorFlow writes out the folder of a pattern that has a wildcard before any slash.
    bool starts_here = strcspn(path, "*?[\\") < strcspn(path, "/");
    for (size_t i = 0; i < matches.gl_pathc; i++) {
        if (!has_only_real_entries(matches.gl_pathv[i], path)) continue;
        struct bytes name;
        SCOPED(text) spelt = {0};
        text_printf(&spelt, "%s%s", starts_here ? "./" : "", matches.gl_pathv[i]);
        TRY(keep_text(call, &spelt, &name));
        TRY(VEC_PUSH(names, name));
    }
    return NULL;
}

static int compare_names(const void *a, const void *b) {
    return bytes_compare(*(const struct bytes *)a, *(const struct bytes *)b);
}

static gdbg_status *matching_files_compute(struct kernel_call *call) {
    const gdbg_tensor *patterns = call->in[0];
    if (patterns->shape.rank > 1) TRY(kernel_expect_rank(call, 0, 1));
    AUTO_FREE name_list names = {0};
    for (size_t i = 0; i < patterns->count; i++) TRY(add_matches(call, tensor_strings(patterns)[i], &names));
    if (names.count) qsort(names.items, names.count, sizeof *names.items, compare_names);
    return kernel_output_from(call, 0, SHAPE((int64_t)names.count), names.items);
}

const struct kernel_def file_kernels[] = {
    {"ReadFile", DT_ANY, read_file_compute},
    {"WriteFile", DT_ANY, write_file_compute},
    {"MatchingFiles", DT_ANY, matching_files_compute},
    {0},
};
