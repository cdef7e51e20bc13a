// The jobs of layer_jobs.h, but for the sampling of a grid.
#include "runtime/cuda/kernels/define.h"
#include "runtime/elements/packed_codes.h"
#include "runtime/kernels/math/formulas.h"

#define FOR_MY_SHARE(i, count) for (size_t i = lane(); (i) < (count); (i) += warpSize)

// Normalising rows

// The mean of x - centre, or of its square.
FORMULA double mean_about(const elem *x, size_t count, elem centre, bool squares) {
    double sum = 0;
    FOR_MY_SHARE(i, count) sum += squares ? squared_difference(x[i], centre) : x[i] - centre;
    for (int distance = warpSize / 2; distance; distance /= 2) sum += __shfl_xor_sync(0xffffffffU, sum, distance);
    return sum / (double)count;
}

FORMULA void normalise_row(const struct device_job *job, size_t row) {
    const struct layer_norm_job *norm = &job->layer_norm;
    size_t first = row * norm->width;
    const elem *x = (const elem *)norm->x + first;
    // Measured from its first element, a constant row has exactly that mean.
    elem origin = norm->width && isfinite(x[0]) ? x[0] : 0;
    elem mean = norm->is_rms ? 0 : (elem)(origin + mean_about(x, norm->width, origin, false));
    elem factor = (elem)(1 / (sqrt(mean_about(x, norm->width, mean, true) + norm->epsilon) + norm->deviation_margin));
    FOR_MY_SHARE(i, norm->width) {
        size_t value = (first + i) / norm->repeats;
        elem result = (x[i] - mean) * factor;
        if (norm->scale) result *= ((const elem *)norm->scale)[value % norm->scale_count];
        if (norm->bias) result += ((const elem *)norm->bias)[value % norm->bias_count];
        ((elem *)norm->out)[first + i] = result;
    }
    if (lane() == 0 && norm->mean) ((elem *)norm->mean)[row] = mean;
    if (lane() == 0 && norm->inverse_deviation) ((elem *)norm->inverse_deviation)[row] = factor;
}
DEFINE_KERNEL(TYPED(layer_norm_by_warp), normalise_row, warpSize)

// Attention

// Of the `row`th in [batch, heads, length].
FORMULA size_t head_offset(struct head_steps steps, size_t row, size_t heads, size_t length) {
    return row / length / heads * steps.item + row / length % heads * steps.head + row % length * steps.position;
}

FORMULA elem bias_at(const struct attention_job *attention, int which, size_t row, size_t key) {
    const struct attention_bias *bias = &attention->biases[which];
    if (!bias->values) return 0;
    if (key >= bias->width) return -INFINITY;
    size_t at = head_offset(bias->steps, row, attention->heads, attention->queries) + key;
    if (bias->is_mask) return ((const uint8_t *)bias->values)[at] ? 0 : -INFINITY;
    return ((const elem *)bias->values)[at];
}

FORMULA void weigh_keys(const struct device_job *job, size_t row) {
    const struct attention_job *attention = &job->attention;
    elem *scores = (elem *)attention->scores + row * attention->keys, softcap = (elem)attention->softcap;
    int64_t position = attention->first_query + (int64_t)(row % attention->queries);
    elem shift = -INFINITY, seen = 0, sum = 0;
    FOR_MY_SHARE(key, attention->keys) {
        elem score = scores[key] * (elem)attention->scale;
        if (softcap > 0) score = MATH(tanh)(score / softcap) * softcap;
        elem first = bias_at(attention, 0, row, key), second = bias_at(attention, 1, row, key);
        elem hiding = attention->causal && (int64_t)key > position ? -INFINITY : 0;
        if (first != -INFINITY && second != -INFINITY && hiding == 0) seen = 1;
        scores[key] = score = score + first + second + hiding;
        shift = MATH(fmax)(shift, score); // a NaN spoils the sum anyway
    }
    ACROSS_WARP(seen, seen + other)
    ACROSS_WARP(shift, MATH(fmax)(shift, other))
    FOR_MY_SHARE(key, attention->keys) sum += scores[key] = MATH(exp)(scores[key] - shift);
    ACROSS_WARP(sum, sum + other)
    FOR_MY_SHARE(key, attention->keys) scores[key] = seen != 0 ? scores[key] / sum : 0;
}
DEFINE_KERNEL(TYPED(attention_by_warp), weigh_keys, warpSize)

FORMULA void turn_element(const struct device_job *job, size_t index) {
    const struct rotation_job *rotation = &job->rotation;
    size_t row = index / rotation->size, i = index % rotation->size, pairs = rotation->pairs;
    size_t first = head_offset(rotation->steps, row, rotation->heads, rotation->length);
    const elem *in = (const elem *)rotation->in + first;
    elem result = in[i];
    if (i < 2 * pairs) {
        size_t pair = rotation->interleaved ? i / 2 : i % pairs, gap = rotation->interleaved ? 1 : pairs;
        size_t position = row / rotation->length / rotation->heads * rotation->length + row % rotation->length;
        size_t angle = (size_t)rotation->rows[position] * rotation->table_width + pair;
        elem cosine = ((const elem *)rotation->cosines)[angle], sine = ((const elem *)rotation->sines)[angle];
        bool is_second = rotation->interleaved ? i % 2 == 1 : i >= pairs;
        result = is_second ? sine * in[i - gap] + cosine * result : cosine * result - sine * in[i + gap];
    }
    ((elem *)rotation->out)[first + i] = result;
}
DEFINE_KERNEL(TYPED(rotation), turn_element, 1)

// Recurrent cells

// The two sides of one gate, each with its bias.
struct gate_terms {
    elem input, state;
};

FORMULA struct gate_terms gate_terms_of(const struct cell_job *cell, size_t time, size_t item, size_t column) {
    size_t width = cell->cell * cell->size;
    const elem *biases = (const elem *)cell->biases;
    struct gate_terms terms = {((const elem *)cell->inputs)[time * cell->input_time + item * cell->input_item + column],
                               ((const elem *)cell->products)[item * width + column]};
    if (biases) terms.input += biases[column], terms.state += biases[width + column];
    return terms;
}

FORMULA elem gate_sum(struct gate_terms terms) { return terms.input + terms.state; }

FORMULA void step_cell(const struct device_job *job, size_t index) {
    const struct cell_job *cell = &job->cell;
    size_t item = index / cell->size, unit = index % cell->size;
    size_t length = cell->lengths ? (size_t)cell->lengths[item] : cell->steps;
    if (cell->step >= length) return;
    size_t time = cell->reversed ? length - 1 - cell->step : cell->step;
    elem *h = (elem *)cell->h + index, *c = (elem *)cell->c + index;
#define GATE(number) gate_terms_of(cell, time, item, (number)*cell->size + unit)
    if (cell->cell == CELL_LSTM) {
        *c = sigmoid(gate_sum(GATE(2))) * *c + sigmoid(gate_sum(GATE(0))) * MATH(tanh)(gate_sum(GATE(3)));
        *h = MATH(tanh)(*c) * sigmoid(gate_sum(GATE(1)));
    } else if (cell->cell == CELL_GRU) {
        elem update = sigmoid(gate_sum(GATE(0))), reset = sigmoid(gate_sum(GATE(1)));
        *h = (1 - update) * MATH(tanh)(GATE(2).input + reset * GATE(2).state) + update * *h;
    } else {
        *h = MATH(tanh)(gate_sum(GATE(0)));
    }
    if (cell->y) ((elem *)cell->y)[time * cell->y_time + item * cell->y_item + unit] = *h;
    if (cell->step + 1 < length) return;
    if (cell->y_h) ((elem *)cell->y_h)[item * cell->last_item + unit] = *h;
    if (cell->y_c) ((elem *)cell->y_c)[item * cell->last_item + unit] = *c;
}
DEFINE_KERNEL(TYPED(cell), step_cell, 1)

// Packed weights

FORMULA void unpack_weight(const struct device_job *job, size_t index) {
    const struct unpack_job *unpack = &job->unpack;
    size_t column = index / unpack->depth, k = index % unpack->depth, block = k / unpack->block_size,
           bits = unpack->bits;
    float code = (float)packed_code(unpack->codes, column * unpack->blocks * unpack->block_size + k, bits);
    float zero = unpack->zeros ? unpack->zeros[column * unpack->blocks + block] : middle_code(bits);
    if (unpack->packed_zeros)
        zero = (float)packed_code(unpack->packed_zeros + column * CEIL_DIV(unpack->blocks * bits, 8), block, bits);
    unpack->out[index] = (code - zero) * unpack->scales[column * unpack->blocks + block];
}
DEFINE_KERNEL(TYPED(unpack), unpack_weight, 1)
