// The optimizers: each thread applies the CPU's own rule to a row of one element.
#include "runtime/cuda/kernels/define.h"

#define RULE_QUALIFIERS FORMULA
#include "runtime/kernels/variables/optimizer_rules.h"

#define RULE_CASE(rule) \
    case OPTIMIZER_##rule: rule(&job->update.step, &one); break;

FORMULA void update_element(const struct device_job *job, size_t index) {
    const struct optimizer_row *all = &job->update.row;
    struct optimizer_row one = {{NULL}, (const elem *)all->gradient + index, 1};
    for (int i = 0; i < MOST_OPTIMIZER_VARIABLES; i++)
        one.variables[i] = all->variables[i] ? (elem *)all->variables[i] + index : NULL;
    switch (job->update.kind) { OPTIMIZER_RULES(RULE_CASE) }
}
DEFINE_KERNEL(TYPED(update), update_element, 1)
