#include "src/views/source_pages.h"

#include "src/job/find.h"

struct source_tally {
    size_t nodes, tensors, dumps, bad;
    const struct node *latest; // that was counted, since a stack may pass through a file many times
};

// By node id. A node's tensors are its outputs that were dumped; slots past 63 count as one.
struct node_dumps {
    uint64_t slots;
    size_t dumps, bad;
};

static gdbg_status *matches(const struct regex *regex, const char *name, bool *out) {
    *out = true;
    return regex ? regex_test(regex, bytes_of(name), out) : NULL;
}

static gdbg_status *count_by_file(const struct source_facts *facts, const struct regex *names,
                                  struct source_tally *tallies) {
    const struct model *model = facts->model;
    AUTO_FREE struct node_dumps *dumped = NULL;
    TRY(NEW(dumped, model->nodes.count));
    for (size_t i = 0; facts->dump && i < facts->dump->entries.count; i++) {
        const struct dump_entry *entry = &facts->dump->entries.items[i];
        struct node_dumps *of_node = &dumped[entry->tensor.node->id];
        of_node->slots |= (uint64_t)1 << MIN(entry->tensor.slot, 63);
        of_node->dumps++;
        of_node->bad += !stats_are_finite(&entry->stats);
    }
    for (size_t id = 0; id < model->nodes.count; id++) {
        const struct node *node = model->nodes.items[id];
        const char *wanted = node->name;
        if (names) TRY(node_find_matching_name(node, names, &wanted));
        struct source_stack stack = node_stack(node);
        for (size_t i = 0; wanted && i < stack.count; i++) {
            struct source_tally *tally = &tallies[stack.frames[i]->file->id];
            if (tally->latest == node) continue;
            *tally =
                (struct source_tally){tally->nodes + 1, tally->tensors + (size_t)__builtin_popcountll(dumped[id].slots),
                                      tally->dumps + dumped[id].dumps, tally->bad + dumped[id].bad, node};
        }
    }
    return NULL;
}

static void add_file(const struct source_file *file, const struct source_tally *tally, struct page *page) {
    struct json *json = page_json(page);
    json_open(json, NULL, '{');
    json_text(json, "file", file->path);
    json_bool(json, "library", file->is_library);
    json_uint(json, "nodes", tally->nodes);
    json_uint(json, "tensors", tally->tensors);
    json_uint(json, "dumps", tally->dumps);
    json_uint(json, "bad", tally->bad);
    json_close(json, '}');
    struct row *row = page_row(page);
    row_add(row, STYLE_PLAIN, "%7zu %8zu %7zu ", tally->nodes, tally->tensors, tally->dumps);
    row_add(row, tally->bad ? STYLE_BAD : STYLE_QUIET, "%8zu  ", tally->bad);
    row_add(row, file->is_library ? STYLE_QUIET : STYLE_NAME, "%s", file->path);
    row_link(row, "ps \"%s\"", file->path);
}

static int compare_files(const void *first, const void *second) {
    const struct source_file *a = *(const struct source_file *const *)first,
                             *b = *(const struct source_file *const *)second;
    return a->is_library != b->is_library ? a->is_library - b->is_library : strcmp(a->path, b->path);
}

gdbg_status *source_list_view(const struct source_facts *facts, const struct source_list_query *query,
                              struct page *page) {
    const struct model *model = facts->model;
    AUTO_FREE struct source_tally *tallies = NULL;
    TRY(NEW(tallies, model->source_files.count));
    TRY(count_by_file(facts, query->node, tallies));
    AUTO_VEC(const struct source_file *) files = {0};
    for (size_t i = 0; i < model->source_files.count; i++) {
        bool wanted = false;
        TRY(matches(query->path, model->source_files.items[i]->path, &wanted));
        if (wanted && tallies[i].nodes) TRY(VEC_PUSH(&files, model->source_files.items[i]));
    }
    if (files.count) qsort(files.items, files.count, sizeof *files.items, compare_files);
    row_add(page_row(page), STYLE_HEADING, "%s",
            files.count ? "  nodes  tensors   dumps  nan/inf  file" : "No file matches.");
    json_open(page_json(page), "files", '[');
    for (size_t i = 0; i < files.count; i++) {
        if (files.items[i]->is_library && !(i && files.items[i - 1]->is_library))
            row_add(page_row(page), STYLE_HEADING,
                    "Of %s and Python:", model->dialect == DIALECT_ONNX ? "PyTorch" : "TensorFlow, Keras");
        add_file(files.items[i], &tallies[files.items[i]->id], page);
    }
    json_close(page_json(page), ']');
    return NULL;
}
