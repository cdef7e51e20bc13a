#include "runtime/checkpoint/region.h"

#include "proto/checkpoint.fields.h"
#include "proto/wire.h"
#include "runtime/tensor/strided.h"

#include <inttypes.h>

struct region region_whole(const struct shape *shape) {
    struct region region = {*shape};
    for (int i = 0; i < shape->rank; i++) region.length[i] = WHOLE_AXIS;
    return region;
}

// The code is the one that TensorFlow gives.
static gdbg_status *check_bounds(const struct region *region) {
    size_t count = 0;
    TRY(shape_count(&region->whole, &count));
    for (int i = 0; i < region->whole.rank; i++) {
        int64_t start = region->start[i], length = region->length[i];
        if (length == WHOLE_AXIS ? start == 0 : start >= 0 && length >= 0 && length <= region->whole.dims[i] - start) {
            continue;
        }
        return status_new(GDBG_INTERNAL, "%" PRId64 " elements from %" PRId64 " on do not fit axis %d of shape %s",
                          length, start, i, SHAPE_TEXT(&region->whole));
    }
    return NULL;
}

// Parsing

static bool take_symbol(struct bytes *text, char symbol) {
    if (!text->size || text->data[0] != symbol) return false;
    *text = (struct bytes){text->data + 1, text->size - 1};
    return true;
}

static bool take_number(struct bytes *text, int64_t *out) {
    enum { MOST_DIGITS = 18 };
    int digits = 0;
    for (*out = 0; digits < MOST_DIGITS && text->size && text->data[0] >= '0' && text->data[0] <= '9'; digits++) {
        *out = *out * 10 + (text->data[0] - '0');
        take_symbol(text, text->data[0]);
    }
    return digits > 0;
}

static bool parse_region(struct bytes text, struct region *out) {
    struct shape whole = {0};
    while (text.size && memchr(text.data, ' ', text.size)) {
        if (whole.rank == MAX_RANK || !take_number(&text, &whole.dims[whole.rank++]) || !take_symbol(&text, ' ')) {
            return false;
        }
    }
    *out = region_whole(&whole);
    for (int i = 0; i < whole.rank; i++) {
        if (i && !take_symbol(&text, ':')) return false;
        if (take_symbol(&text, '-')) continue;
        if (!take_number(&text, &out->start[i]) || !take_symbol(&text, ',') || !take_number(&text, &out->length[i]) ||
            out->length[i] == 0) {
            return false;
        }
    }
    return whole.rank > 0 && text.size == 0;
}

gdbg_status *region_parse(struct bytes text, struct region *out) {
    if (!parse_region(text, out)) {
        return INVALID("'%.*s' is not a shape and a slice, such as '200 2 100,100:-'", BYTES_ARGS(text));
    }
    return status_prefix(check_bounds(out), "the slice '%.*s'", BYTES_ARGS(text));
}

gdbg_status *region_from_proto(const struct shape *whole, const Pb__TensorSliceProto *proto, struct region *out) {
    if (proto->n_extent != (size_t)whole->rank) {
        return INVALID("a slice has %zu axes, and its tensor the shape %s", proto->n_extent, SHAPE_TEXT(whole));
    }
    *out = region_whole(whole);
    for (int i = 0; i < whole->rank; i++) {
        const Pb__TensorSliceProto__Extent *extent = proto->extent[i];
        out->start[i] = extent->start;
        if (extent->has_length_case) out->length[i] = extent->length;
    }
    return check_bounds(out);
}

// Geometry

static int64_t length_of(const struct region *region, int axis) {
    return region->length[axis] == WHOLE_AXIS ? region->whole.dims[axis] : region->length[axis];
}

struct shape region_shape(const struct region *region) {
    struct shape shape = {region->whole.rank};
    for (int i = 0; i < shape.rank; i++) shape.dims[i] = length_of(region, i);
    return shape;
}

size_t region_count(const struct region *region) {
    struct shape shape = region_shape(region);
    return shape_span(&shape, 0, shape.rank);
}

bool region_is_whole(const struct region *region) {
    for (int i = 0; i < region->whole.rank; i++) {
        if (region->length[i] != WHOLE_AXIS) return false;
    }
    return true;
}

struct region region_overlap(const struct region *a, const struct region *b) {
    struct region overlap = {a->whole};
    for (int i = 0; i < a->whole.rank; i++) {
        int64_t end = MIN(a->start[i] + length_of(a, i), b->start[i] + length_of(b, i));
        overlap.start[i] = MAX(a->start[i], b->start[i]);
        overlap.length[i] = MAX(end - overlap.start[i], 0);
    }
    return overlap;
}

void region_copy_overlap(gdbg_tensor *to, const struct region *to_region, const gdbg_tensor *from,
                         const struct region *from_region) {
    struct region overlap = region_overlap(to_region, from_region);
    if (!region_count(&overlap)) return;
    int64_t to_steps[MAX_RANK], from_steps[MAX_RANK], to_offset = 0, from_offset = 0;
    strided_dense_steps(&to->shape, to_steps);
    strided_dense_steps(&from->shape, from_steps);
    struct strided_box box = {overlap.whole.rank};
    for (int i = 0; i < box.rank; i++) {
        box.axes[i] = (struct strided_axis){overlap.length[i], to_steps[i], from_steps[i]};
        to_offset += (overlap.start[i] - to_region->start[i]) * to_steps[i];
        from_offset += (overlap.start[i] - from_region->start[i]) * from_steps[i];
    }
    size_t size = dtype_size(to->dtype);
    strided_copy(NULL, (char *)to->data + (size_t)to_offset * size,
                 (const char *)from->data + (size_t)from_offset * size, size, &box);
}

// Encoding

void region_add_proto(struct text *out, uint32_t number, const struct region *region) {
    size_t slice = wire_begin(out, number);
    for (int i = 0; i < region->whole.rank; i++) {
        size_t extent = wire_begin(out, TENSOR_SLICE_EXTENT);
        if (region->start[i]) wire_add_varint(out, TENSOR_SLICE_EXTENT_START, (uint64_t)region->start[i]);
        if (region->length[i] != WHOLE_AXIS)
            wire_add_varint(out, TENSOR_SLICE_EXTENT_LENGTH, (uint64_t)region->length[i]);
        wire_end(out, extent);
    }
    wire_end(out, slice);
}

// Big-endian, so that bytewise order is numeric order: n bytes start with n ones and a zero, and hold 7n - 1 bits.
static void add_ordered_number(struct text *out, int64_t number) {
    if (number == WHOLE_AXIS) {
        text_add(out, "\x7f");
        return;
    }
    int size = 1;
    while (size < 9 && number >> (7 * size - 1)) size++;
    unsigned __int128 bits = (((unsigned __int128)1 << size) - 1) << (7 * size) | (uint64_t)number;
    while (size--) text_repeat(out, (char)(bits >> (8 * size)), 1);
}

// A zero; the name, with its bytes 00 and ff each followed by the other, and ended by 00 01; the rank, after a byte
// that gives its size; and each axis.
void region_add_key(struct text *out, struct bytes name, const struct region *region) {
    text_repeat(out, '\0', 1);
    for (size_t i = 0; i < name.size; i++) {
        char c = name.data[i];
        text_append(out, (char[]){c, (char)~c}, c == '\0' || c == '\xff' ? 2 : 1);
    }
    int rank = region->whole.rank;
    text_append(out, (char[]){0, 1, (char)(rank > 0), (char)rank}, rank ? 4 : 3);
    for (int i = 0; i < rank; i++) {
        add_ordered_number(out, region->start[i]);
        add_ordered_number(out, region->length[i]);
    }
}
