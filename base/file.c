#include "base/file.h"

#include "base/interrupt.h"
#include "base/mapping.h"
#include "base/memory.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LARGEST_STREAM = 1 << 30 }; // /dev/zero must not eat all memory
enum { LARGEST_COPY = 1 << 20, WRITE_STEP = 1 << 20, FORGET_STEP = 1 << 20, LEAST_WORTH_FORGETTING = 64 << 10 };
enum { PATIENCE_MS = 100 }; // between looks at Ctrl-C, while a pipe is silent

static uint64_t nanoseconds(struct timespec time) {
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static struct file_stamp stamp_from(const struct stat *info) {
    return (struct file_stamp){info->st_dev,
                               info->st_ino,
                               (uint64_t)info->st_size,
                               nanoseconds(info->st_mtim),
                               nanoseconds(info->st_ctim),
                               S_ISFIFO(info->st_mode)};
}

struct file_stamp file_stamp_of(const char *path) {
    struct stat info;
    return stat(path, &info) == 0 ? stamp_from(&info) : (struct file_stamp){0};
}

static bool is_same_file(const struct file_stamp *a, const struct file_stamp *b) {
    return a->device == b->device && a->inode == b->inode;
}

static bool was_written(const struct file_stamp *before, const struct file_stamp *after) {
    return before->size != after->size || before->modified != after->modified;
}

bool file_stamp_equal(const struct file_stamp *a, const struct file_stamp *b) {
    return is_same_file(a, b) && !was_written(a, b) && a->altered == b->altered;
}

static gdbg_status *read_stream(int descriptor, struct mapped_file *file) {
    SCOPED(text) contents = {0};
    char block[16384];
    for (ssize_t size = -1; size != 0;) {
        TRY(interrupt_check());
        if (poll(&(struct pollfd){descriptor, POLLIN}, 1, PATIENCE_MS) <= 0) continue;
        size = read(descriptor, block, sizeof block);
        if (size < 0 && errno != EAGAIN && errno != EINTR) return status_errno(errno, "%s", file->path);
        if (contents.size > LARGEST_STREAM) return INVALID("%s: a pipe or device may give at most 1 GiB", file->path);
        if (size > 0) text_append(&contents, block, (size_t)size);
        TRY(text_status(&contents));
    }
    file->bytes.size = contents.size;
    file->bytes.data = STEAL(contents.data);
    return NULL;
}

static gdbg_status *read_copy(int descriptor, struct mapped_file *file) {
    char *copy = memory_alloc(file->stamp.size, 1);
    TRY(ALLOCATED(file->bytes.data = copy));
    for (ssize_t size = -1; size != 0 && file->bytes.size < file->stamp.size; file->bytes.size += (size_t)size) {
        size = read(descriptor, copy + file->bytes.size, file->stamp.size - file->bytes.size);
        if (size < 0) return status_errno(errno, "%s", file->path);
    }
    struct stat info;
    if (fstat(descriptor, &info) != 0) return status_errno(errno, "%s", file->path);
    struct file_stamp after = stamp_from(&info);
    file->torn = was_written(&file->stamp, &after);
    return NULL;
}

static gdbg_status *read_contents(int descriptor, struct mapped_file *file) {
    struct stat info;
    if (fstat(descriptor, &info) != 0) return status_errno(errno, "%s", file->path);
    file->stamp = stamp_from(&info);
    if (!S_ISREG(info.st_mode) || info.st_size == 0) return read_stream(descriptor, file);
    if (info.st_size <= LARGEST_COPY) return read_copy(descriptor, file);
    TRY(status_prefix(mapping_new(descriptor, (size_t)info.st_size, &file->mapping), "%s", file->path));
    file->bytes = (struct bytes){mapping_data(file->mapping), (size_t)info.st_size};
    return NULL;
}

gdbg_status *mapped_file_open(const char *path, struct mapped_file **out) {
    AUTO(mapped_file) file = NULL;
    TRY(NEW(file, 1));
    TRY(ALLOCATED(file->path = memory_string(bytes_of(path))));
    int descriptor =
        open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); // or a pipe without a writer would be waited for here
    if (descriptor < 0) return status_errno(errno, "%s", path);
    gdbg_status *status = read_contents(descriptor, file);
    close(descriptor);
    if (!status) *out = STEAL(file);
    return status;
}

// A file that is deleted, or that another takes the name of, stays as it was for those who have it mapped.
static bool has_changed(const struct mapped_file *file) {
    if (!file->mapping) return file->torn;
    struct file_stamp present = file_stamp_of(file->path);
    return mapping_is_torn(file->mapping) ||
           (is_same_file(&file->stamp, &present) && was_written(&file->stamp, &present));
}

gdbg_status *mapped_file_check(const struct mapped_file *file, gdbg_status *outcome) {
    if (!has_changed(file)) return outcome;
    status_free(outcome);
    return status_new(GDBG_DATA_LOSS, "the file %s has changed while it was being read", file->path);
}

void mapped_file_forget(const struct mapped_file *file, struct bytes part) {
    if (!file || !file->mapping) return;
    size_t offset = (uintptr_t)part.data - (uintptr_t)file->bytes.data;
    if (offset >= file->bytes.size || part.size > file->bytes.size - offset) return;
    size_t lead = offset % (size_t)sysconf(_SC_PAGESIZE);
    madvise((char *)part.data - lead, part.size + lead, MADV_DONTNEED);
}

void mapped_file_forget_to(const struct mapped_file *file, const char **mark, const char *position) {
    if (position - *mark < FORGET_STEP) return;
    mapped_file_forget(file, (struct bytes){*mark, (size_t)(position - *mark)});
    *mark = position;
}

gdbg_status *mapped_file_copy(const struct mapped_file *file, void *to, struct bytes part) {
    for (size_t done = 0; done < part.size; done += FORGET_STEP) {
        if (done) TRY(interrupt_check());
        struct bytes step = {part.data + done, MIN(part.size - done, FORGET_STEP)};
        memcpy((char *)to + done, step.data, step.size);
        if (part.size >= LEAST_WORTH_FORGETTING) mapped_file_forget(file, step);
    }
    return NULL;
}

void mapped_file_close(struct mapped_file *file) {
    if (!file) return;
    if (file->mapping)
        mapping_free(file->mapping);
    else
        free((void *)file->bytes.data);
    free(file->path);
    free(file);
}

// Creates a file beside `file->path` under a name that nothing else has.
static gdbg_status *open_temporary(struct new_file *file, const char *shown_path) {
    for (int attempt = 0;; attempt++) {
        SCOPED(text) name = {0};
        text_printf(&name, "%s.%d-%d.tmp", file->path, getpid(), attempt);
        TRY(text_status(&name));
        file->stream = fopen(name.data, "wxe");
        if (file->stream) {
            file->temporary_path = STEAL(name.data);
            return NULL;
        }
        if (errno != EEXIST) return status_errno(errno, "cannot write %s", shown_path);
    }
}

gdbg_status *new_file_open(const char *path, struct new_file **out) {
    AUTO(new_file) file = NULL;
    TRY(NEW(file, 1));
    struct stat info;
    bool exists = stat(path, &info) == 0;
    bool regular = !exists || S_ISREG(info.st_mode);
    if (exists && regular) file->path = realpath(path, NULL); // replace what a link points to, not the link
    if (!file->path) TRY(ALLOCATED(file->path = memory_string(bytes_of(path))));
    if (regular) {
        TRY(open_temporary(file, path));
        if (exists) fchmod(fileno(file->stream), info.st_mode & 0777);
    } else {
        file->stream = fopen(path, "we");
        if (!file->stream) return status_errno(errno, "cannot write %s", path);
    }
    *out = STEAL(file);
    return NULL;
}

gdbg_status *new_file_commit(struct new_file *file) {
    bool failed = ferror(file->stream);
    failed |= fclose(STEAL(file->stream)) != 0;
    if (failed || (file->temporary_path && rename(file->temporary_path, file->path) != 0)) {
        return status_errno(errno, "cannot write %s", file->path);
    }
    free(STEAL(file->temporary_path));
    return NULL;
}

void new_file_close(struct new_file *file) {
    if (!file) return;
    if (file->stream) fclose(file->stream);
    if (file->temporary_path) unlink(file->temporary_path);
    free(file->temporary_path);
    free(file->path);
    free(file);
}

gdbg_status *stream_write(FILE *stream, struct bytes bytes) {
    for (size_t done = 0; done < bytes.size && !ferror(stream); done += WRITE_STEP) {
        if (done) TRY(interrupt_check());
        fwrite(bytes.data + done, 1, MIN(bytes.size - done, WRITE_STEP), stream);
    }
    return NULL;
}

gdbg_status *file_write(const char *path, struct bytes contents) {
    AUTO(new_file) file = NULL;
    TRY(new_file_open(path, &file));
    TRY(stream_write(file->stream, contents));
    return new_file_commit(file);
}

gdbg_status *folder_create(const char *path, unsigned mode) {
    AUTO_FREE char *prefix = memory_string(bytes_of(path));
    TRY(ALLOCATED(prefix));
    for (size_t end = 1, length = strlen(path); end <= length; end++) {
        if (end < length && path[end] != '/') continue;
        prefix[end] = '\0';
        int error = mkdir(prefix, mode) == 0 ? 0 : errno;
        if (error && !path_is_folder(prefix)) return status_errno(error, "cannot create the folder %s", prefix);
        prefix[end] = path[end];
    }
    return NULL;
}

bool path_exists(const char *path) { return access(path, F_OK) == 0; }

bool path_is_folder(const char *path) {
    struct stat info;
    return stat(path, &info) == 0 && S_ISDIR(info.st_mode);
}
