// Hashing strings into buckets, and crossing features. A trained model depends on every bit of these functions.
#include "base/murmur.h"
#include "runtime/kernels/kernel.h"
#include "runtime/kernels/sparse/sparse_tensor.h"
#include "runtime/kernels/strings/string_tools.h"

#include <inttypes.h>

// FarmHash's util::Fingerprint64. The library has only a C++ interface, but this function needs nothing of C++.
uint64_t farmhash_fingerprint64(const char *data, unsigned long size) __asm__("_ZN4util13Fingerprint64EPKcm");

static uint64_t rotate(uint64_t x, int bits) { return x << bits | x >> (64 - bits); }

static void sip_rounds(uint64_t v[4], int rounds) {
    for (int i = 0; i < rounds; i++) {
        v[0] += v[1];
        v[2] += v[3];
        v[1] = rotate(v[1], 13) ^ v[0];
        v[3] = rotate(v[3], 16) ^ v[2];
        v[0] = rotate(v[0], 32) + v[3];
        v[2] += v[1];
        v[1] = rotate(v[1], 17) ^ v[2];
        v[3] = rotate(v[3], 21) ^ v[0];
        v[2] = rotate(v[2], 32);
    }
}

// SipHash-2-4 (Aumasson and Bernstein, 2012).
static uint64_t sip_hash(struct bytes string, const int64_t key[2]) {
    uint64_t v[4] = {0x736f6d6570736575, 0x646f72616e646f6d, 0x6c7967656e657261, 0x7465646279746573};
    for (int i = 0; i < 4; i++) v[i] ^= (uint64_t)key[i % 2];
    for (size_t at = 0; at <= string.size; at += 8) {
        uint64_t word = bytes_word_at(string, at) | (string.size - at < 8 ? (uint64_t)string.size << 56 : 0);
        v[3] ^= word;
        sip_rounds(v, 2);
        v[0] ^= word;
    }
    v[2] ^= 0xff;
    sip_rounds(v, 4);
    return v[0] ^ v[1] ^ v[2] ^ v[3];
}

enum hash { HASH_FARM, HASH_MURMUR, HASH_SIP };

struct hashing_params {
    int64_t num_buckets, sparse_count, hash_key;
    const struct attr *key, *sparse_types;
};

static gdbg_status *hashing_prepare(struct kernel_setup *setup) {
    struct hashing_params *params = NULL;
    TRY(KERNEL_PARAMS(setup, params));
    params->num_buckets = attr_int(setup->node, "num_buckets");
    params->key = attr_list(setup->node, "key", ATTR_INT);
    params->sparse_count = attr_int(setup->node, "N");
    params->hash_key = attr_int(setup->node, "hash_key");
    params->sparse_types = attr_list(setup->node, "sparse_types", ATTR_TYPE);
    return NULL;
}

static gdbg_status *bucket_compute(struct kernel_call *call) {
    const struct hashing_params *params = call->params;
    uint64_t buckets = (uint64_t)params->num_buckets;
    const struct attr *key = params->key;
    if (call->def->variant == HASH_SIP && key->count != 2)
        return INVALID("key must have 2 elements, not %d", key->count);
    TRY(kernel_output(call, 0, &call->in[0]->shape));
    uint64_t *out = call->out[0]->data;
    for (size_t i = 0; i < call->in[0]->count; i++) {
        struct bytes string = tensor_strings(call->in[0])[i];
        switch (call->def->variant) {
        case HASH_FARM: out[i] = farmhash_fingerprint64(string.data, string.size); break;
        case HASH_MURMUR: out[i] = murmur_hash(string); break;
        default: out[i] = sip_hash(string, key->ints);
        }
        out[i] %= buckets;
    }
    return NULL;
}

static uint64_t farm_hash(struct bytes string) { return farmhash_fingerprint64(string.data, string.size); }

// Eight bytes for each row. A row of several strings counts as their fingerprints.
static gdbg_status *fingerprint_compute(struct kernel_call *call) {
    const gdbg_tensor *data = call->in[0];
    struct bytes method;
    TRY(scalar_string(call, 1, &method));
    if (!bytes_is(method, "farmhash64")) return INVALID("method must be farmhash64, not '%.*s'", BYTES_ARGS(method));
    if (dtype_kind(data->dtype) == KIND_OPAQUE) return INVALID("a %s has no fingerprint", dtype_name(data->dtype));
    TRY(kernel_expect_min_rank(call, 0, 1));
    TRY(kernel_output(call, 0, SHAPE(data->shape.dims[0], sizeof(uint64_t))));
    size_t width = shape_span(&data->shape, 1, data->shape.rank), size = dtype_size(data->dtype);
    uint64_t *elements = data->data;
    if (data->dtype == DT_STRING) {
        TRY(SCRATCH(call, elements, data->count));
        for (size_t i = 0; i < data->count; i++) elements[i] = farm_hash(tensor_strings(data)[i]);
        size = sizeof *elements;
    }
    for (size_t row = 0; row < (size_t)data->shape.dims[0]; row++) {
        uint64_t hash = data->dtype == DT_STRING && width == 1
                            ? elements[row]
                            : farm_hash((struct bytes){(const char *)elements + row * width * size, width * size});
        memcpy(tensor_element(call->out[0], row * sizeof hash), &hash, sizeof hash);
    }
    return NULL;
}

// SparseCross: for each row, every way of taking one value from each column, with the last column changing fastest.

struct feature_column {
    const gdbg_tensor *values; // strings or int64
    size_t *starts;            // of each row's values, and then their end
    size_t chosen;
    bool hashes_numbers;
};

struct cross {
    struct feature_column *columns;
    int count;
    size_t rows;
    struct bytes separator;
    uint64_t buckets;
    const int64_t *salt; // for strings to be hashed with SipHash; or NULL
};

// A row's `variant`: how many inputs follow the features.
enum { CROSS_BY_ATTRS = 0, CROSS_JOINED = 1, CROSS_HASHED = 3 };

static gdbg_status *read_column(struct kernel_call *call, int which, struct cross *cross) {
    const struct hashing_params *params = call->params;
    int sparse_count = (int)params->sparse_count;
    struct feature_column *column = &cross->columns[which];
    struct sparse sparse = {0};
    if (which < sparse_count) {
        TRY(kernel_expect_shape(call, 2 * sparse_count + which, SHAPE(2)));
        TRY(sparse_read(call, which, sparse_count, &sparse));
        column->values = call->in[sparse_count + which];
    } else {
        TRY(kernel_expect_rank(call, 2 * sparse_count + which, 2));
        column->values = call->in[2 * sparse_count + which];
        sparse.shape = column->values->shape;
    }
    column->hashes_numbers = which < sparse_count && call->def->variant == CROSS_HASHED;
    enum dtype dtype = column->values->dtype;
    size_t rows = (size_t)sparse.shape.dims[0], width = which < sparse_count ? 0 : (size_t)sparse.shape.dims[1];
    if (dtype != DT_STRING && dtype != DT_INT64) return INVALID("cannot cross %s features", dtype_name(dtype));
    if (which && rows != cross->rows)
        return INVALID("feature %d has %zu rows, but the first has %zu", which, rows, cross->rows);
    cross->rows = rows;
    TRY(SCRATCH_ZEROED(call, column->starts, rows + 1));
    for (size_t i = 0; i < sparse.count; i++) column->starts[sparse.entries[i].index[0] + 1]++;
    for (size_t row = 0; row < rows; row++) column->starts[row + 1] += column->starts[row] + width;
    return NULL;
}

// Too many to store counts as INT32_MAX.
static int64_t crosses_in_row(const struct cross *cross, size_t row) {
    size_t count = 1;
    for (const struct feature_column *column = cross->columns; column < cross->columns + cross->count; column++)
        count = MIN(count * MIN(column->starts[row + 1] - column->starts[row], INT32_MAX), INT32_MAX);
    return (int64_t)count;
}

static void choose_values(const struct cross *cross, size_t row, size_t number) {
    for (int i = cross->count - 1; i >= 0; i--) {
        struct feature_column *column = &cross->columns[i];
        size_t choices = column->starts[row + 1] - column->starts[row];
        column->chosen = column->starts[row] + number % choices;
        number /= choices;
    }
}

static uint64_t hash_value(const struct cross *cross, const struct feature_column *column) {
    bool is_string = column->values->dtype == DT_STRING;
    const void *value = tensor_element(column->values, column->chosen);
    // Where TensorFlow hashes a number, it takes only the low half.
    struct bytes bytes = is_string ? *(const struct bytes *)value : (struct bytes){value, sizeof(int32_t)};
    if (cross->salt) return sip_hash(bytes, cross->salt);
    return is_string || column->hashes_numbers ? farm_hash(bytes) : *(const uint64_t *)value;
}

// Without a key, the first value takes its place.
static uint64_t hash_chosen(const struct cross *cross, const int64_t *key) {
    uint64_t hash = key ? (uint64_t)*key : hash_value(cross, cross->columns);
    for (int i = !key; i < cross->count; i++)
        hash = murmur_finish(murmur_add(hash ^ murmur_factor, hash_value(cross, &cross->columns[i])));
    return hash % (cross->buckets ? cross->buckets : INT64_MAX);
}

static gdbg_status *join_chosen(struct kernel_call *call, const struct cross *cross, struct bytes *out) {
    SCOPED(text) text = {0};
    for (const struct feature_column *column = cross->columns; column < cross->columns + cross->count; column++) {
        if (column > cross->columns) text_append(&text, cross->separator.data, cross->separator.size);
        if (column->values->dtype == DT_STRING) {
            struct bytes string = tensor_strings(column->values)[column->chosen];
            text_append(&text, string.data, string.size);
        } else {
            text_printf(&text, "%" PRId64, ((const int64_t *)column->values->data)[column->chosen]);
        }
    }
    return keep_text(call, &text, out);
}

static gdbg_status *output_crosses(struct kernel_call *call, const struct cross *cross) {
    const struct hashing_params *params = call->params;
    const int64_t *key = call->def->variant == CROSS_BY_ATTRS ? &params->hash_key : NULL;
    int64_t *index = call->out[0]->data;
    size_t at = 0;
    for (size_t row = 0; row < cross->rows; row++) {
        for (int64_t i = 0, count = crosses_in_row(cross, row); i < count; i++, at++) {
            *index++ = (int64_t)row;
            *index++ = i;
            choose_values(cross, row, (size_t)i);
            if (call->out[1]->dtype == DT_STRING)
                TRY(join_chosen(call, cross, &tensor_strings(call->out[1])[at]));
            else
                ((uint64_t *)call->out[1]->data)[at] = hash_chosen(cross, key);
        }
    }
    return NULL;
}

static gdbg_status *read_settings(const struct kernel_call *call, struct cross *cross) {
    int first = call->in_count - call->def->variant;
    if (call->def->variant == CROSS_JOINED) return kernel_string(call, first, &cross->separator);
    if (call->def->variant != CROSS_HASHED) return NULL;
    int64_t buckets = 0, strong = 0;
    TRY(kernel_int(call, first, &buckets));
    TRY(kernel_int(call, first + 1, &strong));
    TRY(kernel_expect_shape(call, first + 2, SHAPE(2)));
    cross->buckets = (uint64_t)MAX(buckets, 0);
    cross->salt = strong ? call->in[first + 2]->data : NULL;
    return NULL;
}

static gdbg_status *cross_compute(struct kernel_call *call) {
    const struct hashing_params *params = call->params;
    int64_t sparse_count = params->sparse_count, total = 0, longest = 0;
    enum dtype dtype = call->out_ports[1].dtype;
    if (dtype != DT_STRING && dtype != DT_INT64)
        return INVALID("out_type must be string or int64, not %s", dtype_name(dtype));
    if (params->sparse_types->count != sparse_count)
        return INVALID("N and sparse_types disagree on how many features there are");
    struct cross cross = {.count = call->in_count - 2 * (int)sparse_count - call->def->variant,
                          .separator = bytes_of("_X_"),
                          .buckets = (uint64_t)params->num_buckets};
    TRY(read_settings(call, &cross));
    TRY(SCRATCH(call, cross.columns, cross.count));
    for (int i = 0; i < cross.count; i++) TRY(read_column(call, i, &cross));
    for (size_t row = 0; row < cross.rows; row++) {
        int64_t count = crosses_in_row(&cross, row);
        if (count == INT32_MAX) return status_new(GDBG_RESOURCE_EXHAUSTED, "row %zu has too many crosses", row);
        total += count;
        longest = MAX(longest, count);
    }
    TRY(kernel_output(call, 0, SHAPE(total, 2)));
    TRY(kernel_output(call, 1, SHAPE(total)));
    TRY(output_crosses(call, &cross));
    return kernel_output_ints(call, 2, SHAPE(2), (const int64_t[]){(int64_t)cross.rows, longest});
}

const struct kernel_def hashing_kernels[] = {
    {"StringToHashBucketFast", DT_ANY, bucket_compute, hashing_prepare, .variant = HASH_FARM},
    {"StringToHashBucket", DT_ANY, bucket_compute, hashing_prepare, .variant = HASH_MURMUR},
    {"StringToHashBucketStrong", DT_ANY, bucket_compute, hashing_prepare, .variant = HASH_SIP},
    {"Fingerprint", DT_ANY, fingerprint_compute},
    {"SparseCross", DT_ANY, cross_compute, hashing_prepare, .variant = CROSS_BY_ATTRS},
    {"SparseCrossV2", DT_ANY, cross_compute, hashing_prepare, .variant = CROSS_JOINED},
    {"SparseCrossHashed", DT_ANY, cross_compute, hashing_prepare, .variant = CROSS_HASHED},
    {0},
};
