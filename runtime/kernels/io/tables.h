#pragma once

#include "runtime/kernels/kernel.h"

extern const struct kernel_def file_kernels[], reader_kernels[], decode_kernels[], csv_kernels[], example_kernels[],
    lookup_kernels[], lookup_file_kernels[], summary_kernels[], image_summary_kernels[], as_string_kernels[],
    string_kernels[], join_kernels[], split_kernels[], regex_kernels[], base64_kernels[], hashing_kernels[],
    unicode_kernels[];
