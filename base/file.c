#include "base/file.h"

#include "base/memory.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LARGEST_STREAM = 1 << 30 }; // /dev/zero must not eat all memory
enum { FORGET_STEP = 1 << 20, LEAST_WORTH_FORGETTING = 64 << 10 };

static gdbg_status *read_stream(int descriptor, const char *path, struct mapped_file *file) {
    SCOPED(text) contents = {0};
    char block[16384];
    for (ssize_t size = 0; (size = read(descriptor, block, sizeof block)) != 0;) {
        if (size < 0) return status_errno(errno, "%s", path);
        if (contents.size > LARGEST_STREAM) return INVALID("%s: a pipe or device may give at most 1 GiB", path);
        text_append(&contents, block, (size_t)size);
        TRY(text_status(&contents));
    }
    file->bytes.size = contents.size;
    file->bytes.data = STEAL(contents.data);
    return NULL;
}

static gdbg_status *read_contents(int descriptor, const char *path, struct mapped_file *file) {
    struct stat info;
    if (fstat(descriptor, &info) != 0) return status_errno(errno, "%s", path);
    if (!S_ISREG(info.st_mode) || info.st_size == 0) return read_stream(descriptor, path, file);
    void *data = mmap(NULL, (size_t)info.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (data == MAP_FAILED) return status_errno(errno, "%s", path);
    *file = (struct mapped_file){{data, (size_t)info.st_size}, true};
    return NULL;
}

gdbg_status *mapped_file_open(const char *path, struct mapped_file **out) {
    AUTO(mapped_file) file = NULL;
    TRY(NEW(file, 1));
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) return status_errno(errno, "%s", path);
    gdbg_status *status = read_contents(descriptor, path, file);
    close(descriptor);
    if (!status) *out = STEAL(file);
    return status;
}

void mapped_file_forget(const struct mapped_file *file, struct bytes part) {
    if (!file || !file->mapped) return;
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

void mapped_file_copy(const struct mapped_file *file, void *to, struct bytes part) {
    for (size_t done = 0; done < part.size; done += FORGET_STEP) {
        struct bytes step = {part.data + done, MIN(part.size - done, FORGET_STEP)};
        memcpy((char *)to + done, step.data, step.size);
        if (part.size >= LEAST_WORTH_FORGETTING) mapped_file_forget(file, step);
    }
}

void mapped_file_close(struct mapped_file *file) {
    if (!file) return;
    if (file->mapped)
        munmap((void *)file->bytes.data, file->bytes.size);
    else
        free((void *)file->bytes.data);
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

gdbg_status *file_write(const char *path, struct bytes contents) {
    AUTO(new_file) file = NULL;
    TRY(new_file_open(path, &file));
    if (contents.size) fwrite(contents.data, 1, contents.size, file->stream);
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
