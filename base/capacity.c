#include "base/capacity.h"

#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NO_LIMIT UINT64_MAX

struct file_lines {
    FILE *file; // NULL if it cannot be read, which is as if it were empty
    char *line;
    size_t capacity;
};

static struct file_lines lines_open(const char *folder, const char *name) {
    char path[PATH_MAX];
    bool fits = snprintf(path, sizeof path, "%s/%s", folder, name) < (int)sizeof path;
    return (struct file_lines){fits ? fopen(path, "re") : NULL};
}

static char *lines_next(struct file_lines *lines) {
    if (!lines->file || getline(&lines->line, &lines->capacity, lines->file) < 0) return NULL;
    lines->line[strcspn(lines->line, "\n")] = '\0';
    return lines->line;
}

static void file_lines_free(struct file_lines *lines) {
    if (lines->file) fclose(lines->file);
    free(lines->line);
}

// Limits

// A word of a file's first line. "max", "-1" and a missing file all mean that there is no limit.
static uint64_t read_number(const char *folder, const char *name, int position) {
    SCOPED(file_lines) lines = lines_open(folder, name);
    char *rest = lines_next(&lines), *word = NULL;
    for (int i = 0; i <= position; i++) word = strsep(&rest, " ");
    return word && *word >= '1' && *word <= '9' ? strtoull(word, NULL, 10) : NO_LIMIT;
}

typedef uint64_t limit_reader(const char *folder, int version);

static uint64_t read_memory(const char *folder, int version) {
    return read_number(folder, version == 2 ? "memory.max" : "memory.limit_in_bytes", 0);
}

static uint64_t read_cpus(const char *folder, int version) {
    uint64_t quota = read_number(folder, version == 2 ? "cpu.max" : "cpu.cfs_quota_us", 0);
    if (quota == NO_LIMIT) return NO_LIMIT;
    uint64_t period = version == 2 ? read_number(folder, "cpu.max", 1) : read_number(folder, "cpu.cfs_period_us", 0);
    return period == NO_LIMIT ? NO_LIMIT : (quota - 1) / period + 1;
}

// Finding the cgroup

struct cgroup {
    int version; // 0 if there is none
    char path[PATH_MAX];
};

static bool list_has(char *list, const char *name) {
    for (const char *item = NULL; (item = strsep(&list, ","));) {
        if (strcmp(item, name) == 0) return true;
    }
    return false;
}

// A line is ID:CONTROLLERS:PATH. Version 2's names no controllers, and has those that no line of version 1 names.
static void find_cgroup(const char *root, const char *controller, struct cgroup *out) {
    SCOPED(file_lines) lines = lines_open(root, "proc/self/cgroup");
    for (char *rest = NULL; out->version != 1 && (rest = lines_next(&lines));) {
        strsep(&rest, ":");
        char *controllers = strsep(&rest, ":");
        if (!rest) continue;
        int version = *controllers ? 1 : 2;
        if (version == 1 && !list_has(controllers, controller)) continue;
        out->version = version;
        snprintf(out->path, sizeof out->path, "%s", rest);
    }
}

// mountinfo writes white space and backslashes as three octal digits.
static void unescape(char *path) {
    char *to = path;
    for (const char *from = path; *from; from++) {
        bool is_escape = *from == '\\' && strspn(from + 1, "01234567") >= 3;
        *to++ = (char)(is_escape ? (from[1] - '0') << 6 | (from[2] - '0') << 3 | (from[3] - '0') : *from);
        if (is_escape) from += 3;
    }
    *to = '\0';
}

// A mount may show only a part of its hierarchy, as a container's does.
struct mount {
    char *top;   // the cgroup that it shows
    char *point; // the folder where it does
};

// Whether a line of mountinfo is of the hierarchy that has the controller. A line is
// ID PARENT DEVICE TOP POINT OPTIONS... - TYPE SOURCE CONTROLLERS.
static bool read_mount(char *line, int version, const char *controller, struct mount *out) {
    char *rest = strstr(line, version == 2 ? " - cgroup2 " : " - cgroup ");
    if (!rest || (version == 1 && !list_has(strrchr(rest, ' ') + 1, controller))) return false;
    for (int i = 0; i < 3; i++) strsep(&line, " ");
    out->top = strsep(&line, " ");
    out->point = strsep(&line, " ");
    if (!out->point) return false;
    unescape(out->top);
    unescape(out->point);
    return true;
}

// Over the cgroup and those of its parents that the mount shows.
static uint64_t least_in_mount(const char *root, struct mount mount, const struct cgroup *cgroup, limit_reader *read) {
    size_t top_size = strcmp(mount.top, "/") == 0 ? 0 : strlen(mount.top);
    if (strncmp(cgroup->path, mount.top, top_size) != 0) return NO_LIMIT;
    const char *below = cgroup->path + top_size;
    if ((*below && *below != '/') || strncmp(below, "/../", strlen("/../")) == 0) return NO_LIMIT;
    char folder[PATH_MAX];
    if (snprintf(folder, sizeof folder, "%s%s%s", root, mount.point, below) >= (int)sizeof folder) return NO_LIMIT;
    char *inside = folder + strlen(root) + strlen(mount.point);
    for (uint64_t least = NO_LIMIT;;) {
        uint64_t limit = read(folder, cgroup->version);
        least = MIN(least, limit);
        char *last_slash = strrchr(inside, '/');
        if (!last_slash) return least;
        *last_slash = '\0';
    }
}

static uint64_t least_limit(const char *root, const char *controller, limit_reader *read) {
    struct cgroup cgroup = {0};
    find_cgroup(root, controller, &cgroup);
    uint64_t least = NO_LIMIT;
    SCOPED(file_lines) lines = lines_open(root, "proc/self/mountinfo");
    for (char *line = NULL; cgroup.version && (line = lines_next(&lines));) {
        struct mount mount;
        if (!read_mount(line, cgroup.version, controller, &mount)) continue;
        uint64_t limit = least_in_mount(root, mount, &cgroup, read);
        least = MIN(least, limit);
    }
    return least;
}

uint64_t cgroup_memory(const char *root) { return least_limit(root, "memory", read_memory); }

uint64_t cgroup_cpus(const char *root) { return least_limit(root, "cpu", read_cpus); }

uint64_t capacity_memory(void) {
    uint64_t machine = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE), limit = cgroup_memory("");
    return MIN(machine, limit);
}

int capacity_cpus(void) {
    cpu_set_t set;
    uint64_t allowed = sched_getaffinity(0, sizeof set, &set) == 0 ? (uint64_t)CPU_COUNT(&set) : 1;
    uint64_t limit = cgroup_cpus("");
    return (int)MIN(allowed, limit);
}
