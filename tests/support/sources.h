// The project's own source files, for the tests that read them.
#pragma once

#include "base/arena.h"
#include "base/vec.h"

typedef VEC(const char *) name_list;

// Adds the paths of the C and C++ files in a folder, at any depth.
void list_sources(struct arena *arena, const char *folder, name_list *out);
