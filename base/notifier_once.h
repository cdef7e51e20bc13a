// A notifier that passes everything on to another, but says no notice twice.
#pragma once

#include "base/arena.h"
#include "base/notifier.h"
#include "base/strmap.h"

struct notifier_once {
    struct notifier notifier; // the one to use
    const struct notifier *next;
    struct strmap said;
    struct arena arena;
};

// `once` must not move afterwards.
void notifier_once_init(struct notifier_once *once, const struct notifier *next);
void notifier_once_free(struct notifier_once *once);
