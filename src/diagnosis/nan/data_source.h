// Where in the user's data an element was: a row of the feeds file, or a record that a reader or a pipeline read.
#pragma once

#include "src/diagnosis/trace/trace.h"
#include "src/replay/driver.h"

enum { MOST_ROWS_NAMED = 16 };

// A zeroed one says nothing.
struct data_source {
    int64_t rows[MOST_ROWS_NAMED];
    size_t row_count;
    struct edge fed;     // whose rows they are, if they count within one run of a capture
    struct bytes record; // its key, such as "train.csv:41"; borrowed from the trace
    struct source_record {
        const struct data_lineage *lineage; // the element of a tf.data pipeline; borrowed likewise
        int64_t row;                        // -1, or if it is known only by its place in a batch, that
    } element;
    const char *thread; // the queue runner that it passed through, or NULL
};

// `driver` is NULL for a dump.
void data_source_find(const struct driver *driver, struct element element, struct data_source *out);
// Adds the row that an element of a feed is, or with NO_INDEX those of its blamed elements, if they came from a file.
void data_source_add_rows(const struct driver *driver, struct element element, struct data_source *out);

// "row 70 of the feeds", "record train.csv:41, on QueueRunnerThread-...". Nothing if it says nothing.
void data_source_write(const struct data_source *source, struct text *out);
