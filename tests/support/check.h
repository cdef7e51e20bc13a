// cmocka, and assertions on statuses.
#pragma once

#include "base/status.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define assert_ok(call) check_ok(call, __FILE__, __LINE__)
// The call must fail with `code`, and its message must hold `words`.
#define assert_fails(call, code, words) check_fails(call, code, words, __FILE__, __LINE__)
#define assert_contains(text, words) check_contains(text, words, __FILE__, __LINE__)

// Ends the test, and tells the static analyser so.
_Noreturn PRINTF_LIKE(3) void check_failed(const char *file, int line, const char *format, ...);

static inline void check_ok(gdbg_status *status, const char *file, int line) {
    if (status) check_failed(file, line, "%s: %s", status_code_name(status->code), status->message);
}
void check_fails(gdbg_status *status, gdbg_code code, const char *words, const char *file, int line);
void check_contains(const char *text, const char *words, const char *file, int line);

// The rounds of a seeded property: the first third of them under AddressSanitizer, where each takes far longer.
#ifdef __SANITIZE_ADDRESS__
#define SEEDED_ROUNDS(count) ((count) / 3)
#else
#define SEEDED_ROUNDS(count) (count)
#endif

// From `low` to `high`, both included. A test program gets the same sequence every time.
int random_from(int low, int high);

// Where models run: the device that GDBG_TEST_DEVICE names, or NULL for the CPU.
const char *test_device(void);

// A path in a folder of this test program's own, which is removed when the program ends. Valid until then.
const char *scratch_path(const char *name);
// For a test that makes thousands of files. It must come before the first path.
void scratch_prefer_memory(void);

size_t count_entries(const char *folder);
