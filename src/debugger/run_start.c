#include "src/debugger/run_start.h"

#include "src/debugger/moving.h"
#include "src/job/find.h"

struct start_query {
    uint64_t run;
    const node_list *variables;
    gdbg_tensor **values;
};

static gdbg_status *read_at_start(struct driver *driver, void *context) {
    const struct start_query *query = context;
    TRY(driver_rewind(driver, query->run));
    for (size_t i = 0; i < query->variables->count; i++) {
        gdbg_tensor *value = NULL;
        TRY(variable_value(driver->session, query->variables->items[i], &value));
        query->values[i] = value ? tensor_retain(value) : NULL;
    }
    return NULL;
}

gdbg_status *debugger_values_at_start(struct debugger *debugger, const node_list *variables, gdbg_tensor **values) {
    return debugger_side_trip(debugger, read_at_start,
                              &(struct start_query){debugger_run_number(debugger), variables, values});
}
