// Turning the bytes of a file into text.
#pragma once

#include "base/text.h"

// The text without the byte-order mark that Windows puts at the start of UTF-8.
struct bytes without_byte_order_mark(struct bytes text);

// Appends `contents` as UTF-8. They must be UTF-8, or UTF-16 that says so with its byte-order mark.
MUST_USE gdbg_status *encoding_decode(struct bytes contents, struct text *out);
