#include "base/encoding.h"

#include <errno.h>
#include <iconv.h>

struct bytes without_byte_order_mark(struct bytes text) {
    struct bytes mark = bytes_of("\xef\xbb\xbf");
    return bytes_start_with(text, mark) ? (struct bytes){text.data + mark.size, text.size - mark.size} : text;
}

static size_t count_lines(struct bytes text) {
    size_t count = 1;
    for (size_t i = 0; i < text.size; i++) count += text.data[i] == '\n';
    return count;
}

gdbg_status *encoding_decode(struct bytes contents, struct text *out) {
    bool marked = bytes_start_with(contents, bytes_of("\xff\xfe")) || bytes_start_with(contents, bytes_of("\xfe\xff"));
    const char *encoding = marked ? "UTF-16" : "UTF-8";
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1) return status_errno(errno, "cannot read %s", encoding);
    struct bytes rest = without_byte_order_mark(contents);
    bool is_text = true;
    while (rest.size && is_text) {
        char block[4096], *end = block;
        size_t room = sizeof block;
        is_text = iconv(converter, (char **)&rest.data, &rest.size, &end, &room) != (size_t)-1 || errno == E2BIG;
        size_t length = strnlen(block, (size_t)(end - block));
        is_text &= block + length == end;
        text_append(out, block, length);
    }
    iconv_close(converter);
    TRY(text_status(out));
    if (is_text) return NULL;
    return INVALID("line %zu is not %s text; save the file as UTF-8", count_lines(text_bytes(out)), encoding);
}
