// The user's settings, kept as JSON in $XDG_CONFIG_HOME/gdbg/config.json.
#pragma once

#include "base/status.h"

enum setting {
    SETTING_GRAPH_RECURSION_DEPTH,
    SETTING_MOUSE_MODE,
    SETTING_PAGER,
    SETTING_PRINT_ELEMENTS,
    SETTING_COUNT
};

struct setting_def {
    const char *key;
    bool is_switch; // on or off; otherwise a number of at least 1
    int64_t fallback;
    const char *help;
};
extern const struct setting_def setting_defs[SETTING_COUNT];

struct config {
    int64_t values[SETTING_COUNT];
};

// A missing file gives the defaults. So does a bad one, along with the error.
MUST_USE gdbg_status *config_load(struct config *config);
// Changes one setting, here and then in the file.
MUST_USE gdbg_status *config_set(struct config *config, const char *key, const char *value);
