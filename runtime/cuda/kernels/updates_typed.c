// The optimizers: each thread applies the CPU's own rule to a row of one element.
#include "runtime/cuda/kernels/define.h"

#define RULE_QUALIFIERS FORMULA
#include "runtime/kernels/variables/optimizer_rules.h"

#define RULE_CASE(rule) \
    case OPTIMIZER_##rule: rule(&job->update.step, &one); break;

FORMULA void update_element(const struct device_job *job, size_t index) {
    const struct optimizer_row *all = &job->update.row;
    const struct row_groups *groups = &job->update.groups;
    bool is_sparse = job->update.step.sparse;
    size_t group = is_sparse ? index / groups->row : 0, column = index - group * groups->row;
    size_t at = is_sparse ? (size_t)groups->targets[group] * groups->row + column : index;
    struct optimizer_row one = {{NULL}, NULL, 1};
    for (int i = 0; i < MOST_OPTIMIZER_VARIABLES; i++)
        one.variables[i] = all->variables[i] ? (elem *)all->variables[i] + at : NULL;
    for (int64_t i = is_sparse ? groups->starts[group] : 0; i < (is_sparse ? groups->starts[group + 1] : 1); i++) {
        one.gradient =
            (const elem *)all->gradient + (is_sparse ? (size_t)groups->sources[i] * groups->row : 0) + column;
        switch (job->update.kind) { OPTIMIZER_RULES(RULE_CASE) }
    }
}
DEFINE_KERNEL(TYPED(update), update_element, 1)
