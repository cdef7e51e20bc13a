// Functions that have attributes of their own, which their bodies refer to by placeholders such as $T. Such a template
// is never imported itself: each set of values that it is called with makes an instance, which is a plain function.
#pragma once

#include "base/file.h"
#include "runtime/graph/model.h"

struct instance {
    const char *name;         // "XTimesTwo-float32"
    struct bytes function;    // the template, an encoded FunctionDef
    const struct attr *attrs; // one for each that it declares
    size_t attr_count;
};

// Set the first two fields and zero the rest.
struct templates {
    struct model *model;
    const struct mapped_file *file; // as for tensor_proto_read

    struct arena arena;
    struct strmap by_name, instances_by_values, instances_by_name;
    VEC(struct instance *) instances;
    size_t handed_out; // instances; the last of those is the one being imported
    size_t weight;     // of all instances, in bytes
    int depth;         // of functions within the attributes of functions
};
void templates_free(struct templates *templates);

// Looks through an encoded GraphDef, which must outlive `templates`. Faults in it are left for the importer to report.
MUST_USE gdbg_status *templates_find(struct templates *templates, struct bytes graph_def);

// attr_proto_decode, with placeholders filled in from the instance being imported, and templates turned into instances.
MUST_USE gdbg_status *templates_decode_attr(struct templates *templates, struct bytes message, struct attr *attr);

// If `*name` is a template's, makes it the name of the instance for these attributes, which ends in NUL.
MUST_USE gdbg_status *templates_instantiate(struct templates *templates, struct bytes *name, const struct attr *attrs,
                                            size_t attr_count);

// The next instance to import, or NULL. Importing it may call for more.
const struct instance *templates_next(struct templates *templates);

// An attribute of the instance being imported, or NULL.
const struct attr *templates_value(const struct templates *templates, struct bytes name);
