#include "src/views/source_view.h"

void row_add_source_frame(struct row *row, const struct source_frame *frame) {
    const struct source_file *file = frame->file;
    row_add(row, file->is_library ? STYLE_QUIET : STYLE_NAME, "%s:%d", file->path, frame->line);
    row_link(row, "ps \"%s\" -b %d", file->path, MAX(frame->line, 1));
    if (*frame->function) row_add(row, file->is_library ? STYLE_QUIET : STYLE_PLAIN, " in %s", frame->function);
}

void source_frame_json(struct json *json, const struct source_frame *frame) {
    if (!json) return;
    SCOPED(text) code = {0};
    source_frame_code(frame, &code);
    json->text.failed |= code.failed;
    json_text(json, "file", frame->file->path);
    json_int(json, "line", frame->line);
    json_text(json, "function", *frame->function ? frame->function : NULL);
    if (code.size) json_bytes(json, "text", text_bytes(&code));
}

static gdbg_status *add_frame(const struct source_frame *frame, bool is_users_line, struct page *page) {
    struct row *row = page_row(page);
    row_add(row, STYLE_HIGHLIGHT, "%s", is_users_line ? ">" : "");
    row_pad(row, 2);
    row_add_source_frame(row, frame);
    SCOPED(text) code = {0};
    source_frame_code(frame, &code);
    if (code.size) row_add(page_row(page), frame->file->is_library ? STYLE_QUIET : STYLE_PLAIN, "      %s", code.data);
    return text_status(&code);
}

gdbg_status *traceback_view(const struct node *node, struct page *page) {
    struct source_stack stack = node_stack(node);
    const struct source_frame *users = node_user_frame(node);
    struct json *json = page_json(page);
    if (stack.count)
        page_say(page, STYLE_HEADING, "Made at (outermost call first):");
    else
        page_say(page, STYLE_QUIET, "No stack trace was recorded for this node.");
    json_open(json, "traceback", '[');
    for (size_t i = 0; i < stack.count; i++) {
        TRY(add_frame(stack.frames[i], stack.frames[i] == users, page));
        json_open(json, NULL, '{');
        source_frame_json(json, stack.frames[i]);
        json_close(json, '}');
    }
    json_close(json, ']');
    return NULL;
}
