// The six files that one process writes for Debugger V2. They share a prefix, and each is a series of DebugEvents.
#pragma once

#include "dumps/format/dump.h"
#include "proto/wire.h"

#define METADATA_SUFFIX ".metadata"

enum { EVENT_LOST = -1 }; // the kind of a record that was damaged

struct debug_event {
    int kind; // the number of the field of DebugEvent that it holds
    struct bytes message;
    uint64_t time; // in microseconds; it never goes back within a file
    const char *path;
    size_t offset;
};

typedef gdbg_status *event_visitor(void *context, const struct debug_event *event);

// Visits the events of one file, which stays mapped as long as the dump. A missing file, a damaged record and an event
// that `visit` refuses become notices.
MUST_USE gdbg_status *events_read(struct dump *dump, const char *prefix, const char *suffix, event_visitor *visit,
                                  void *context);

// What the processes of one job have in common. It is the prefix if the metadata do not say.
MUST_USE gdbg_status *events_run_id(const char *prefix, struct arena *arena, const char **out);

// A message's small-numbered fields: the last of each number. Those that are missing are 0 or empty.
struct fields {
    uint64_t numbers[10];
    struct bytes strings[10];
};
MUST_USE gdbg_status *fields_read(struct bytes message, struct fields *out);

// Appends the values of a repeated field.
typedef VEC(struct bytes) bytes_list;
typedef VEC(uint64_t) number_list;
MUST_USE gdbg_status *fields_list_strings(struct bytes message, uint32_t number, bytes_list *out);
MUST_USE gdbg_status *fields_list_numbers(struct bytes message, uint32_t number, number_list *out);
