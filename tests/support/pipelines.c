#include "tests/support/pipelines.h"

#include "proto/record.h"
#include "proto/wire.h"

#include <stdio.h>

// Puts the whole of `message` inside field `number` of a new one.
static void wrap(struct text *message, uint32_t number) {
    struct text outer = {0};
    wire_add_bytes(&outer, number, text_bytes(message));
    text_free(message);
    *message = outer;
}

static void add_floats(struct text *features, const char *key, const float *numbers, size_t count) {
    enum { LIST_VALUE = 1, FEATURE_FLOAT_LIST = 2, FEATURES_FEATURE = 1 };
    SCOPED(text) entry = {0};
    text_append(&entry, numbers, count * sizeof *numbers);
    wrap(&entry, LIST_VALUE);
    wrap(&entry, FEATURE_FLOAT_LIST);
    wrap(&entry, ENTRY_VALUE);
    wire_add_bytes(&entry, ENTRY_KEY, bytes_of(key));
    wire_add_bytes(features, FEATURES_FEATURE, text_bytes(&entry));
}

void scratch_records(int count, struct planted_record planted) {
    enum { EXAMPLE_FEATURES = 1 };
    SCOPED(text) records = {0};
    for (int number = 1; number <= count; number++) {
        struct planted_record record = number == planted.number ? planted : (struct planted_record){number, 1, 2};
        SCOPED(text) example = {0};
        add_floats(&example, "x", (float[]){(float)number, record.x}, 2);
        if (!record.lacks_n) add_floats(&example, "n", &record.n, 1);
        wrap(&example, EXAMPLE_FEATURES);
        record_append(&records, text_bytes(&example));
    }
    FILE *file = fopen(scratch_path("train.tfrecord"), "we");
    assert_non_null(file);
    assert_int_equal(fwrite(records.data, 1, records.size, file), records.size);
    assert_int_equal(fclose(file), 0);
}

const char *scratch_model_of_files(const char *text) {
    SCOPED(text) whole = {0};
    for (; *text; text++) {
        if (*text == '@')
            text_add(&whole, scratch_path(""));
        else
            text_append(&whole, text, 1);
    }
    return scratch_model("model.pb", text_string(&whole));
}
