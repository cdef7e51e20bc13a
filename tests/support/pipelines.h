// tf.data pipelines in the notation of tests/kernels/README.md, and files of records for them.
#pragma once

#include "tests/support/dialogue.h"

#define NUMBERS "output_types=[int64], output_shapes=[()]"
#define STRINGS "output_types=[string], output_shapes=[()]"
#define ROWS "output_types=[float32], output_shapes=[?]"

#define RANGE(count) "RangeDataset(int64{0}, int64{" #count "}, int64{1}, " NUMBERS ")"
#define MAP(input, function, types) "MapDataset(" input ", f='" function "', Targuments=[], " types ")"
#define SHUFFLE(input, size, types) "ShuffleDataset(" input ", int64{" #size "}, int64{3}, int64{7}, " types ")"
#define REPEAT(input, types) "RepeatDataset(" input ", int64{-1}, " types ")"
#define BATCH(input, size) "BatchDatasetV2(" input ", int64{" #size "}, false, " ROWS ")"
// The nodes `it`, `start` and `next`, for a dataset of float32.
#define ITERATE(dataset)                                                                                     \
    "it = IteratorV2(shared_name='', container='', " ROWS ")  start = MakeIterator(" dataset ", it) next = " \
    "IteratorGetNext(it, " ROWS ") "

// The function `parse` takes an Example, and gives its feature x, of two numbers, divided by its feature n.
#define PARSE_FUNCTION                                                                                     \
    "function parse(record: string) "                                                                      \
    "    features = ParseSingleExample(record, float32[0]{}, float32[0]{}, num_sparse=0, sparse_keys=[], " \
    "        sparse_types=[], dense_keys=['x','n'], dense_shapes=[(2),()]) "                               \
    "    scaled = RealDiv(features, features:1) "                                                          \
    "    return scaled "
// The node `records`, whose file is the one that scratch_records writes.
#define RECORDS "records = TFRecordDataset('@train.tfrecord', '', int64{0}) "

struct planted_record {
    int number; // from 1; 0 for none
    float x, n; // the second number of x, and n
    bool lacks_n;
};
// Record i has x = [i, 1] and n = 2, but for the planted one.
void scratch_records(int count, struct planted_record planted);

// As scratch_model, but in `text` @ stands for the scratch folder and a slash.
const char *scratch_model_of_files(const char *text);
