// Several files in one input: an opening text, and then each file after a line "==> NAME".
#pragma once

#include "base/text.h"

// Writes the files that it can, under the working directory, and gives the opening text.
struct bytes archive_unpack(struct bytes archive);

void archive_add(struct text *archive, const char *name, struct bytes contents);
// Adds a copy of a file, or of all that is in a folder.
void archive_add_copy(struct text *archive, const char *name, const char *path);
