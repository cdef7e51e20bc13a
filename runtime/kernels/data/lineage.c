#include "runtime/kernels/data/lineage.h"

#include "runtime/graph/node_traits.h"

#include <inttypes.h>

enum { MOST_NAMED = 64 }; // records in one description

static void lineage_destroy(struct object *object) {
    struct data_lineage *lineage = (struct data_lineage *)object;
    tensor_release(lineage->file);
    lineage_release(lineage->state);
    lineage_release(lineage->inputs);
    for (size_t i = 0; i < lineage->part_count; i++) lineage_release(lineage->parts[i]);
}

static void describe_for_error(const struct object *object, struct text *out) {
    const struct data_lineage *lineage = (const struct data_lineage *)object;
    if (lineage->kind == LINEAGE_CALL && lineage->part_count == 0) return;
    text_add(out, "The pipeline was at ");
    lineage_describe(lineage, out);
    text_add(out, ".");
}

const struct object_type lineage_type = {"lineage", sizeof(struct data_lineage), .destroy = lineage_destroy,
                                         .describe = describe_for_error};

struct data_lineage *lineage_new(enum lineage_kind kind, const struct node *stage, int64_t number, size_t parts) {
    struct data_lineage *lineage = object_new_extended(&lineage_type, parts, sizeof(struct data_lineage *));
    if (!lineage) return NULL;
    lineage->kind = kind;
    lineage->stage = stage;
    lineage->number = number;
    lineage->part_count = parts;
    return lineage;
}

struct data_lineage *lineage_from(enum lineage_kind kind, const struct node *stage, int64_t number,
                                  struct data_lineage *part) {
    struct data_lineage *lineage = lineage_new(kind, stage, number, part != NULL);
    if (lineage && part) lineage->parts[0] = lineage_retain(part);
    return lineage;
}

// Following

static bool add_row(struct shape *coordinates, int64_t row) {
    if (coordinates->rank == MAX_RANK) return false;
    memmove(coordinates->dims + 1, coordinates->dims, (size_t)coordinates->rank++ * sizeof row);
    coordinates->dims[0] = row;
    return true;
}

// Returns the part that the place lies in, or NULL if it can be followed no further.
static const struct data_lineage *step_back(struct lineage_place *place) {
    const struct data_lineage *lineage = place->lineage;
    struct shape *coordinates = &place->coordinates;
    size_t part = 0;
    switch (lineage->kind) {
    case LINEAGE_BATCH:
        if (coordinates->rank == 0 || (size_t)coordinates->dims[0] >= lineage->part_count) return NULL;
        part = (size_t)coordinates->dims[0];
        memmove(coordinates->dims, coordinates->dims + 1, (size_t)--coordinates->rank * sizeof(int64_t));
        break;
    case LINEAGE_ROW:
        if (!add_row(coordinates, lineage->number)) return NULL;
        break;
    case LINEAGE_ZIP:
        while (part + 1 < lineage->part_count && place->component >= lineage->parts[part]->width)
            place->component -= lineage->parts[part++]->width;
        break;
    case LINEAGE_COMPONENT: place->component += (int)lineage->number; break;
    case LINEAGE_WITHIN: break;
    default: return NULL;
    }
    return lineage->parts[part];
}

struct lineage_place lineage_follow(struct lineage_place place) {
    for (const struct data_lineage *part = NULL; (part = step_back(&place));) place.lineage = part;
    if (place.lineage->kind == LINEAGE_INPUT && place.lineage->number >= 0)
        add_row(&place.coordinates, place.lineage->number);
    return place;
}

// Describing

const struct data_lineage *lineage_essence(const struct data_lineage *lineage) {
    while (lineage->part_count && lineage->kind != LINEAGE_BATCH && lineage->kind != LINEAGE_ROW &&
           lineage->kind != LINEAGE_ZIP) {
        lineage = lineage->parts[lineage->kind == LINEAGE_WITHIN];
    }
    return lineage;
}

const struct data_lineage *lineage_batch(const struct data_lineage *lineage) {
    while (lineage->part_count && (lineage->kind == LINEAGE_CALL || lineage->kind == LINEAGE_PARSED))
        lineage = lineage->parts[0];
    return lineage->kind == LINEAGE_BATCH ? lineage : NULL;
}

static bool is_numbered(const struct data_lineage *lineage) {
    return lineage->kind == LINEAGE_RECORD || lineage->kind == LINEAGE_GENERATED ||
           (lineage->kind == LINEAGE_INPUT && lineage->number >= 0);
}

static bool have_one_source(const struct data_lineage *a, const struct data_lineage *b) {
    return is_numbered(a) && a->kind == b->kind && a->stage == b->stage && tensor_identical(a->file, b->file);
}

static void add_source(const struct data_lineage *lineage, struct text *out) {
    const struct node *stage = lineage->stage;
    if (lineage->file) {
        text_add_printable(out, *(const struct bytes *)lineage->file->data);
        return;
    }
    bool is_one_tensor = lineage->kind == LINEAGE_INPUT && stage->input_count == 1;
    text_printf(out, "'%s'", is_one_tensor ? stage->inputs[0].node->name : stage->name);
}

// Of parts that have one source.
static void add_numbers(struct data_lineage *const *parts, size_t count, struct text *out) {
    const struct data_lineage *first = lineage_essence(parts[0]);
    const char *unit = first->file ? first->unit : first->kind == LINEAGE_INPUT ? "row" : "element";
    text_printf(out, "%s%s", unit, count > 1 ? "s" : "");
    for (size_t i = 0; i < count; i++) text_printf(out, "%s %" PRId64, i ? "," : "", lineage_essence(parts[i])->number);
    text_add(out, " of ");
    add_source(first, out);
}

// NOLINTBEGIN(misc-no-recursion): as deep as the pipeline, which is limited
static void describe(const struct data_lineage *lineage, size_t *room, struct text *out);

// Neighbours from one source share its name.
static void describe_parts(struct data_lineage *const *parts, size_t count, const char *between, size_t *room,
                           struct text *out) {
    size_t done = 0;
    while (done < count && *room) {
        const struct data_lineage *first = lineage_essence(parts[done]);
        if (done) text_add(out, between);
        size_t alike = 1;
        while (done + alike < count && alike < *room && have_one_source(first, lineage_essence(parts[done + alike])))
            alike++;
        if (is_numbered(first)) {
            add_numbers(parts + done, alike, out);
            *room -= alike;
        } else {
            describe(first, room, out);
        }
        done += alike;
    }
    if (done < count) text_printf(out, "%s%zu more", between, count - done);
}

static void describe(const struct data_lineage *lineage, size_t *room, struct text *out) {
    if (lineage->kind == LINEAGE_BATCH) {
        text_add(out, "a batch of ");
        describe_parts(lineage->parts, lineage->part_count, "; ", room, out);
    } else if (lineage->kind == LINEAGE_ZIP) {
        describe_parts(lineage->parts, lineage->part_count, " with ", room, out);
    } else if (lineage->kind == LINEAGE_ROW) {
        text_printf(out, "row %" PRId64 " of ", lineage->number);
        describe_parts(lineage->parts, 1, "", room, out);
    } else {
        text_add(out, "the element of ");
        add_source(lineage, out);
        --*room;
    }
}
// NOLINTEND(misc-no-recursion)

void lineage_describe(const struct data_lineage *lineage, struct text *out) {
    if (lineage->kind == LINEAGE_CALL && lineage->part_count == 0) return;
    describe_parts((struct data_lineage *const *)&lineage, 1, "", &(size_t){MOST_NAMED}, out);
}

gdbg_status *lineage_explain(const struct data_lineage *lineage, gdbg_status *error) {
    SCOPED(text) text = {0};
    if (error) describe_for_error(&lineage->object, &text);
    return text.size ? status_append(error, "\n%s", text.data) : error;
}
