// Writes JSON as it goes. A tree of values would cost many times the size of a large tensor, and JSON libraries lack
// unsigned 64-bit integers and shortest round-trip floats.
//
// `key` is NULL inside an array. Every function does nothing if `json` is NULL.
#pragma once

#include "base/text.h"

// Starts inside an object whose braces are not written.
struct json {
    struct text text;
};

// `bracket` is one of { [ for opening and } ] for closing.
void json_open(struct json *json, const char *key, char bracket);
void json_close(struct json *json, char bracket);

void json_bytes(struct json *json, const char *key,
                struct bytes value); // a byte that is not UTF-8 becomes U+0080 to U+00FF
void json_text(struct json *json, const char *key, const char *value); // left out if NULL
void json_int(struct json *json, const char *key, int64_t value);
void json_uint(struct json *json, const char *key, uint64_t value);
void json_double(struct json *json, const char *key, double value); // NaN and infinities are "nan", "inf" and "-inf"
void json_bool(struct json *json, const char *key, bool value);
void json_nothing(struct json *json, const char *key); // null
void json_ints(struct json *json, const char *key, const int64_t *values, size_t count);
