#include "base/interrupt.h"
#include "base/memory.h"
#include "runtime/codecs/npy_format.h"
#include "runtime/tensor/strided.h"

#include <inttypes.h>

enum { LONGEST_HEADER = 1 << 20, MOST_EMPTY_STRINGS = 1 << 24 };

struct header {
    enum dtype dtype;
    struct shape shape;
    size_t item_size;
    size_t word_size; // the unit that has a byte order
    bool big_endian, fortran_order;
};

static gdbg_status *take(struct npy_input *input, void *to, size_t size) {
    if (size > input->remaining) return status_new(GDBG_DATA_LOSS, "the .npy header is cut short");
    input->remaining -= size;
    enum { STEP = 1 << 22 };
    for (size_t done = 0; done < size; done += STEP) {
        TRY(interrupt_check());
        TRY(input->read(input->context, (char *)to + done, MIN(size - done, STEP)));
    }
    return NULL;
}

// The header is a Python dict. Returns the text of the value under `key`, or "" if there is none.
static const char *find_value(const char *dict, const char *key) {
    const char *at = strstr(dict, key);
    if (!at) return "";
    at += strlen(key);
    return at + strspn(at, "'\": ");
}

static enum dtype numeric_dtype(char letter, size_t size) {
    static const struct {
        char letter;
        enum dtype dtype;
    } types[] = {
        {'b', DT_BOOL},    {'i', DT_INT8},    {'i', DT_INT16},     {'i', DT_INT32},      {'i', DT_INT64},
        {'u', DT_UINT8},   {'u', DT_UINT16},  {'u', DT_UINT32},    {'u', DT_UINT64},     {'f', DT_FLOAT16},
        {'f', DT_FLOAT32}, {'f', DT_FLOAT64}, {'c', DT_COMPLEX64}, {'c', DT_COMPLEX128},
    };
    for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
        if (types[i].letter == letter && dtype_size(types[i].dtype) == size) return types[i].dtype;
    }
    return DT_INVALID;
}

static gdbg_status *parse_type(const char *at, struct header *header) {
    if (*at == '[') return INVALID("the array has named fields; save each field as an array of its own");
    if (!*at) return status_new(GDBG_DATA_LOSS, "the .npy header has no 'descr'");
    struct bytes name = {at, strcspn(at, "'\"")};
    header->big_endian = *at == '>';
    at += strspn(at, "<>|=");
    char letter = *at;
    if (letter == 'O') {
        return INVALID("the array holds pickled Python objects, which gdbg never loads; save numbers, or strings with "
                       "array.astype(\"S\")");
    }
    char *end = NULL;
    unsigned long size = letter ? strtoul(at + 1, &end, 10) : 0;
    bool whole = end == name.data + name.size && size <= INT32_MAX;
    if (whole && (letter == 'S' || letter == 'U')) {
        header->dtype = DT_STRING;
        header->word_size = letter == 'U' ? 4 : 1;
        header->item_size = size * header->word_size;
        return NULL;
    }
    header->dtype = whole ? numeric_dtype(letter, size) : DT_INVALID;
    if (header->dtype == DT_INVALID) return INVALID("no tensor can have NumPy's type '%.*s'", BYTES_ARGS(name));
    header->item_size = size;
    header->word_size = letter == 'c' ? size / 2 : size;
    return NULL;
}

static gdbg_status *parse_shape(const char *at, struct shape *shape) {
    if (*at++ != '(') return status_new(GDBG_DATA_LOSS, "the .npy header has no 'shape'");
    while (*(at += strspn(at, ", ")) != ')') {
        if (*at < '0' || *at > '9') return status_new(GDBG_DATA_LOSS, "the .npy header's 'shape' is damaged");
        char *end = NULL;
        TRY(shape_append(shape, strtoll(at, &end, 10)));
        at = end + (*end == 'L'); // Python 2's long integers
    }
    return NULL;
}

static gdbg_status *read_header(struct npy_input *input, struct header *header) {
    unsigned char lead[8] = {0};
    TRY(take(input, lead, MIN(sizeof lead, input->remaining)));
    if (memcmp(lead, "\x93NUMPY", 6) != 0) {
        return INVALID("not a .npy file%s", memcmp(lead, "PK", 2) == 0 ? " but a zip archive, such as a .npz" : "");
    }
    if (lead[6] < 1 || lead[6] > 3) return INVALID("version %d of the .npy format is not known", lead[6]);
    uint32_t length = 0;
    TRY(take(input, &length, lead[6] == 1 ? 2 : 4));
    if (length > LONGEST_HEADER) return status_new(GDBG_DATA_LOSS, "the .npy header claims %" PRIu32 " bytes", length);
    AUTO_FREE char *dict = NULL;
    TRY(NEW(dict, length + 1));
    TRY(take(input, dict, length));
    TRY(parse_type(find_value(dict, "descr"), header));
    char order = *find_value(dict, "fortran_order");
    if (order != 'T' && order != 'F') return status_new(GDBG_DATA_LOSS, "the .npy header has no 'fortran_order'");
    header->fortran_order = order == 'T';
    return parse_shape(find_value(dict, "shape"), &header->shape);
}

static gdbg_status *read_words(struct npy_input *input, const struct header *header, gdbg_tensor *tensor) {
    size_t size = tensor_size(tensor), word = header->word_size;
    char *bytes = tensor->data;
    TRY(take(input, bytes, size));
    for (size_t at = 0; header->big_endian && at < size; at += word) {
        for (size_t low = at, high = at + word - 1; low < high; low++, high--) {
            char byte = bytes[low];
            bytes[low] = bytes[high];
            bytes[high] = byte;
        }
    }
    return NULL;
}

// Rewrites UTF-32 as UTF-8, which is never longer.
static gdbg_status *narrow_to_utf8(char *text, size_t *size) {
    size_t written = 0;
    for (size_t at = 0; at < *size; at += 4) {
        uint32_t code = 0;
        memcpy(&code, text + at, 4);
        if (code > 0x10ffff)
            return status_new(GDBG_DATA_LOSS, "a string holds %#" PRIx32 ", no Unicode character", code);
        written += utf8_encode(code, text + written);
    }
    *size = written;
    return NULL;
}

static gdbg_status *read_strings(struct npy_input *input, const struct header *header, gdbg_tensor *tensor) {
    AUTO(gdbg_tensor) padded = NULL;
    TRY(tensor_new(DT_UINT8, SHAPE((int64_t)(tensor->count * header->item_size)), &padded));
    TRY(read_words(input, header, padded));
    for (size_t i = 0; i < tensor->count; i++) {
        char *text = (char *)padded->data + i * header->item_size;
        size_t size = header->item_size;
        if (header->word_size == 4) TRY(narrow_to_utf8(text, &size));
        while (size && !text[size - 1]) size--;
        ((struct bytes *)tensor->data)[i] = (struct bytes){text, size};
    }
    return tensor_seal(tensor);
}

static gdbg_status *check_size(const struct npy_input *input, const struct header *header) {
    size_t count = 0;
    TRY(shape_count(&header->shape, &count));
    if (count <= (header->item_size ? input->remaining / header->item_size : MOST_EMPTY_STRINGS)) return NULL;
    return status_new(GDBG_DATA_LOSS, "cut short: %" PRIu64 " bytes are too few for a %s array of shape %s",
                      input->remaining, dtype_name(header->dtype), SHAPE_TEXT(&header->shape));
}

gdbg_status *npy_decode(struct npy_input *input, gdbg_tensor **out) {
    struct header header = {0};
    TRY(read_header(input, &header));
    TRY(check_size(input, &header));
    struct shape stored = header.shape;
    int permutation[MAX_RANK] = {0};
    for (int i = 0; i < stored.rank; i++) {
        permutation[i] = header.fortran_order ? stored.rank - 1 - i : i;
        stored.dims[i] = header.shape.dims[permutation[i]];
    }
    AUTO(gdbg_tensor) tensor = NULL;
    TRY(tensor_new(header.dtype, &stored, &tensor));
    TRY(header.dtype == DT_STRING ? read_strings(input, &header, tensor) : read_words(input, &header, tensor));
    if (header.dtype == DT_BOOL) {
        uint8_t *flags = tensor->data;
        for (size_t i = 0; i < tensor->count; i++) flags[i] = flags[i] != 0;
    }
    if (header.fortran_order) return tensor_transpose(NULL, tensor, permutation, out);
    *out = STEAL(tensor);
    return NULL;
}
