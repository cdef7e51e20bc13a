// Elementwise ops, with broadcasting. They wait for memory, so one kernel that branches serves them all.
#include "runtime/cuda/kernels/any_dtype.h"
#include "runtime/kernels/math/formulas.h"

FORMULA elem operand(const struct map_job *map, int which, const size_t *at) {
    return map->in[which] ? load_element(map->in[which], map->dtypes[which], at[which]) : 0;
}

#define MAP_CASE(op, formula) \
    case MAP_##op: return (elem)(formula);

FORMULA elem apply(enum map_formula formula, elem x, elem y, elem z, elem parameter, elem second_parameter) {
    switch (formula) {
        DEVICE_MAPS(MAP_CASE)
        DEVICE_TESTS(MAP_CASE)
    }
    return NAN;
}

FORMULA void map_element(const struct device_job *job, size_t index) {
    const struct map_job *map = &job->map;
    size_t at[JOB_MOST_OPERANDS] = {0}, rest = index;
    for (int axis = 0; axis < map->rank; axis++) {
        size_t outer = axis + 1 < map->rank ? rest / map->sizes[axis] : 0;
        for (int i = 0; i < JOB_MOST_OPERANDS; i++) at[i] += (rest - outer * map->sizes[axis]) * map->steps[i][axis];
        rest = outer;
    }
    elem result = apply(map->formula, operand(map, 0, at), operand(map, 1, at), operand(map, 2, at),
                        (elem)map->parameter, (elem)map->second_parameter);
    store_element(map->out, map->out_dtype, index, result);
}
DEFINE_KERNEL(TYPED(map), map_element, 1)

// A block of the stream makes as many numbers as it has room for.
FORMULA void draw_uniform(const struct device_job *job, size_t index) {
    enum { WORDS = ELEM_BITS / 32, GROUP = PHILOX_BLOCK_WORDS / WORDS };
    uint32_t block[PHILOX_BLOCK_WORDS];
    philox_block(philox_skip(job->random.stream, index / GROUP), block);
    const uint32_t *words = block + index % GROUP * WORDS;
#if ELEM_BITS == 64
    elem number = philox_double(words[0], words[1]);
#else
    elem number = philox_float(words[0] << philox_unused_bits(job->dtype));
#endif
    store_element(job->random.out, job->dtype, index, number);
}
DEFINE_KERNEL(TYPED(uniform), draw_uniform, 1)
