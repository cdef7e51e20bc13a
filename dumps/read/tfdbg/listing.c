#include "dumps/read/tfdbg/listing.h"

#include "base/path.h"
#include "dumps/format/layout.h"
#include "dumps/read/common/reading.h"

#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

// Names

// Takes what follows the last underscore off the name.
static struct bytes take_last_word(struct bytes *name) {
    const char *mark = name->size ? memrchr(name->data, '_', name->size) : NULL;
    if (!mark) return (struct bytes){0};
    struct bytes word = {mark + 1, name->size - (size_t)(mark + 1 - name->data)};
    name->size -= word.size + 1;
    return word;
}

// A time may be followed by "-1", "-2" and so on.
static bool parse_number(struct bytes word, uint64_t *out) {
    enum { MOST_DIGITS = 18 };
    size_t at = 0;
    for (*out = 0; at < MIN(word.size, MOST_DIGITS) && isdigit((unsigned char)word.data[at]); at++)
        *out = *out * 10 + (uint64_t)(word.data[at] - '0');
    return at && (at == word.size || word.data[at] == '-');
}

// "<node>_<slot>_<debug op>_<time>", from the right, since the node's name may have underscores.
static bool parse_tensor_name(struct bytes name, struct tensor_file *file) {
    static const char *const ops[DEBUG_OP_COUNT] = {"DebugIdentity", "DebugNumericSummary", "DebugNanCount"};
    if (!parse_number(take_last_word(&name), &file->time)) return false;
    struct bytes op = take_last_word(&name);
    for (file->op = 0; file->op < DEBUG_OP_COUNT && !bytes_is(op, ops[file->op]);) file->op++;
    uint64_t slot = 0;
    if (!parse_number(take_last_word(&name), &slot) || slot >= MOST_DUMPED_SLOTS) return false;
    file->slot = (int)slot;
    file->node = name;
    return file->op < DEBUG_OP_COUNT && name.size;
}

// ",job_my_job,replica_0,task_1,device_XLA_CPU_0" stands for "/job:my_job/replica:0/task:1/device:XLA_CPU:0".
static void restore_device_name(char *name) {
    for (char *part = name; part; part = strchr(part, ',')) {
        if (*part == ',') *part++ = '/';
        size_t size = strcspn(part, ",");
        char *first = memchr(part, '_', size), *last = memrchr(part, '_', size);
        if (first && strncmp(part, "device_", strlen("device_")) == 0) *last = ':';
        if (first) *first = ':';
    }
}

static gdbg_status *find_device(struct tfdbg_listing *listing, const char *folder, size_t *out) {
    char *name = arena_string(listing->arena, bytes_of(path_name(folder) + strlen(DEVICE_FOLDER_PREFIX)));
    TRY(ALLOCATED(name));
    restore_device_name(name);
    for (*out = 0; *out < listing->devices.count; ++*out) {
        if (strcmp(listing->devices.items[*out], name) == 0) return NULL;
    }
    return VEC_PUSH(&listing->devices, name);
}

// Walking

struct folder_walk {
    struct tfdbg_listing *listing;
    size_t device;
    size_t prefix;             // the length of the device folder's path, with its slash
    VEC(const char *) folders; // yet to be read
};

static void folder_walk_free(struct folder_walk *walk) { free(walk->folders.items); }

// A link to a folder is not followed, so the walk ends.
static bool is_folder(DIR *folder, const struct dirent *entry) {
    struct stat info;
    if (entry->d_type != DT_UNKNOWN) return entry->d_type == DT_DIR;
    return fstatat(dirfd(folder), entry->d_name, &info, AT_SYMLINK_NOFOLLOW) == 0 && S_ISDIR(info.st_mode);
}

static gdbg_status *add_file(struct folder_walk *walk, const char *path) {
    struct tfdbg_listing *listing = walk->listing;
    struct bytes name = bytes_of(path + walk->prefix);
    if (bytes_start_with(name, bytes_of(GRAPH_FILE_PREFIX)))
        return VEC_PUSH(&listing->graphs, (struct graph_file){path, walk->device});
    struct tensor_file file = {path, .device = walk->device};
    if (parse_tensor_name(name, &file)) return VEC_PUSH(&listing->tensors, file);
    return path_name(path)[0] == '.' ? NULL : VEC_PUSH(&listing->strays, path);
}

static gdbg_status *add_entries(struct folder_walk *walk, DIR *folder, const char *folder_path) {
    // NOLINTNEXTLINE(concurrency-mt-unsafe): the stream is this thread's alone
    for (const struct dirent *entry = NULL; (entry = readdir(folder));) {
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0) continue;
        const char *path = path_join(walk->listing->arena, folder_path, entry->d_name);
        TRY(ALLOCATED(path));
        TRY(is_folder(folder, entry) ? VEC_PUSH(&walk->folders, path) : add_file(walk, path));
    }
    return NULL;
}

static gdbg_status *add_device_folder(struct tfdbg_listing *listing, const char *top) {
    SCOPED(folder_walk) walk = {listing, .prefix = strlen(top) + 1};
    TRY(find_device(listing, top, &walk.device));
    TRY(VEC_PUSH(&walk.folders, top));
    while (walk.folders.count) {
        const char *path = walk.folders.items[--walk.folders.count];
        DIR *folder = opendir(path);
        gdbg_status *status = folder ? add_entries(&walk, folder, path) : VEC_PUSH(&listing->strays, path);
        if (folder) closedir(folder);
        TRY(status);
    }
    return NULL;
}

gdbg_status *listing_add_folder(struct tfdbg_listing *listing, const char *folder) {
    struct path_list devices = {0}, metadata = {0};
    TRY(folder_list(listing->arena, folder, DEVICE_FOLDER_PREFIX "*", &devices));
    TRY(folder_list(listing->arena, folder, METADATA_FILE_PREFIX "*", &metadata));
    for (size_t i = 0; i < devices.count; i++) TRY(add_device_folder(listing, devices.items[i]));
    for (size_t i = 0; i < metadata.count; i++) TRY(VEC_PUSH(&listing->metadata, metadata.items[i]));
    return NULL;
}

void tfdbg_listing_free(struct tfdbg_listing *listing) {
    free(listing->devices.items);
    free(listing->tensors.items);
    free(listing->graphs.items);
    free(listing->metadata.items);
    free(listing->strays.items);
}
