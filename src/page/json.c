#include "src/page/json.h"

#include "base/controls.h"
#include "base/number.h"

#include <inttypes.h>
#include <math.h>

static void write_string(struct text *out, struct bytes value) {
    text_add(out, "\"");
    size_t plain = 0; // where the bytes not yet written start
    for (size_t at = 0; at < value.size;) {
        uint32_t code = 0;
        size_t length = utf8_decode((struct bytes){value.data + at, value.size - at}, &code);
        if (length && !is_control_character(code) && code != '"' && code != '\\') {
            at += length;
            continue;
        }
        text_append(out, value.data + plain, at - plain);
        if (!length) code = (unsigned char)value.data[at];
        if (code == '"' || code == '\\')
            text_printf(out, "\\%c", (char)code);
        else if (code == '\n')
            text_add(out, "\\n");
        else
            text_printf(out, "\\u%04" PRIx32, code);
        plain = at += MAX(length, 1);
    }
    if (plain < value.size) text_append(out, value.data + plain, value.size - plain);
    text_add(out, "\"");
}

// Writes what comes before a value. Returns where to write it, or NULL.
static struct text *start_value(struct json *json, const char *key) {
    if (!json) return NULL;
    struct text *out = &json->text;
    if (out->size && !strchr("[{", out->data[out->size - 1])) text_add(out, ", ");
    if (key) {
        write_string(out, bytes_of(key));
        text_add(out, ": ");
    }
    return out;
}

void json_open(struct json *json, const char *key, char bracket) {
    if (json) text_append(start_value(json, key), &bracket, 1);
}

void json_close(struct json *json, char bracket) {
    if (json) text_append(&json->text, &bracket, 1);
}

void json_bytes(struct json *json, const char *key, struct bytes value) {
    if (json) write_string(start_value(json, key), value);
}

void json_text(struct json *json, const char *key, const char *value) {
    if (value) json_bytes(json, key, bytes_of(value));
}

void json_int(struct json *json, const char *key, int64_t value) {
    if (json) text_printf(start_value(json, key), "%" PRId64, value);
}

void json_uint(struct json *json, const char *key, uint64_t value) {
    if (json) text_printf(start_value(json, key), "%" PRIu64, value);
}

void json_double(struct json *json, const char *key, double value) {
    if (!json) return;
    const char *digits = NUMBER_EXACT(value, false);
    if (isfinite(value))
        text_add(start_value(json, key), digits);
    else
        json_text(json, key, digits);
}

void json_bool(struct json *json, const char *key, bool value) {
    if (json) text_add(start_value(json, key), value ? "true" : "false");
}

void json_nothing(struct json *json, const char *key) {
    if (json) text_add(start_value(json, key), "null");
}

void json_ints(struct json *json, const char *key, const int64_t *values, size_t count) {
    json_open(json, key, '[');
    for (size_t i = 0; i < count; i++) json_int(json, NULL, values[i]);
    json_close(json, ']');
}
