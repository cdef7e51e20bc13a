// What every entry to the library does, since it runs on threads that are not its own.
#pragma once

#include "base/status.h"

#include <fenv.h>
#include <locale.h>

// The caller's settings, which are put back on leaving.
struct api_entry {
    fenv_t floats;
    locale_t locale;
};

// `SCOPED(api_entry) api = api_enter();` gives the scope the default floating-point environment and our locale.
struct api_entry api_enter(void);
// The same, but for a scope that calls back, and gets the caller's.
struct api_entry api_call_back(void);
void api_entry_free(struct api_entry *api);

// Copies a struct that starts with its size, from a program that may know fewer members or more. `given` may be NULL.
// `first_size` is the size that it had when it was first released.
MUST_USE gdbg_status *api_read_struct(const void *given, const char *type, size_t first_size, void *out, size_t size);

#define SIZE_UP_TO(type, member) (offsetof(type, member) + sizeof((type *)0)->member)
#define READ_STRUCT(type, first_last_member, given, out) \
    api_read_struct(given, #type, SIZE_UP_TO(type, first_last_member), out, sizeof(type))

// For a pointer argument that must not be NULL.
#define REQUIRE(argument) TRY((argument) ? NULL : INVALID("%s: `%s` is NULL", __func__, #argument))
