// Elementwise ops, with broadcasting. They wait for memory, so one kernel that branches serves them all.
#include "runtime/cuda/kernels/define.h"
#include "runtime/kernels/math/formulas.h"

FORMULA elem operand(const struct map_job *map, int which, const size_t *at) {
    return map->in[which] ? ((const elem *)map->in[which])[at[which]] : 0;
}

#define MAP_CASE(op, formula)                  \
    case MAP_##op:                             \
        ((elem *)map->out)[index] = (formula); \
        break;
#define TEST_CASE(op, formula) \
    case MAP_##op: ((uint8_t *)map->out)[index] = (formula); break;

FORMULA void map_element(const struct device_job *job, size_t index) {
    const struct map_job *map = &job->map;
    size_t at[JOB_MOST_OPERANDS] = {0}, rest = index;
    for (int axis = 0; axis < map->rank; axis++) {
        size_t outer = axis + 1 < map->rank ? rest / map->sizes[axis] : 0;
        for (int i = 0; i < JOB_MOST_OPERANDS; i++) at[i] += (rest - outer * map->sizes[axis]) * map->steps[i][axis];
        rest = outer;
    }
    elem x = map->formula == MAP_SELECT ? (elem)((const uint8_t *)map->in[0])[at[0]] : operand(map, 0, at);
    elem y = operand(map, 1, at), z = operand(map, 2, at), parameter = (elem)map->parameter;
    switch (map->formula) {
        DEVICE_MAPS(MAP_CASE)
        DEVICE_TESTS(TEST_CASE)
        MAP_CASE(SELECT, x != 0 ? y : z)
        MAP_CASE(CENTRED_PRODUCT, x * (y - z))
    }
}
DEFINE_KERNEL(TYPED(map), map_element, 1)
