// A page of the manual whose end is written by a program.
#pragma once

#include "base/text.h"

// The whole `main` of the program `tool`, which is run from the project's root. It replaces what follows the line of
// `page` that names the tool. With --check it fails instead if that is stale.
int generated_page_main(int argc, char **argv, const char *tool, const char *page,
                        gdbg_status *(*write)(struct text *out));
