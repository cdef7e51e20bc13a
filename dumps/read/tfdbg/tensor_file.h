// Reads what tfdbg's debug ops write.
#pragma once

#include "dumps/format/dump.h"
#include "dumps/read/tfdbg/listing.h"

// Fills in what each file says of its value, on all CPUs: `files[i]` is that of the dump's entry i, and its path must
// last as long as the dump. A file that cannot be read leaves its entry DUMP_DAMAGED.
MUST_USE gdbg_status *tensor_files_read(struct dump *dump, const struct tensor_file *files);
