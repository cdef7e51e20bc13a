// A plan is what one set of feeds, fetches and targets needs of a model: the nodes, in their one canonical order, each
// with its kernel. It is made once and run many times.
#pragma once

#include "runtime/graph/model.h"
#include "runtime/kernels/registry.h"

struct run_request {
    const struct edge *feeds, *fetches;
    const struct node *const *targets;
    size_t feed_count, fetch_count, target_count;
    // Nodes that an earlier part of a partial run has executed. A control input from one of them is met already.
    const struct node *const *done;
    size_t done_count;
};

struct plan;

// Fails, before anything runs, for what is sure to fail later: placeholders that are not fed, ops that gdbg lacks,
// nodes that disagree with their op. The model, registry and environment must outlive the plan.
MUST_USE gdbg_status *plan_new(const struct model *model, const struct kernel_registry *registry,
                               const struct kernel_env *env, const struct run_request *request, struct plan **out);
void plan_free(struct plan *plan);
DEFINE_AUTO(plan, plan_free)

// The plan's own copy.
const struct run_request *plan_request(const struct plan *plan);

// The effects (enum op_effect) of all its nodes, those in functions included.
unsigned plan_effects(const struct plan *plan);

// Names the nodes under a branch or in a loop that will fail if they are reached; NULL if there are none.
const char *plan_warning(const struct plan *plan);

// Whether a run may execute the node, or feed one of its outputs.
bool plan_includes(const struct plan *plan, const struct node *node);
