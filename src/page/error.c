#include "src/page/error.h"

#include "runtime/graph/titles.h"

// Calls `visit` for each line of `lines`, which may be NULL.
static void each_line(const char *lines, void (*visit)(void *context, struct bytes line, size_t index), void *context) {
    for (size_t index = 0; lines && *lines; index++) {
        size_t size = strcspn(lines, "\n");
        visit(context, (struct bytes){lines, size}, index);
        lines += size + (lines[size] != '\0');
    }
}

static bool has_suggestions(const gdbg_status *status) {
    return status->details[STATUS_SUGGESTIONS] && *status->details[STATUS_SUGGESTIONS];
}

static void write_suggestion(void *json, struct bytes name, size_t index) {
    (void)index;
    json_bytes(json, NULL, name);
}

static void write_json(struct json *json, const gdbg_status *status, const struct json *members) {
    static const char *const keys[] = {[STATUS_NODE] = "node",
                                       [STATUS_FUNCTION] = "function",
                                       [STATUS_ORIGIN] = "origin",
                                       [STATUS_QUEUE] = "queue",
                                       [STATUS_THREAD] = "thread"};
    json_open(json, "error", '{');
    json_text(json, "code", status_code_name(status->code));
    json_text(json, "message", status->message);
    for (size_t i = 0; i < ARRAY_SIZE(keys); i++) json_text(json, keys[i], status->details[i]);
    if (has_suggestions(status)) {
        json_open(json, "suggestions", '[');
        each_line(status->details[STATUS_SUGGESTIONS], write_suggestion, json);
        json_close(json, ']');
    }
    if (json && members->text.size) text_printf(&json->text, ", %s", members->text.data);
    json_close(json, '}');
}

static void draw_suggestion(void *row, struct bytes name, size_t index) {
    row_add(row, STYLE_PLAIN, "%s", index ? " or " : "Did you mean ");
    row_add(row, STYLE_NAME, "%.*s", (int)name.size, name.data);
}

// A failed node's code is worth knowing; a mistyped command's or name's is not.
static void draw_place(struct row *row, const gdbg_status *status) {
    const char *node = status->details[STATUS_SUGGESTIONS] ? NULL : status->details[STATUS_NODE];
    row_add(row, STYLE_BAD, "%s", node ? status_code_name(status->code) : "error");
    if (node) {
        row_add(row, STYLE_PLAIN, " at ");
        row_add(row, STYLE_NAME, "%s", node);
        row_link_name(row, "ni", node);
    }
    const char *function = status->details[STATUS_FUNCTION];
    bool is_traced = function && bytes_start_with(bytes_of(function), bytes_of(TRACED_FUNCTION_PREFIX));
    if (function)
        row_add(row, STYLE_PLAIN, " in %.*s", BYTES_ARGS(is_traced ? function_stem(function) : bytes_of(function)));
    if (status->details[STATUS_THREAD]) row_add(row, STYLE_PLAIN, " on %s", status->details[STATUS_THREAD]);
    row_add(row, STYLE_PLAIN, ": ");
}

void page_add_error(struct page *page, const gdbg_status *status) {
    page_add_error_with(page, status, &(struct json){0});
}

void page_add_error_with(struct page *page, const gdbg_status *status, const struct json *members) {
    write_json(page_json(page), status, members);
    struct row *row = page_row(page);
    draw_place(row, status);
    size_t first_line = strcspn(status->message, "\n");
    row_add_prose(row, STYLE_PLAIN, (struct bytes){status->message, first_line});
    if (status->message[first_line]) page_say(page, STYLE_PLAIN, "%s", status->message + first_line + 1);
    if (has_suggestions(status)) {
        row = page_row(page);
        each_line(status->details[STATUS_SUGGESTIONS], draw_suggestion, row);
        row_add(row, STYLE_PLAIN, "?");
    }
}
