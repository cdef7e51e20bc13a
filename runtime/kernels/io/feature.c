#include "runtime/kernels/io/feature.h"

#include "base/memory.h"
#include "proto/example.fields.h"
#include "proto/wire.h"

// Both count what one field of a list holds, and store it unless `elements` is NULL. False if it is malformed.

static bool take_floats(struct bytes packed, float *elements, size_t *count) {
    if (packed.size % sizeof(float)) return false;
    if (elements) memory_copy(elements + *count, packed.data, packed.size);
    *count += packed.size / sizeof(float);
    return true;
}

static bool take_ints(struct bytes packed, uint64_t *elements, size_t *count) {
    struct wire_reader reader = wire_read(packed);
    for (uint64_t value; wire_next_value(&reader, WIRE_VARINT, &value); ++*count) {
        if (elements) elements[*count] = value;
    }
    return reader.fault == WIRE_SOUND;
}

static bool walk_list(const struct feature *feature, void *elements, size_t *count) {
    struct wire_reader reader = wire_read(feature->list);
    bool sound = true;
    *count = 0;
    for (struct wire_field field; sound && wire_next(&reader, &field);) {
        if (feature->dtype == DT_FLOAT32) {
            sound =
                wire_is_repeated(&field, FLOAT_LIST_VALUE, WIRE_FIXED32) && take_floats(field.bytes, elements, count);
        } else if (feature->dtype == DT_INT64) {
            sound = wire_is_repeated(&field, INT64_LIST_VALUE, WIRE_VARINT) && take_ints(field.bytes, elements, count);
        } else {
            sound = wire_is(&field, BYTES_LIST_VALUE, WIRE_BYTES);
            if (elements) ((struct bytes *)elements)[*count] = field.bytes;
            ++*count;
        }
    }
    return sound && reader.fault == WIRE_SOUND;
}

void feature_read(const struct feature *feature, void *elements) {
    size_t count = 0;
    walk_list(feature, elements, &count);
}

static bool read_feature(struct bytes message, struct feature *out) {
    static const enum dtype dtypes[] = {
        [FEATURE_BYTES_LIST] = DT_STRING, [FEATURE_FLOAT_LIST] = DT_FLOAT32, [FEATURE_INT64_LIST] = DT_INT64};
    *out = (struct feature){0};
    if (message.size == 0) return true;
    struct wire_reader reader = wire_read(message);
    struct wire_field field;
    if (!wire_next(&reader, &field) || field.type != WIRE_BYTES || field.number >= ARRAY_SIZE(dtypes)) return false;
    *out = (struct feature){dtypes[field.number], field.bytes};
    return walk_list(out, NULL, &out->count);
}

static gdbg_status *malformed(void) { return INVALID("it is not a serialised Example, or is truncated"); }

typedef gdbg_status *entry_visitor(void *context, struct bytes key, struct bytes value);

static gdbg_status *read_entry(struct bytes entry, entry_visitor *visit, void *context) {
    struct bytes key = {0}, value = {0};
    struct wire_reader reader = wire_read(entry);
    for (struct wire_field field; wire_next(&reader, &field);) {
        if (wire_is(&field, ENTRY_KEY, WIRE_BYTES)) key = field.bytes;
        if (wire_is(&field, ENTRY_VALUE, WIRE_BYTES)) value = field.bytes;
    }
    return reader.fault == WIRE_SOUND ? visit(context, key, value) : malformed();
}

// Visits the map in field `number`. Examples may be joined end to end, and then the last entry of a name counts.
static gdbg_status *walk_entries(struct bytes example, uint32_t number, entry_visitor *visit, void *context) {
    struct wire_reader outer = wire_read(example);
    for (struct wire_field features; wire_next(&outer, &features);) {
        if (!wire_is(&features, number, WIRE_BYTES)) continue;
        struct wire_reader inner = wire_read(features.bytes);
        for (struct wire_field entry; wire_next(&inner, &entry);) {
            if (!wire_is(&entry, FEATURES_FEATURE, WIRE_BYTES)) return malformed();
            TRY(read_entry(entry.bytes, visit, context));
        }
        if (inner.fault != WIRE_SOUND) return malformed();
    }
    return outer.fault == WIRE_SOUND ? NULL : malformed();
}

static gdbg_status *visit_feature(void *wanted, struct bytes key, struct bytes value) {
    struct feature *feature = strmap_get(wanted, key);
    return !feature || read_feature(value, feature) ? NULL
                                                    : INVALID("the feature '%.*s' is malformed", BYTES_ARGS(key));
}

gdbg_status *example_find_features(struct bytes example, const struct strmap *wanted) {
    return walk_entries(example, EXAMPLE_FEATURES, visit_feature, (void *)wanted);
}

struct list_search {
    struct bytes name, list;
    bool found;
};

static gdbg_status *visit_list(void *context, struct bytes key, struct bytes value) {
    struct list_search *search = context;
    if (bytes_equal(key, search->name)) *search = (struct list_search){key, value, true};
    return NULL;
}

gdbg_status *example_find_list(struct bytes example, struct bytes name, feature_list *steps, bool *found) {
    struct list_search search = {name};
    TRY(walk_entries(example, SEQUENCE_EXAMPLE_FEATURE_LISTS, visit_list, &search));
    *found = search.found;
    struct wire_reader reader = wire_read(search.list);
    bool sound = true;
    for (struct wire_field field; sound && wire_next(&reader, &field);) {
        struct feature step = {0};
        sound = wire_is(&field, FEATURE_LIST_FEATURE, WIRE_BYTES) && read_feature(field.bytes, &step);
        TRY(VEC_PUSH(steps, step));
    }
    return sound && reader.fault == WIRE_SOUND ? NULL
                                               : INVALID("the feature list '%.*s' is malformed", BYTES_ARGS(name));
}
