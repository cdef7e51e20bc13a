// Plants one NaN or infinity at a time behind a random node of a graph. Whenever it reaches the fetch, `why`
// must name the planted node and element. To try another graph:
//
//     planted_faults_test MODEL FLAGS...    a binary GraphDef or an .onnx file, and the flags that run it
#include "tests/support/program.h"

#include "base/file.h"
#include "base/vec.h"
#include "proto/wire.h"

enum { GRAPH_NODE = 1, NODE_NAME = 1 };
enum { ONNX_GRAPH = 7, ONNX_NODE = 1, ONNX_INITIALIZER = 5, ONNX_OUTPUT = 2 };
enum { FAULTS_PER_GRAPH = SEEDED_ROUNDS(42), MOST_ATTEMPTS = 400, ONE_DUMPED_IN = 14 };

// `clean` stands for the chosen node, and `spoiled` takes its place. The factor of ones ties the fault to the data.
#define FAULT                                                                                                        \
    "clean = Placeholder(dtype=float32) "                                                                            \
    "planted_hot = OneHot(Const(^clean, value=%d), Size(clean), Const(^clean, value=%s), Const(^clean, value=1.0)) " \
    "planted = Log(Mul(OnesLike(clean), Reshape(planted_hot, Shape(clean))))  spoiled = Add(clean, planted)"

#define ONNX_FAULT                                                                                   \
    "opset 18  clean = Input(float32[1])  places = Reshape(Range(0, Size(clean), 1), Shape(clean)) " \
    "planted = Log(Where(Equal(places, %d), %s, 1.0))  spoiled = Add(clean, planted)  return spoiled"

typedef VEC(const char *) word_list;

struct planted_subject {
    const char *path;
    const char *const *flags;
    bool has_masks; // so that the clean graph must hold NaN or Inf somewhere
};

static bool is_onnx(const struct planted_subject *subject) { return strstr(subject->path, ".onnx") != NULL; }

static unsigned random_below(unsigned bound) {
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (unsigned)((state >> 32) * bound >> 32);
}

static json_t *debug(const struct planted_subject *subject, const char *path, const char *const *more,
                     const char *const *commands) {
    AUTO_FREE word_list words = {0};
    const char *const *parts[] = {WORDS("run", path), subject->flags, more};
    for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
        for (const char *const *word = parts[i]; word && *word; word++) assert_ok(VEC_PUSH(&words, *word));
    }
    assert_ok(VEC_PUSH(&words, NULL));
    return gdbg_json(0, words.items, commands);
}

// Choosing

static const char *text_at(const json_t *root, const char *path) {
    const char *text = json_string_value(json_at(root, path));
    return text ? text : "";
}

static json_int_t element_count(const json_t *tensor) {
    json_int_t count = 1;
    const json_t *shape = json_at(tensor, "shape");
    for (size_t i = 0; i < json_array_size(shape); i++) count *= json_integer_value(json_array_get(shape, i));
    return count;
}

static bool is_bad(const json_t *tensor) {
    return json_integer_value(json_at(tensor, "nan")) || json_integer_value(json_at(tensor, "pos_inf")) ||
           json_integer_value(json_at(tensor, "neg_inf"));
}

static bool has_other_outputs(const json_t *tensors, const char *name) {
    size_t stem = strlen(name) - 1;
    for (size_t i = 0; i < json_array_size(tensors); i++) {
        const char *other = text_at(json_array_get(tensors, i), "name");
        if (strncmp(other, name, stem) == 0 && strcmp(other + stem, "0") != 0) return true;
    }
    return name[stem] != '0';
}

// An Add cannot stand in for a feed, a reference or a part of a loop's frame.
static bool can_take_fault(const struct planted_subject *subject, const json_t *tensors, const json_t *tensor) {
    static const char *const unfit[] = {"Placeholder", "Variable",    "Assign",  "Apply",         "Scatter",
                                        "Enter",       "Merge",       "Switch",  "NextIteration", "Exit",
                                        "Input",       "Initializer", "Constant"};
    for (size_t i = 0; i < ARRAY_SIZE(unfit); i++) {
        if (strstr(text_at(tensor, "op"), unfit[i])) return false;
    }
    return strcmp(text_at(tensor, "dtype"), "float32") == 0 && !json_at(tensor, "function") && element_count(tensor) &&
           (is_onnx(subject) || !has_other_outputs(tensors, text_at(tensor, "name")));
}

// Planting

// Copies a graph, with the node `from` renamed `to`, and without the node `dropped`.
static void copy_graph(const char *path, struct bytes from, struct bytes to, const char *dropped, struct text *out) {
    AUTO(mapped_file) file = NULL;
    assert_ok(mapped_file_open(path, &file));
    struct wire_reader reader = wire_read(file->bytes);
    for (struct wire_field field; wire_next(&reader, &field);) {
        struct bytes name = {0};
        if (field.number == GRAPH_NODE) assert_ok(wire_find(field.bytes, NODE_NAME, &name));
        if (field.type != WIRE_BYTES || (dropped && (!name.size || bytes_is(name, dropped)))) continue;
        size_t start = wire_begin(out, field.number);
        text_append(out, field.bytes.data, field.bytes.size);
        if (bytes_equal(name, from)) wire_add_bytes(out, NODE_NAME, to); // of two values, the later counts
        wire_end(out, start);
    }
}

static const char *plant_in_graph_def(const struct planted_subject *subject, const char *tensor, int position,
                                      bool nan) {
    struct bytes node = {tensor, strlen(tensor) - strlen(":0")};
    SCOPED(text) fault = {0};
    SCOPED(text) graph = {0};
    text_printf(&fault, FAULT, position, nan ? "-1.0" : "0.0");
    copy_graph(subject->path, node, bytes_of("clean"), NULL, &graph);
    copy_graph(scratch_model("fault.pb", fault.data), bytes_of("spoiled"), node, "clean", &graph);
    const char *path = scratch_path("planted.pb");
    assert_ok(file_write(path, text_bytes(&graph)));
    return path;
}

// Copies an ONNX node, with its output `from` renamed `to`. Returns whether it has that output.
static bool copy_onnx_node(struct bytes node, const char *from, const char *to, struct text *out) {
    bool found = false;
    size_t start = wire_begin(out, ONNX_NODE);
    struct wire_reader reader = wire_read(node);
    for (struct wire_field field; wire_next(&reader, &field);) {
        bool is_it = field.number == ONNX_OUTPUT && bytes_is(field.bytes, from);
        wire_add_bytes(out, field.number, is_it ? bytes_of(to) : field.bytes);
        found |= is_it;
    }
    wire_end(out, start);
    return found;
}

static void add_onnx_fault(const char *path, const char *tensor, struct text *out) {
    AUTO(mapped_file) file = NULL;
    struct bytes graph = {0};
    assert_ok(mapped_file_open(path, &file));
    assert_ok(wire_find(file->bytes, ONNX_GRAPH, &graph));
    struct wire_reader reader = wire_read(graph);
    for (struct wire_field field; wire_next(&reader, &field);) {
        if (field.number == ONNX_NODE) copy_onnx_node(field.bytes, "spoiled", tensor, out);
        if (field.number == ONNX_INITIALIZER) wire_add_bytes(out, field.number, field.bytes);
    }
}

static const char *plant_in_onnx(const struct planted_subject *subject, const char *tensor, int position, bool nan) {
    SCOPED(text) fault = {0};
    SCOPED(text) model = {0};
    AUTO(mapped_file) file = NULL;
    text_printf(&fault, ONNX_FAULT, position, nan ? "-1.0" : "0.0");
    assert_ok(mapped_file_open(subject->path, &file));
    struct wire_reader reader = wire_read(file->bytes);
    for (struct wire_field field; wire_next(&reader, &field);) {
        if (field.type != WIRE_BYTES) wire_add_varint(&model, field.number, field.value);
        if (field.type == WIRE_BYTES && field.number != ONNX_GRAPH) wire_add_bytes(&model, field.number, field.bytes);
        if (field.number != ONNX_GRAPH) continue;
        size_t start = wire_begin(&model, ONNX_GRAPH);
        struct wire_reader graph = wire_read(field.bytes);
        for (struct wire_field part; wire_next(&graph, &part);) {
            if (part.number != ONNX_NODE)
                wire_add_bytes(&model, part.number, part.bytes);
            else if (copy_onnx_node(part.bytes, tensor, "clean", &model))
                add_onnx_fault(scratch_model("fault.onnx", fault.data), tensor, &model);
        }
        wire_end(&model, start);
    }
    const char *path = scratch_path("planted.onnx");
    assert_ok(file_write(path, text_bytes(&model)));
    return path;
}

// Checking

static void check_answer(const json_t *answer, const json_t *tensor, int position, const char *where) {
    json_int_t found = 0;
    const json_t *index = json_at(answer, "index"), *shape = json_at(tensor, "shape");
    for (size_t i = 0; i < json_array_size(index); i++)
        found = found * json_integer_value(json_array_get(shape, i)) + json_integer_value(json_array_get(index, i));
    if (strcmp(text_at(answer, "node"), "planted") == 0 && index && found == position) return;
    check_failed(__FILE__, __LINE__, "%s, a fault in element %d of %s is put down to element %lld of '%s': %s", where,
                 position, text_at(tensor, "name"), found, text_at(answer, "node"), text_at(answer, "cause"));
}

// Dumps each run up to the bad one. Another run's queue is beyond what a dump can tell.
static void check_dumps(const struct planted_subject *subject, const char *path, json_int_t runs, const json_t *tensor,
                        int position) {
    static int count = 0;
    SCOPED(text) name = {0};
    text_printf(&name, "dumps%d", count++);
    const char *root = scratch_path(name.data);
    AUTO_FREE word_list commands = {0};
    for (json_int_t i = 0; i <= runs; i++) assert_ok(VEC_PUSH(&commands, i < runs ? "run" : NULL));
    debug(subject, path, WORDS("--dump-root", root, "--keep-dumps"), commands.items);
    const json_t *answer = json_at(gdbg_json(0, WORDS("inspect", root), WORDS("why")), "0");
    if (!strstr(text_at(answer, "op"), "QueueDequeue")) check_answer(answer, tensor, position, "in the dumps");
}

static void plant_faults(void **state) {
    const struct planted_subject *subject = *state;
    json_t *clean = debug(subject, subject->path, NULL, WORDS("run -n -t 3 -f bad_fetch", "why", "lt"));
    assert_json(clean, "0.stopped", "'finished'");
    assert_json(clean, "1.node", NULL);
    const json_t *tensors = json_at(clean, "2.tensors");
    AUTO_VEC(const json_t *) places = {0};
    bool has_masks = false;
    for (size_t i = 0; i < json_array_size(tensors); i++) {
        const json_t *tensor = json_array_get(tensors, i);
        has_masks |= is_bad(tensor);
        if (can_take_fault(subject, tensors, tensor) && !is_bad(tensor)) assert_ok(VEC_PUSH(&places, tensor));
    }
    if (!places.items) check_failed(__FILE__, __LINE__, "no node of %s can take a fault", subject->path);
    assert_true(has_masks || !subject->has_masks);

    int reached = 0, attempts = 0;
    for (; reached < FAULTS_PER_GRAPH && attempts < MOST_ATTEMPTS; attempts++) {
        const json_t *tensor = places.items[random_below((unsigned)places.count)];
        int position = (int)random_below((unsigned)element_count(tensor));
        const char *path = (is_onnx(subject) ? plant_in_onnx : plant_in_graph_def)(subject, text_at(tensor, "name"),
                                                                                   position, random_below(2));
        json_t *replies = debug(subject, path, NULL, WORDS("run -n -t 3 -f bad_fetch", "why"));
        if (strcmp(text_at(replies, "0.stopped"), "filter") != 0) continue;
        check_answer(json_at(replies, "1"), tensor, position, "by replay");
        if (reached++ % ONE_DUMPED_IN == 0)
            check_dumps(subject, path, json_integer_value(json_at(replies, "0.run")), tensor, position);
    }
    print_message("%s: %d of %d faults reached the fetch, and each was found\n", subject->path, reached, attempts);
    assert_int_equal(reached, FAULTS_PER_GRAPH);
}

#define TRAINING WORDS("--init", "init", "--fetch", "loss", "--target", "train")
#define SUBJECT(file, flags, has_masks)                                                                                \
    {                                                                                                                  \
        file, plant_faults, NULL, NULL, &(struct planted_subject) { "tests/diagnosis/graphs/" file, flags, has_masks } \
    }
#define GRAPH(name, has_masks) SUBJECT(name ".pb", TRAINING, has_masks)
#define ONNX(name, has_masks) SUBJECT(name ".onnx", WORDS("--feed", "x=random"), has_masks)

int main(int argc, char **argv) {
    const struct CMUnitTest given[] = {
        {"given", plant_faults, NULL, NULL,
         &(struct planted_subject){argv[argc > 1], (const char *const *)argv + 1 + (argc > 1)}}};
    const struct CMUnitTest fixtures[] = {GRAPH("convolutions", true),  GRAPH("attention", true),
                                          GRAPH("recurrence_v1", true), GRAPH("recurrence_v2", true),
                                          GRAPH("queued", false),       ONNX("attention", true),
                                          ONNX("convolutions", false),  ONNX("recurrence", false)};
    return argc > 1 ? cmocka_run_group_tests(given, NULL, NULL) : cmocka_run_group_tests(fixtures, NULL, NULL);
}
