#include "src/diagnosis/harm/what_if.h"

#include "runtime/kernels/data/iterator.h"
#include "runtime/state/variable.h"
#include "runtime/tensor/convert.h"

#include <math.h>

void run_effects_free(struct run_effects *effects) {
    for (size_t i = 0; i < effects->items.count; i++) {
        tensor_release(effects->items.items[i].value);
        tensor_release(effects->items.items[i].before);
    }
    free(effects->items.items);
    *effects = (struct run_effects){0};
}

// Running

struct node_state {
    size_t occurrences;
    size_t next; // its first replacement that is still to come, plus one
};

struct run_trial {
    struct replacements replacements;
    struct node_state *nodes; // by id
    size_t *later;            // for each replacement, the same node's next, plus one
    uint64_t most_steps;
    struct run_effects *effects;
    VEC(gdbg_tensor *) before; // the variables, by slot
};

static void run_trial_free(struct run_trial *trial) {
    for (size_t i = 0; i < trial->before.count; i++) tensor_release(trial->before.items[i]);
    free(trial->before.items);
    free(trial->nodes);
    free(trial->later);
}

static gdbg_status *add_effect(struct run_effects *effects, struct run_effect effect) {
    if (!effect.value || dtype_kind(effect.value->dtype) == KIND_OPAQUE) return NULL;
    TRY(VEC_PUSH(&effects->items, effect));
    tensor_retain(effect.value);
    tensor_retain(effect.before);
    return NULL;
}

static gdbg_status *note_stored(void *context, const struct event *event) {
    struct run_trial *trial = context;
    const struct node *node = event->node;
    if (++trial->effects->step_count > trial->most_steps) return status_new(GDBG_OUT_OF_RANGE, "it does not end");
    if (event->fed || !(node_effects(node) & EFFECT_CHANGES_STATE) || node_has(node, OP_RANDOM)) return NULL;
    if (node_purpose(node) == PURPOSE_DATASET || node_purpose(node) == PURPOSE_READ_DATASET) return NULL;
    for (int i = 0; i < node->input_count; i++) {
        gdbg_tensor *input = run_input(event->run, i);
        if (input)
            TRY(add_effect(trial->effects, (struct run_effect){RUN_EFFECT_STORED, node->inputs[i],
                                                               run_dereference(event->run, input)}));
    }
    return NULL;
}

// Only the elements that the hidden number decided are replaced, so that the others show what earlier replacements did.
static gdbg_status *replace(const struct hiding *hiding, size_t alternative, size_t end, gdbg_tensor **output) {
    gdbg_tensor *other = hiding->alternatives[alternative];
    if (!*output || (*output)->dtype != other->dtype) return NULL;
    if (other->dtype == DT_STRING || !shape_equal(&hiding->result->shape, &other->shape)) {
        tensor_replace(output, tensor_retain(other));
        return NULL;
    }
    if (!shape_equal(&(*output)->shape, &other->shape)) return NULL;
    TRY(tensor_unshare(output));
    size_t size = dtype_size(other->dtype);
    for (size_t i = hiding_next_change(hiding, alternative, 0); i < end;
         i = hiding_next_change(hiding, alternative, i + 1))
        memcpy(tensor_element(*output, i), tensor_element(other, i), size);
    return tensor_seal(*output);
}

static gdbg_status *replace_outputs(void *context, const struct event *event) {
    struct run_trial *trial = context;
    const struct replacements *replacements = &trial->replacements;
    struct node_state *node = &trial->nodes[event->node->id];
    size_t occurrence = node->occurrences++;
    for (; node->next && replacements->hidings[node->next - 1]->occurrence == occurrence;
         node->next = trial->later[node->next - 1]) {
        const struct hiding *hiding = replacements->hidings[node->next - 1];
        if (replacements->alternative >= hiding->alternative_count) continue;
        size_t end = node->next == replacements->count ? replacements->end : NO_INDEX;
        TRY(replace(hiding, replacements->alternative, end, &event->outputs[hiding->slot]));
    }
    return NULL;
}

static gdbg_status *trial_init(struct run_trial *trial, const struct driver *driver) {
    TRY(NEW(trial->nodes, session_model(driver->session)->nodes.count));
    TRY(NEW(trial->later, trial->replacements.count));
    for (size_t i = trial->replacements.count; i-- > 0;) {
        struct node_state *node = &trial->nodes[trial->replacements.hidings[i]->step->node->id];
        trial->later[i] = node->next;
        node->next = i + 1;
    }
    const struct store *store = session_env(driver->session)->store;
    TRY(VEC_RESERVE(&trial->before, store_slot_count(store)));
    for (size_t i = 0; i < store_slot_count(store); i++)
        trial->before.items[trial->before.count++] = tensor_retain(variable_peek(store, store_id_at(store, i)));
    return NULL;
}

// An element that waits in a pipeline is named after the result that it was, or else after its stage.
static gdbg_status *note_waiting(void *effects, const struct data_element *element) {
    for (int i = 0; i < element->count; i++) {
        struct lineage_place place = lineage_follow((struct lineage_place){element->lineage, i});
        const struct graph *function = place.lineage->function;
        size_t result = (size_t)place.component + (size_t)place.lineage->number;
        struct edge name = function && result < function->results.count ? function->results.items[result]
                                                                        : (struct edge){place.lineage->stage};
        TRY(add_effect(effects, (struct run_effect){RUN_EFFECT_STORED, name, element->components[i]}));
    }
    return NULL;
}

static gdbg_status *note_end(const struct run_trial *trial, const struct driver *driver) {
    const edge_list *fetches = &driver_job(driver)->fetches;
    for (size_t i = 0; i < fetches->count; i++)
        TRY(add_effect(trial->effects,
                       (struct run_effect){RUN_EFFECT_FETCH, fetches->items[i], run_results(driver->run)[i]}));
    const struct store *store = session_env(driver->session)->store;
    for (size_t i = 0; i < store_slot_count(store); i++) {
        resource_id id = store_id_at(store, i);
        struct run_effect variable = {RUN_EFFECT_VARIABLE,
                                      {store_owner(store, id)},
                                      variable_peek(store, id),
                                      i < trial->before.count ? trial->before.items[i] : NULL};
        if (variable.name.node) TRY(add_effect(trial->effects, variable));
        const struct iterator *iterator = iterator_peek(store, id);
        if (iterator) TRY(cursor_visit_waiting(iterator->root, note_waiting, trial->effects));
    }
    return NULL;
}

gdbg_status *what_if(struct driver *driver, const struct waypoint *start, struct replacements replacements,
                     const struct run_effects *actual, struct run_effects *out) {
    enum { LONGER_BY = 4, SPARE_STEPS = 100000 };
    SCOPED(run_trial) trial = {
        replacements, .most_steps = actual ? LONGER_BY * actual->step_count + SPARE_STEPS : UINT64_MAX, .effects = out};
    TRY(waypoint_return(driver, start));
    TRY(trial_init(&trial, driver));
    struct listeners listeners = {0};
    listeners_add(&listeners, (struct listener){WATCH_BEFORE | WATCH_AFTER, NULL, note_stored, replace_outputs, &trial,
                                                .hears_all_threads = true});
    SCOPED(experiment) experiment = {0};
    experiment_begin(&experiment, driver);
    TRY(experiment_run(&experiment, &listeners, &out->broke_off));
    return out->broke_off ? NULL : note_end(&trial, driver);
}

// Comparing

static bool have_same_shape(const gdbg_tensor *a, const gdbg_tensor *b) {
    return a && b && a->dtype == b->dtype && shape_equal(&a->shape, &b->shape);
}

static size_t first_unequal(const gdbg_tensor *a, const gdbg_tensor *b) {
    for (size_t i = 0; i < a->count; i++) {
        if (!elements_are_equal(a, b, i)) return i;
    }
    return NO_INDEX;
}

// A variable is judged by its update, which may be far smaller than its value.
static size_t furthest_apart(const struct run_effect *actual, const struct run_effect *other, double epsilon) {
    enum { ROUNDINGS = 16 };
    static const double share_of_update = 0.05;
    bool by_update = have_same_shape(actual->before, actual->value);
    double scale = 0, furthest = 0, own_rounding = 2 * dtype_epsilon(actual->value->dtype);
    size_t index = NO_INDEX;
    for (size_t i = 0; i < actual->value->count; i++) {
        double a = tensor_double_at(actual->value, i), b = tensor_double_at(other->value, i);
        if (!isfinite(a)) continue;
        if (!isfinite(b)) return i;
        double base = by_update ? tensor_double_at(actual->before, i) : 0;
        scale = fmax(scale, fmax(fabs(a - base), fabs(b - base)));
        if (fabs(a - b) <= furthest || fabs(a - b) <= own_rounding * fabs(a)) continue;
        furthest = fabs(a - b);
        index = i;
    }
    return furthest > (by_update ? share_of_update * scale : epsilon * fmax(ROUNDINGS * scale, 1)) ? index : NO_INDEX;
}

static bool took_same_course(const struct run_effects *actual, const struct run_effects *other) {
    if (other->broke_off != actual->broke_off || other->items.count != actual->items.count) return false;
    for (size_t i = 0; i < actual->items.count; i++) {
        if (!edge_equal(actual->items.items[i].name, other->items.items[i].name)) return false;
    }
    return true;
}

struct effect_difference find_effect_difference(const struct run_effects *actual, const struct run_effects *other,
                                                double epsilon) {
    if (!took_same_course(actual, other)) return (struct effect_difference){true};
    for (enum run_effect_kind kind = RUN_EFFECT_FETCH; kind <= RUN_EFFECT_STORED; kind++) {
        for (size_t i = 0; i < actual->items.count; i++) {
            const struct run_effect *a = &actual->items.items[i], *b = &other->items.items[i];
            if (a->kind != kind || tensor_identical(a->value, b->value)) continue;
            if (!have_same_shape(a->value, b->value)) return (struct effect_difference){true, a, b, NO_INDEX};
            size_t index = epsilon && dtype_is_float(a->value->dtype) ? furthest_apart(a, b, epsilon)
                                                                      : first_unequal(a->value, b->value);
            if (index != NO_INDEX) return (struct effect_difference){true, a, b, index};
        }
    }
    return (struct effect_difference){false};
}

// The loss scale itself does change, and so may a metric.
bool update_was_skipped(const struct run_effects *actual, const struct run_effects *other) {
    if (!took_same_course(actual, other)) return false;
    size_t left = 0, changed = 0; // elements
    for (size_t i = 0; i < actual->items.count; i++) {
        const struct run_effect *a = &actual->items.items[i];
        if (a->kind != RUN_EFFECT_VARIABLE || !dtype_is_float(a->value->dtype) ||
            tensor_identical(a->value, other->items.items[i].value))
            continue;
        *(tensor_identical(a->value, a->before) ? &left : &changed) += a->value->count;
    }
    return left && left >= changed;
}
