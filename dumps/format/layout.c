#include "dumps/format/layout.h"

#include <inttypes.h>

// A part leaves room for a tensor file's suffix within the 255 bytes of a file name.
enum { LONGEST_PART = 200, LONGEST_NAME = 1024, LONGEST_HINT = 80 };

// Disk names that are not a node's own start with this, and no others hold it.
#define MARK "@"
#define DEBUG_OP "_DebugIdentity_"

// TensorFlow's reader gives `:` and `^` a meaning, and quotes and backslashes would need escaping in its JSON.
static bool is_safe_character(char c) { return c > ' ' && c <= '~' && c != ':' && c != '^' && c != '"' && c != '\\'; }

static bool is_safe_part(struct bytes part) {
    return part.size && part.size <= LONGEST_PART && !bytes_is(part, ".") && !bytes_is(part, "..") &&
           !bytes_start_with(part, bytes_of("_tfdbg_"));
}

bool disk_name_is_safe(struct bytes name) {
    if (!name.size || name.size > LONGEST_NAME) return false;
    size_t parts = 0, start = 0;
    for (size_t i = 0; i <= name.size; i++) {
        if (i < name.size && name.data[i] != '/') {
            if (!is_safe_character(name.data[i])) return false;
            continue;
        }
        if (++parts > MOST_NAME_PARTS || !is_safe_part((struct bytes){name.data + start, i - start})) return false;
        start = i + 1;
    }
    return true;
}

// A scope that looks like a tensor's file could collide with one, and TensorFlow's reader drops its own debug nodes.
static bool is_ordinary(const char *name) {
    struct bytes bytes = bytes_of(name);
    return disk_name_is_safe(bytes) && !strchr(name, *MARK) && !strstr(name, DEBUG_OP) &&
           !bytes_start_with(bytes, bytes_of("__dbg_")) && !bytes_start_with(bytes, bytes_of("__copy_"));
}

const char *disk_name_of(const struct node *node, struct arena *arena) {
    const char *function = node->graph->name;
    if (is_ordinary(node->name)) {
        if (!function) return node->name;
        if (is_ordinary(function) && !strchr(function, '/')) {
            const char *name = arena_printf(arena, MARK "%s/%s", function, node->name);
            if (!name || disk_name_is_safe(bytes_of(name))) return name;
        }
    }
    char *name = arena_printf(arena, MARK MARK "%d-%.*s", node->id, LONGEST_HINT, node->name);
    for (char *c = name; c && *c; c++) {
        if (*c == '/' || !is_safe_character(*c)) *c = '_';
    }
    return name;
}

void layout_add_full_device(struct text *out, struct bytes device) {
    if (!bytes_start_with(device, bytes_of("/"))) text_add(out, "/job:localhost/replica:0/task:0/device:");
    text_append(out, device.data, device.size);
}

static void start_in_device_folder(struct text *out, struct bytes device) {
    text_truncate(out, 0);
    text_add(out, DEVICE_FOLDER_PREFIX);
    layout_add_full_device(out, device);
    for (size_t i = 0; i < out->size; i++) {
        if (out->data[i] == '/') out->data[i] = ',';
        if (!is_safe_character(out->data[i])) out->data[i] = '_';
    }
    text_add(out, "/");
}

void layout_metadata_path(struct text *out, uint64_t run, uint64_t start) {
    text_truncate(out, 0);
    text_printf(out, METADATA_FILE_PREFIX "sessionrun%014" PRIu64 "_%" PRIu64, run, start);
}

void layout_graph_path(struct text *out, struct bytes device, uint64_t start) {
    start_in_device_folder(out, device);
    text_printf(out, GRAPH_FILE_PREFIX "hash0_%" PRIu64, start);
}

void layout_tensor_path(struct text *out, struct bytes device, struct bytes disk_name, uint64_t slot, uint64_t time) {
    start_in_device_folder(out, device);
    text_append(out, disk_name.data, disk_name.size);
    text_printf(out, "_%" PRIu64 DEBUG_OP "%" PRIu64, slot, time);
}
