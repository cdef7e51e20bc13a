// Shortens a name by the words that do least to tell it from the others in its list.
#pragma once

#include "base/arena.h"
#include "base/strmap.h"
#include "src/page/page.h"

// How many of a list's names start with each run of words. A zeroed one is empty, and takes all words to be alike.
struct name_census {
    struct strmap counts;
    size_t total;
    struct arena arena;
};
void name_census_free(struct name_census *census);

// Of a long list, every so many names are enough.
size_t name_census_stride(size_t count);
MUST_USE gdbg_status *name_census_add(struct name_census *census, struct bytes name);

// Adds the name with up to two ellipses in it, so that it takes no more than `width` columns if its words allow that.
// The census may be NULL.
void row_add_short_name(struct row *row, const struct name_census *census, enum style style, struct bytes name,
                        size_t width);
