// What every entry to the library does, since it runs on threads that are not its own.
#pragma once

#include "base/status.h"

#include <fenv.h>
#include <locale.h>

// The surroundings to go back to.
struct guest {
    fenv_t floats;
    locale_t locale;
};

// `SCOPED(guest) guest = guest_enter();` gives the scope the default floating-point environment and our locale.
struct guest guest_enter(void);
// The same, but for a scope that calls back, and gets the caller's.
struct guest guest_call_back(void);
void guest_free(struct guest *guest);

// Copies a struct that starts with its size, from a program that may know fewer members or more. `given` may be NULL.
// `first_size` is the size that it had when it was first released.
MUST_USE gdbg_status *guest_read_struct(const void *given, const char *type, size_t first_size, void *out, size_t size);

#define SIZE_UP_TO(type, member) (offsetof(type, member) + sizeof((type *)0)->member)
#define READ_STRUCT(type, first_last_member, given, out) \
    guest_read_struct(given, #type, SIZE_UP_TO(type, first_last_member), out, sizeof(type))

// For a pointer argument that must not be NULL.
#define REQUIRE(argument) TRY((argument) ? NULL : INVALID("%s: `%s` is NULL", __func__, #argument))
