// What each key asks for. The dispatch, the hint bar, the `?` page and the manual all come from this one table.
#pragma once

#include "src/page/page.h"

enum request {
    REQUEST_NONE,

    REQUEST_COMMAND,
    REQUEST_KEYS,
    REQUEST_CLOSE,
    REQUEST_QUIT,
    REQUEST_CANCEL,
    REQUEST_BACK,
    REQUEST_FORWARD,
    REQUEST_DETAIL,
    REQUEST_MOUSE,
    REQUEST_REDRAW,

    REQUEST_TENSORS,
    REQUEST_GRAPH,
    REQUEST_STEPPER,
    REQUEST_OUTPUT,
    REQUEST_THREADS,
    REQUEST_QUEUES,
    REQUEST_PROFILE,
    REQUEST_RUN_INFO,
    REQUEST_VARIABLES,
    REQUEST_NEIGHBOURS,

    REQUEST_DOWN,
    REQUEST_UP,
    REQUEST_LEFT,
    REQUEST_RIGHT,
    REQUEST_PAGE_DOWN,
    REQUEST_PAGE_UP,
    REQUEST_HALF_DOWN,
    REQUEST_HALF_UP,
    REQUEST_TOP,
    REQUEST_BOTTOM,
    REQUEST_ENTER,
    REQUEST_NEXT_LINK,
    REQUEST_PREVIOUS_LINK,
    REQUEST_SEARCH,
    REQUEST_NEXT_MATCH,
    REQUEST_PREVIOUS_MATCH,
    REQUEST_NEXT_BAD,
    REQUEST_PREVIOUS_BAD,

    REQUEST_PRINT,
    REQUEST_WHY,
    REQUEST_HIST,
    REQUEST_HEAT,
    REQUEST_TREND,
    REQUEST_NODE_INFO,
    REQUEST_INPUTS,
    REQUEST_OUTPUTS,
    REQUEST_BREAKPOINT,

    REQUEST_RUN,
    REQUEST_HUNT,
    REQUEST_CHECK,
    REQUEST_RUN_TO_BAD,
    REQUEST_RUN_PROFILED,
    REQUEST_EARLIER_RUN,
    REQUEST_LATER_RUN,
    REQUEST_STEP,
    REQUEST_STEP_OVER,
    REQUEST_FINISH,
    REQUEST_CONTINUE,
    REQUEST_STEP_BACK,
    REQUEST_CONTINUE_BACK,
    REQUEST_EXIT_STEPPER,

    REQUEST_SORT,
    REQUEST_REVERSE,
    REQUEST_LAYERS,
    REQUEST_PLUMBING,
    REQUEST_FOLDS,
    REQUEST_ALL,

    REQUEST_TO_INPUT,
    REQUEST_TO_CONSUMER,

    REQUEST_GO_TO,
    REQUEST_RANGES,
    REQUEST_FIRST_COLUMN,
    REQUEST_LAST_COLUMN,
    REQUEST_NEXT_PLANE,
    REQUEST_PREVIOUS_PLANE,
    REQUEST_ROW_AXIS,
    REQUEST_COLUMN_AXIS,
    REQUEST_PLANE_AXIS,

    // These have no keys.
    REQUEST_FOLLOW, // a link
    REQUEST_POINT,
    REQUEST_WHEEL_DOWN,
    REQUEST_WHEEL_UP,
    REQUEST_COUNT,
};

// The groups from KEYS_TENSORS on belong to one view each, and may share keys.
enum key_group {
    KEYS_NONE,
    KEYS_GENERAL,
    KEYS_VIEWS,
    KEYS_MOVING,
    KEYS_PICK,
    KEYS_RUNNING,
    KEYS_TENSORS,
    KEYS_GRAPH,
    KEYS_VALUE,
    KEY_GROUP_COUNT,
};
extern const char *const key_group_titles[KEY_GROUP_COUNT];

struct key_binding { // NOLINT(clang-analyzer-optin.performance.Padding): in the order in which the table reads best
    enum key_group group;
    const char *keys; // their names, with a space between
    const char *hint; // a word or two
    const char *help;
    // The command that it stands for, or NULL. A last word of NODE, TENSOR, EXECUTION or PLANE is what the cursor is
    // on.
    const char *command;
    bool live; // needs a model that runs
};
extern const struct key_binding bindings[REQUEST_COUNT];

// `own` is the group of the view in front, or KEYS_NONE.
enum request keys_look_up(const char *name, enum key_group own);
// The name of a request's first key.
struct bytes keys_first(enum request request);

// Lists the keys, starting with the group `own`.
void keys_describe(enum key_group own, bool live, struct page *page);
