// A notifier that passes everything on to another, but says no notice twice.
#pragma once

#include "base/arena.h"
#include "base/notifier.h"
#include "base/strmap.h"

struct once {
    struct notifier notifier; // the one to use
    const struct notifier *next;
    struct strmap said;
    struct arena arena;
};

// `once` must not move afterwards.
void once_init(struct once *once, const struct notifier *next);
void once_free(struct once *once);
