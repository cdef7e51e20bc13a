#include "tools/generated_page.h"

#include "base/file.h"

static gdbg_status *update(const char *tool, const char *page, gdbg_status *(*write)(struct text *out),
                           bool only_check) {
    SCOPED(text) marker = {0};
    text_printf(&marker, "<!-- build/tools/%s writes the rest of this page. -->\n", tool);
    TRY(text_status(&marker));
    AUTO(mapped_file) old = NULL;
    TRY(mapped_file_open(page, &old));
    const char *found = memmem(old->bytes.data, old->bytes.size, marker.data, marker.size);
    if (!found) return INVALID("%s lacks the line %s", page, marker.data);
    SCOPED(text) fresh = {0};
    text_append(&fresh, old->bytes.data, (size_t)(found - old->bytes.data) + marker.size);
    TRY(write(&fresh));
    TRY(text_status(&fresh));
    if (bytes_equal(text_bytes(&fresh), old->bytes)) return NULL;
    return only_check ? INVALID("%s is stale: run build/tools/%s", page, tool) : file_write(page, text_bytes(&fresh));
}

int generated_page_main(int argc, char **argv, const char *tool, const char *page,
                        gdbg_status *(*write)(struct text *out)) {
    bool only_check = argc == 2 && strcmp(argv[1], "--check") == 0;
    AUTO(gdbg_status) error = NULL;
    error = argc == 1 || only_check ? update(tool, page, write, only_check) : INVALID("usage: %s [--check]", tool);
    if (error) fprintf(stderr, "%s\n", error->message);
    return error != NULL;
}
