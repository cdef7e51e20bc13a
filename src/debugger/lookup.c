#include "src/debugger/lookup.h"

#include "base/number.h"
#include "runtime/graph/node_traits.h"
#include "runtime/state/variable.h"
#include "src/debugger/debugger.h"
#include "src/job/find.h"
#include "src/job/graph_hints.h"
#include "src/page/page.h"

#include <inttypes.h>

// Takes the longest name of the model that the text starts with, and that a slice or nothing follows. Leaves the name
// NULL if there is none.
static gdbg_status *take_known_name(const struct model *model, const char *text, struct tensor_reference *out) {
    bool is_quoted = *text == '"' || *text == '\'';
    for (size_t size = strlen(text); size && !out->name;) {
        bool has_quotes = is_quoted && size > 1 && text[size - 1] == *text;
        AUTO_FREE char *name = memory_string((struct bytes){text, size});
        TRY(ALLOCATED(name));
        if (has_quotes && !model_has_name(model, name)) {
            memmove(name, name + 1, size - 2);
            name[size - 2] = '\0';
        }
        if (model_has_name(model, name)) *out = (struct tensor_reference){STEAL(name), text[size] ? text + size : NULL};
        const char *bracket = memrchr(text, '[', size);
        size = bracket ? (size_t)(bracket - text) : 0;
    }
    return NULL;
}

gdbg_status *tensor_reference_parse(const struct model *model, const char *text, struct tensor_reference *out) {
    TRY(take_known_name(model, text, out));
    if (out->name) return NULL;
    static const char suffix[] = ":DebugIdentity";
    const char *device = text[0] == '/' ? strstr(text, "/device:") : NULL;
    for (int colons = 0; device && colons < 3; colons++) device = strchr(device + 1, ':');
    if (device) text = device + 1;
    out->slice = strchr(text, '[');
    struct bytes name = {text, out->slice ? (size_t)(out->slice - text) : strlen(text)};
    if (name.size > strlen(suffix) && memcmp(name.data + name.size - strlen(suffix), suffix, strlen(suffix)) == 0)
        name.size -= strlen(suffix);
    return ALLOCATED(out->name = memory_string(name));
}

void tensor_reference_free(struct tensor_reference *reference) { free(STEAL(reference->name)); }

gdbg_status *lookup_explain_absence(const struct debugger *debugger, const char *name, const struct node *node,
                                    int slot) {
    const char *reason = NULL;
    const struct driver *driver = &debugger->driver;
    if (node->output_count == 0)
        reason = "has no outputs";
    else if (slot >= node->output_count)
        reason = "is not among its node's outputs";
    else if (!debugger->session)
        reason = "is not in this run's dump";
    else if (debugger->thread == MAIN_THREAD && driver_job(driver)->plan &&
             !plan_includes(driver_job(driver)->plan, node)) {
        return not_fetched(debugger, name, node);
    } else if (driver_in_run(driver))
        reason = "has not been computed yet";
    else
        reason = "has no value in this run: its branch was not taken or not needed, or the run's regexes left it out";
    return status_new(GDBG_NOT_FOUND, "'%s' %s", name, reason);
}

// With no slot given, the first of the node's that was dumped.
static int choose_slot(const struct dump *dump, const bool *wanted) {
    int slot = INT32_MAX;
    for (size_t i = 0; i < dump->entries.count; i++) {
        struct edge tensor = dump->entries.items[i].tensor;
        if (wanted[tensor.node->id]) slot = MIN(slot, tensor.slot);
    }
    return slot == INT32_MAX ? 0 : slot;
}

gdbg_status *lookup_executions(struct debugger *debugger, const char *name, const struct dump **dump, index_list *out) {
    const struct model *model = debugger_model(debugger);
    AUTO_FREE node_list nodes = {0};
    int slot = 0;
    TRY(find_nodes(model, name, &nodes, &slot));
    TRY(debugger_dump(debugger, dump));
    debugger_prefer_current_function(debugger, name, &nodes);
    AUTO_FREE bool *wanted = NULL;
    TRY(NEW(wanted, model->nodes.count));
    for (size_t i = 0; i < nodes.count; i++) wanted[nodes.items[i]->id] = true;
    bool is_value = slot >= 0 && model_names_values(model); // functions may have it in different slots
    if (slot < 0) slot = choose_slot(*dump, wanted);
    for (size_t i = 0; i < (*dump)->entries.count; i++) {
        struct edge tensor = (*dump)->entries.items[i].tensor;
        if (!wanted[tensor.node->id] || (*dump)->entries.items[i].redundant) continue;
        if (is_value ? tensor_answers_to(tensor, name) : tensor.slot == slot) TRY(VEC_PUSH(out, i));
    }
    return out->count ? NULL : lookup_explain_absence(debugger, name, nodes.items[0], slot);
}

gdbg_status *lookup_number(int64_t number, size_t count, size_t *out) {
    if (number < -(int64_t)count || number >= (int64_t)count) {
        return INVALID("there is no execution %" PRId64 ": the tensor was computed %zu time%s, counting from 0", number,
                       count, PLURAL(count));
    }
    *out = (size_t)(number < 0 ? number + (int64_t)count : number);
    return NULL;
}

gdbg_status *lookup_pick(const struct dump *dump, const index_list *executions, int64_t number,
                         const struct dump_entry **out) {
    size_t index = 0;
    TRY(lookup_number(number, executions->count, &index));
    *out = &dump->entries.items[executions->items[index]];
    return NULL;
}

// The recorder describes a handle as "owner: what it holds", and TensorFlow's dumps by the owner's name.
const struct node *lookup_variable_behind(const struct dump_entry *entry) {
    if (entry->dtype != DT_RESOURCE || entry->value != DUMP_OPAQUE) return NULL;
    const struct node *node = entry->tensor.node;
    if (!node_is_variable(node) && entry->description) {
        struct bytes owner = {entry->description, strcspn(entry->description, ":")};
        node = graph_node(&node->graph->model->main, owner);
    }
    return node && node_is_variable(node) && !node->defect ? node : NULL;
}

gdbg_status *lookup_variable_reads(const struct dump *dump, const struct node *variable, index_list *out) {
    AUTO_FREE bool *is_handle = NULL; // by node id, at its latest execution
    TRY(NEW(is_handle, dump->model->nodes.count));
    is_handle[variable->id] = true;
    for (size_t i = 0; i < dump->entries.count; i++) {
        const struct dump_entry *entry = &dump->entries.items[i];
        const struct node *node = entry->tensor.node;
        if (entry->dtype == DT_RESOURCE) is_handle[node->id] = lookup_variable_behind(entry) == variable;
        if (node_reads_whole_variable(node) && node->input_count && is_handle[node->inputs[0].node->id] &&
            !entry->redundant)
            TRY(VEC_PUSH(out, i));
    }
    return NULL;
}

void found_value_free(struct found_value *found) {
    tensor_release(found->value);
    free(found->executions.items);
}

gdbg_status *lookup_standing_value(const struct debugger *debugger, const struct node *node, struct found_value *out) {
    const struct job *job = driver_next_job(&debugger->driver);
    out->tensor = (struct edge){node, 0};
    out->entry = NULL;
    if (node_is_variable(node)) {
        gdbg_tensor *value = NULL;
        TRY(variable_value(debugger->session, node, &value));
        out->value = tensor_retain(value);
        return NULL;
    }
    const struct feed *feed = job_find_feed(job, out->tensor);
    uint64_t run = debugger->driver.at.run + 1;
    if (feed) return job_feed_value(job, feed, job->capture ? MIN(run, job->capture->run_count) : run, &out->value);
    const struct attr *stored = node_flow(node) == FLOW_CONSTANT ? node_attr(node, "value") : NULL;
    return stored ? literal_expand(&stored->tensors[0], &out->value) : NULL;
}

static bool was_set_after_run(const struct debugger *debugger, const struct node *variable) {
    const edit_list *edits = &debugger->driver.timeline.edits;
    for (size_t i = 0; i < edits->count; i++) {
        const struct edit *edit = &edits->items[i];
        if (edit->kind == EDIT_VARIABLE && mark_equal(edit->at, debugger->driver.at) &&
            store_owner(session_env(debugger->session)->store, edit->variable) == variable)
            return true;
    }
    return false;
}

static const gdbg_tensor *fed_value(const struct job *job, const struct node *node) {
    const struct feed *feed = job_find_feed(job, (struct edge){node, 0});
    return feed ? feed->value : NULL;
}

// The node that `name` means, if the user is after its standing value and not the dump's: before the first run, once it
// has been set, and for a variable also while stepping, or if its tensor is only a handle.
static const struct node *find_standing(const struct debugger *debugger, const char *name) {
    const struct driver *driver = &debugger->driver;
    if (!debugger->session) return NULL;
    const struct node *node = find_variable(debugger->model, name);
    if (node) {
        const struct plan *plan = driver_job(driver)->plan;
        bool in_dump = node->outputs[0].is_ref && driver->at.run && plan && plan_includes(plan, node);
        bool is_past = in_dump && !debugger->stepper.open && driver->phase != PHASE_IDLE;
        return is_past && !was_set_after_run(debugger, node) ? NULL : node;
    }
    node = find_constant(debugger->model, name);
    if (!node || !driver->at.run) return node;
    bool is_latest = driver->at.run == driver->furthest && !driver_in_run(driver);
    return is_latest && fed_value(driver_next_job(driver), node) != fed_value(driver_job(driver), node) ? node : NULL;
}

static gdbg_status *find_dumped_variable(const struct node *variable, struct found_value *out) {
    out->executions.count = 0;
    TRY(lookup_variable_reads(out->dump, variable, &out->executions));
    if (!out->executions.count) {
        return status_new(GDBG_NOT_FOUND,
                          "the dump has no value of the variable '%s', since no node in it reads that whole",
                          variable->name);
    }
    out->executions.items[0] = out->executions.items[out->executions.count - 1];
    out->executions.count = 1;
    out->entry = &out->dump->entries.items[out->executions.items[0]];
    out->tensor = out->entry->tensor;
    return NULL;
}

gdbg_status *lookup_value(struct debugger *debugger, const char *name, int64_t number, struct found_value *out) {
    const struct node *standing = number == NO_NUMBER ? find_standing(debugger, name) : NULL;
    if (standing) return lookup_standing_value(debugger, standing, out);
    TRY(lookup_executions(debugger, name, &out->dump, &out->executions));
    TRY(lookup_pick(out->dump, &out->executions, number == NO_NUMBER ? -1 : number, &out->entry));
    out->tensor = out->entry->tensor;
    const struct node *variable = lookup_variable_behind(out->entry);
    if (!variable) return NULL;
    return debugger->session ? lookup_standing_value(debugger, variable, out) : find_dumped_variable(variable, out);
}

gdbg_status *found_value_read(const struct found_value *found, gdbg_tensor **out) {
    if (found->entry) return dump_read_tensor(found->dump, found->entry, out);
    if (!found->value)
        return status_new(GDBG_FAILED_PRECONDITION, "the variable '%s' is not initialised", found->tensor.node->name);
    *out = tensor_retain(found->value);
    return NULL;
}

// The first queue runner that needs the node, or MAIN_THREAD.
static gdbg_status *find_runner_of(const struct debugger *debugger, const struct node *node, size_t *out) {
    *out = MAIN_THREAD;
    for (size_t i = 0; *out == MAIN_THREAD && i < session_thread_count(debugger->session); i++) {
        const struct node *enqueue = session_thread(debugger->session, i).enqueue;
        AUTO_FREE node_list needed = {0};
        TRY(find_needed_nodes(debugger->model, &(struct run_request){.targets = &enqueue, .target_count = 1}, &needed));
        if (node_list_has(&needed, node)) *out = i;
    }
    return NULL;
}

gdbg_status *not_fetched(const struct debugger *debugger, const char *name, const struct node *node) {
    size_t runner = MAIN_THREAD;
    TRY(find_runner_of(debugger, node, &runner));
    if (runner != MAIN_THREAD) {
        gdbg_status *status = status_new(GDBG_NOT_FOUND, "'%s' is computed by the queue runner %s", name,
                                         debugger_thread_name(debugger, runner));
        if (driver_debugs_thread(&debugger->driver, runner))
            return status_append(status, "; `thread %zu` browses its tensors", runner + 2);
        return status_append(status, ", which runs unwatched%s", debugger_thread_advice(debugger));
    }
    SCOPED(text) word = {0};
    text_add_word(&word, name);
    return status_new(GDBG_NOT_FOUND,
                      "'%s' is not needed by the fetches, so it was not computed; `fetch %s` adds it to the next run",
                      name, text_string(&word));
}

gdbg_status *tensor_reference_number(const struct tensor_reference *reference, int64_t *out) {
    *out = NO_NUMBER;
    if (!reference->slice) return NULL;
    char *end = NULL;
    *out = MAX(strtoll(reference->slice + 1, &end, 10), -INT64_MAX);
    if (end != reference->slice + 1 && strcmp(end, "]") == 0) return NULL;
    return INVALID("inside backquotes, [N] picks one of a tensor's executions; write the slice %s after them",
                   reference->slice);
}

static gdbg_status *read_reference(void *context, const char *text, gdbg_tensor **out) {
    struct debugger *debugger = context;
    SCOPED(tensor_reference) reference = {0};
    TRY(tensor_reference_parse(debugger_model(debugger), text, &reference));
    int64_t number = 0;
    TRY(tensor_reference_number(&reference, &number));
    SCOPED(found_value) found = {0};
    TRY(lookup_value(debugger, reference.name, number, &found));
    if (found.entry && number == NO_NUMBER && !driver_in_run(&debugger->driver))
        TRY(lookup_pick(found.dump, &found.executions, 0, &found.entry));
    return found_value_read(&found, out);
}

struct expr_scope lookup_scope(struct debugger *debugger) {
    return (struct expr_scope){read_reference, NULL, debugger, debugger_pool(debugger)};
}
