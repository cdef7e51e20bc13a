#include "ui/curses/keys.h"

const char *const key_group_titles[KEY_GROUP_COUNT] = {
    [KEYS_GENERAL] = "Everywhere",
    [KEYS_VIEWS] = "Views",
    [KEYS_MOVING] = "Moving",
    [KEYS_PICK] = "On the tensor or node under the cursor",
    [KEYS_RUNNING] = "Running and stepping",
    [KEYS_TENSORS] = "In the tensor list",
    [KEYS_GRAPH] = "In the graph",
    [KEYS_VALUE] = "In a tensor",
};

#define LIVE .live = true

const struct key_binding bindings[REQUEST_COUNT] = {
    [REQUEST_COMMAND] = {KEYS_GENERAL, ":", "command", "Type a command; Tab completes, and `help` lists them"},
    [REQUEST_KEYS] = {KEYS_GENERAL, "? F1", "keys", "The keys"},
    [REQUEST_CLOSE] = {KEYS_GENERAL, "q", "close", "Close the view; in the last one, quit"},
    [REQUEST_QUIT] = {KEYS_GENERAL, "Q", "quit", "Quit", "quit"},
    [REQUEST_CANCEL] = {KEYS_GENERAL, "Esc", "clear", "Clear the search; without one, go back"},
    [REQUEST_BACK] = {KEYS_GENERAL, "< Backspace", "back", "Go back to the view before this one"},
    [REQUEST_FORWARD] = {KEYS_GENERAL, ">", "forward", "Go forward again"},
    [REQUEST_DETAIL] = {KEYS_GENERAL, "d", "details", "Hide or show the detail pane"},
    [REQUEST_MOUSE] = {KEYS_GENERAL, "m", "mouse", "Leave the mouse to the terminal, or take it back"},
    [REQUEST_REDRAW] = {KEYS_GENERAL, "Ctrl-L", "redraw", "Redraw the screen"},

    [REQUEST_TENSORS] = {KEYS_VIEWS, "1", "Tensors", "The layers and tensors of this run"},
    [REQUEST_GRAPH] = {KEYS_VIEWS, "2", "Graph", "The layers round the cursor, as boxes and edges"},
    [REQUEST_STEPPER] = {KEYS_VIEWS, "3", "Stepper", "The nodes of the paused run, and the variables", LIVE},
    [REQUEST_OUTPUT] = {KEYS_VIEWS, "4", "Output", "What Print ops have said, and gdbg's notices"},
    [REQUEST_THREADS] = {KEYS_VIEWS, "5", "Threads", "The threads", "info threads", LIVE},
    [REQUEST_QUEUES] = {KEYS_VIEWS, "6", "Queues", "The queues", "info queues", LIVE},
    [REQUEST_PROFILE] = {KEYS_VIEWS, "7", "Profile", "The time that each node took", "lp -g node", LIVE},
    [REQUEST_RUN_INFO] = {KEYS_VIEWS, "8", "Run", "The run's fetches, targets and feeds", "ri"},
    [REQUEST_VARIABLES] = {KEYS_VIEWS, "9", "Variables", "The variables, with their gradients, changes and slots"},
    [REQUEST_NEIGHBOURS] = {KEYS_VIEWS, "v", "Node", "The cursor's node, between all its inputs and consumers"},

    [REQUEST_DOWN] = {KEYS_MOVING, "Down j", "down", "Down a row"},
    [REQUEST_UP] = {KEYS_MOVING, "Up k", "up", "Up a row"},
    [REQUEST_LEFT] = {KEYS_MOVING, "Left h", "left", "Left; close a fold; after v, go to an input"},
    [REQUEST_RIGHT] = {KEYS_MOVING, "Right l", "right", "Right; open a fold; after v, go to a consumer"},
    [REQUEST_PAGE_DOWN] = {KEYS_MOVING, "PgDn Space Ctrl-F", "page", "Down a page"},
    [REQUEST_PAGE_UP] = {KEYS_MOVING, "PgUp Ctrl-B", "page up", "Up a page"},
    [REQUEST_HALF_DOWN] = {KEYS_MOVING, "Ctrl-D", "half down", "Down half a page"},
    [REQUEST_HALF_UP] = {KEYS_MOVING, "Ctrl-U", "half up", "Up half a page"},
    [REQUEST_TOP] = {KEYS_MOVING, "Home g", "top", "To the first row"},
    [REQUEST_BOTTOM] = {KEYS_MOVING, "End G", "bottom", "To the last row"},
    [REQUEST_ENTER] = {KEYS_MOVING, "Enter", "open", "Open the tensor, fold or link under the cursor"},
    [REQUEST_NEXT_LINK] = {KEYS_MOVING, "Tab", "next link", "To the next link, of a page or of the detail pane"},
    [REQUEST_PREVIOUS_LINK] = {KEYS_MOVING, "Shift-Tab", "last link", "To the link before"},
    [REQUEST_SEARCH] = {KEYS_MOVING, "/", "search", "Search for a regex; the tensor list narrows as you type"},
    [REQUEST_NEXT_MATCH] = {KEYS_MOVING, "n", "next match", "To the next match"},
    [REQUEST_PREVIOUS_MATCH] = {KEYS_MOVING, "N", "last match", "To the match before"},
    [REQUEST_NEXT_BAD] = {KEYS_MOVING, "e", "next NaN", "To the next tensor or element with NaN or Inf"},
    [REQUEST_PREVIOUS_BAD] = {KEYS_MOVING, "E", "last NaN", "To the one before"},

    [REQUEST_PRINT] = {KEYS_PICK, "p", "values", "Open its elements", "pt EXECUTION"},
    [REQUEST_WHY] = {KEYS_PICK, "w", "why", "Trace its NaN or Inf to the cause", "why EXECUTION"},
    [REQUEST_HIST] = {KEYS_PICK, "H", "hist", "Draw its histogram", "hist EXECUTION"},
    [REQUEST_HEAT] = {KEYS_PICK, "M", "heat map", "Draw it as a heat map or picture", "heat PLANE"},
    [REQUEST_TREND] = {KEYS_PICK, "T", "trend", "Chart it over the runs or iterations", "trend TENSOR"},
    [REQUEST_NODE_INFO] = {KEYS_PICK, "i", "node", "Describe the node", "ni -a -d -t NODE"},
    [REQUEST_INPUTS] = {KEYS_PICK, "I", "inputs", "List all that it depends on", "li -c -r -t NODE"},
    [REQUEST_OUTPUTS] = {KEYS_PICK, "O", "outputs", "List all that depends on it", "lo -c -r -t NODE"},
    [REQUEST_BREAKPOINT] = {KEYS_PICK, "b", "break", "Set or delete a breakpoint", LIVE},

    [REQUEST_RUN] = {KEYS_RUNNING, "r", "run", "Do the next run", "run", LIVE},
    [REQUEST_HUNT] = {KEYS_RUNNING, "W", "hunt", "Run until a NaN, an Inf or an error does harm, and say why", "hunt",
                      LIVE},
    [REQUEST_CHECK] = {KEYS_RUNNING, "C", "check", "Look for faults that leave no NaN", "check", LIVE},
    [REQUEST_RUN_TO_BAD] = {KEYS_RUNNING, "R", "run to NaN", "Run until any NaN or Inf appears, even a harmless one",
                            "run -f has_inf_or_nan", LIVE},
    [REQUEST_RUN_PROFILED] = {KEYS_RUNNING, "P", "profile a run", "Do the next run, and time it", "run -p", LIVE},
    [REQUEST_EARLIER_RUN] = {KEYS_RUNNING, "-", "earlier run", "Go to the run before this one"},
    [REQUEST_LATER_RUN] = {KEYS_RUNNING, "+", "later run", "Go to the run after it"},
    [REQUEST_STEP] = {KEYS_RUNNING, "s", "step", "Execute one node", "step", LIVE},
    [REQUEST_STEP_OVER] = {KEYS_RUNNING, "o", "over", "Step over a call or loop; so does n, outside a search", "next",
                           LIVE},
    [REQUEST_FINISH] = {KEYS_RUNNING, "f", "finish", "Finish the call or loop", "finish", LIVE},
    [REQUEST_CONTINUE] = {KEYS_RUNNING, "c", "cont", "Go on to a breakpoint or the end", "cont", LIVE},
    [REQUEST_STEP_BACK] = {KEYS_RUNNING, "u", "back", "Undo a step", "reverse-step", LIVE},
    [REQUEST_CONTINUE_BACK] = {KEYS_RUNNING, "U", "rewind", "Go back to a breakpoint", "reverse-continue", LIVE},
    [REQUEST_EXIT_STEPPER] = {KEYS_RUNNING, "X", "exit", "Close the stepper and undo its run", "exit", LIVE},

    [REQUEST_SORT] = {KEYS_TENSORS, "S", "sort", "Sort by the next of time, name, op, size and magnitude"},
    [REQUEST_REVERSE] = {KEYS_TENSORS, "V", "reverse", "Reverse the order"},
    [REQUEST_LAYERS] = {KEYS_TENSORS, "F", "flat/layers", "Switch between the layers and a flat list"},
    [REQUEST_PLUMBING] = {KEYS_TENSORS, ".", "plumbing", "Show or hide constants, reads, copies and shapes"},
    [REQUEST_FOLDS] = {KEYS_TENSORS, "z", "folds", "Open every fold, or close them all"},
    [REQUEST_ALL] = {KEYS_TENSORS, "a", "all", "List all tensors again, after a filter or a search"},

    [REQUEST_TO_INPUT] = {KEYS_GRAPH, "[", "input",
                          "Along an edge to an input: one with NaN or Inf, or else the furthest"},
    [REQUEST_TO_CONSUMER] = {KEYS_GRAPH, "]", "consumer", "Likewise to a consumer"},

    [REQUEST_GO_TO] = {KEYS_VALUE, "@", "go to", "Go to an element, as in @[2,5]"},
    [REQUEST_RANGES] = {KEYS_VALUE, "=", "highlight", "Highlight the elements in a range, as in [0.5,inf]"},
    [REQUEST_FIRST_COLUMN] = {KEYS_VALUE, "0 ^", "first column", "To the first column"},
    [REQUEST_LAST_COLUMN] = {KEYS_VALUE, "$", "last column", "To the last column"},
    [REQUEST_NEXT_PLANE] = {KEYS_VALUE, "]", "next plane", "To the next plane, from rank 3 up"},
    [REQUEST_PREVIOUS_PLANE] = {KEYS_VALUE, "[", "last plane", "To the plane before"},
    [REQUEST_ROW_AXIS] = {KEYS_VALUE, "y", "rows", "Lay another axis down the rows; a matrix is transposed"},
    [REQUEST_COLUMN_AXIS] = {KEYS_VALUE, "x", "columns", "Lay another axis across the columns"},
    [REQUEST_PLANE_AXIS] = {KEYS_VALUE, "z", "planes", "Choose the axis along which the planes lie"},
};

static bool has_word(const char *words, const char *word) {
    for (size_t size = 0; *words; words += size + (words[size] != '\0')) {
        size = strcspn(words, " ");
        if (bytes_is((struct bytes){words, size}, word)) return true;
    }
    return false;
}

enum request keys_look_up(const char *name, enum key_group own) {
    for (enum request request = 0; request < REQUEST_COUNT; request++) {
        const struct key_binding *binding = &bindings[request];
        bool applies = binding->group < KEYS_TENSORS || binding->group == own;
        if (binding->keys && applies && has_word(binding->keys, name)) return request;
    }
    return REQUEST_NONE;
}

struct bytes keys_first(enum request request) {
    return (struct bytes){bindings[request].keys, strcspn(bindings[request].keys, " ")};
}

static void describe_group(enum key_group group, bool live, struct page *page) {
    enum { HELP_COLUMN = 20 };
    row_add(page_row(page), STYLE_HEADING, "%s", key_group_titles[group]);
    for (const struct key_binding *binding = bindings; binding < bindings + REQUEST_COUNT; binding++) {
        if (binding->group != group || (binding->live && !live)) continue;
        struct row *row = page_row(page);
        row_add(row, STYLE_COMMAND, " %s ", binding->keys);
        row_pad(row, HELP_COLUMN);
        row_add_prose(row, STYLE_PLAIN, bytes_of(binding->help));
    }
    page_row(page);
}

static void describe_marks(struct page *page) {
    static const struct {
        const char *mark, *meaning;
        enum style style;
    } marks[] = {{"-", "negative", STYLE_NAME},
                 {"0", "zero", STYLE_QUIET},
                 {"+", "positive", STYLE_GOOD},
                 {"I", "infinite", STYLE_BAD},
                 {"N", "NaN", STYLE_BAD}};
    row_add(page_row(page), STYLE_HEADING, "The health bar shows a tensor's share of");
    struct row *row = page_row(page);
    for (size_t i = 0; i < ARRAY_SIZE(marks); i++) {
        row_add(row, marks[i].style, " %s", marks[i].mark);
        row_add(row, STYLE_PLAIN, " %s  ", marks[i].meaning);
    }
}

void keys_describe(enum key_group own, bool live, struct page *page) {
    if (own != KEYS_NONE) describe_group(own, live, page);
    for (enum key_group group = KEYS_GENERAL; group < KEY_GROUP_COUNT; group++) {
        if (group != own) describe_group(group, live, page);
    }
    describe_marks(page);
    page_row(page);
    page_say(page, STYLE_PLAIN, "Ctrl-C cancels long work, and pauses a run. Ctrl-Z suspends gdbg.");
}
