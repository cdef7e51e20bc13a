// Copies and gathers.
#include "runtime/cuda/kernels/define.h"

// With no `from`, writes the first bytes of `value`.
FORMULA void move_element(char *to, const char *from, uint64_t value, size_t size) {
    switch (size) {
    case 1: *(uint8_t *)to = from ? *(const uint8_t *)from : (uint8_t)value; break;
    case 2: *(uint16_t *)to = from ? *(const uint16_t *)from : (uint16_t)value; break;
    case 4: *(uint32_t *)to = from ? *(const uint32_t *)from : (uint32_t)value; break;
    default: *(uint64_t *)to = from ? *(const uint64_t *)from : value;
    }
}

FORMULA void copy_element(const struct device_job *job, size_t index) {
    const struct copy_job *box = &job->copy;
    int64_t to = 0, from = 0;
    for (int axis = box->rank - 1; axis >= 0; axis--) {
        size_t size = (size_t)box->sizes[axis], outer = axis ? index / size : 0;
        int64_t at = (int64_t)(index - outer * size);
        to += at * box->to_steps[axis];
        from += at * box->from_steps[axis];
        index = outer;
    }
    move_element(box->to + to, box->from ? box->from + from : NULL, box->value, box->element_size);
}
DEFINE_KERNEL(copy, copy_element, 1)

FORMULA void gather_element(const struct device_job *job, size_t index) {
    const struct gather_job *rows = &job->gather;
    size_t row = index / rows->row, block = row / rows->picks, size = element_size(job->dtype);
    int64_t position = rows->positions[block / rows->batch_blocks * rows->picks + row % rows->picks];
    size_t source = (block * rows->block_rows + (size_t)position) * rows->row + index % rows->row;
    move_element(rows->to + index * size, position < 0 ? NULL : rows->from + source * size, 0, size);
}
DEFINE_KERNEL(gather, gather_element, 1)
