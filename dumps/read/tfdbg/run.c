#include "dumps/read/tfdbg/run.h"

#include "dumps/format/layout.h"
#include "dumps/format/tfdbg_files.h"
#include "dumps/read/common/reading.h"
#include "dumps/read/tfdbg/loops.h"
#include "dumps/read/tfdbg/partitions.h"
#include "dumps/read/tfdbg/tensor_file.h"
#include "runtime/graph/builder.h"

#include <jansson.h>

struct tfdbg_opener {
    struct dump *dump;
    struct tfdbg_listing listing;
    struct partitions partitions;
    struct strmap by_disk_name; // the nodes of a model that gdbg wrote
};

static void tfdbg_opener_free(struct tfdbg_opener *opener) {
    tfdbg_listing_free(&opener->listing);
    partitions_free(&opener->partitions);
    strmap_free(&opener->by_disk_name);
}

static gdbg_status *note_problem(struct dump *dump, gdbg_status *problem, const char *consequence) {
    if (!problem || is_fatal(problem)) return problem;
    AUTO(gdbg_status) owned = problem;
    return dump_add_notice(dump, "%s. %s", owned->message, consequence);
}

// The files

// Equal times are rare, and the path settles them so that every listing is the same.
static int compare_tensor_files(const void *first, const void *second) {
    const struct tensor_file *a = first, *b = second;
    return a->time != b->time ? (a->time < b->time ? -1 : 1) : strcmp(a->path, b->path);
}

static int compare_graph_files(const void *first, const void *second) {
    const struct graph_file *a = first, *b = second;
    return a->device != b->device ? (a->device < b->device ? -1 : 1) : strcmp(a->path, b->path);
}

static gdbg_status *list_files(struct tfdbg_opener *opener, const struct dump_run *run) {
    struct tfdbg_listing *listing = &opener->listing;
    size_t most_runs = 0;
    for (size_t i = 0; i < run->part_count; i++) {
        size_t before = listing->metadata.count;
        TRY(listing_add_folder(listing, run->parts[i]));
        most_runs = MAX(most_runs, listing->metadata.count - before);
    }
    if (listing->tensors.count)
        qsort(listing->tensors.items, listing->tensors.count, sizeof *listing->tensors.items, compare_tensor_files);
    if (listing->graphs.count)
        qsort(listing->graphs.items, listing->graphs.count, sizeof *listing->graphs.items, compare_graph_files);
    if (most_runs < 2) return NULL;
    return dump_add_notice(opener->dump, "%zu runs were dumped into one folder. They are listed as one.", most_runs);
}

static gdbg_status *report_strays(struct tfdbg_opener *opener) {
    size_t count = opener->listing.strays.count;
    if (!count) return NULL;
    const char *first = opener->listing.strays.items[0];
    if (count == 1) return dump_add_notice(opener->dump, "%s is not the dump of a tensor, and is left out.", first);
    return dump_add_notice(opener->dump, "%s and %zu more are not dumps of tensors, and are left out.", first,
                           count - 1);
}

// The graph

static gdbg_status *read_graphs(struct tfdbg_opener *opener) {
    static const char consequence[] = "The ops and inputs of that device's nodes are not known.";
    const struct tfdbg_listing *listing = &opener->listing;
    for (size_t device = 0, i = 0; device < listing->devices.count; device++) {
        size_t first = i;
        for (; i < listing->graphs.count && listing->graphs.items[i].device == device; i++) {
            gdbg_status *problem = partitions_add_graph(&opener->partitions, device, listing->graphs.items[i].path);
            TRY(note_problem(opener->dump, problem, consequence));
        }
        if (i == first)
            TRY(dump_add_notice(opener->dump, "There is no graph file for %s. %s", listing->devices.items[device],
                                consequence));
    }
    return NULL;
}

static gdbg_status *join_partitions(struct tfdbg_opener *opener, bool with_graphs) {
    const struct tfdbg_listing *listing = &opener->listing;
    TRY(partitions_init(&opener->partitions, listing->devices.items, listing->devices.count));
    if (with_graphs) TRY(read_graphs(opener));
    for (size_t i = 0; i < listing->tensors.count; i++) {
        const struct tensor_file *file = &listing->tensors.items[i];
        TRY(partitions_find(&opener->partitions, file->device, file->node, &(const struct placed_node *){0}));
    }
    return partitions_join(&opener->partitions, opener->dump);
}

static gdbg_status *recover_model(struct tfdbg_opener *opener) {
    struct dump *dump = opener->dump;
    gdbg_status *problem = status_prefix(join_partitions(opener, true), "The graph in %s is damaged", dump->folder);
    if (!problem) return NULL;
    TRY(note_problem(dump, problem, "The ops and inputs of the nodes are not known."));
    partitions_free(&opener->partitions);
    struct model *fresh = NULL;
    TRY(model_new(&fresh));
    fresh->path = dump->model->path;
    fresh->format = dump->model->format;
    model_free(dump->storage->own_model);
    dump->model = dump->storage->own_model = fresh;
    return join_partitions(opener, false);
}

static gdbg_status *learn_disk_names(struct tfdbg_opener *opener) {
    const struct model *model = opener->dump->model;
    for (size_t i = 0; i < model->nodes.count; i++) {
        const char *name = disk_name_of(model->nodes.items[i], opener->listing.arena);
        TRY(ALLOCATED(name));
        TRY(strmap_put(&opener->by_disk_name, bytes_of(name), model->nodes.items[i]));
    }
    return NULL;
}

// The entries

// Leaves the entry without a node if the model has none for the file.
static gdbg_status *identify(struct tfdbg_opener *opener, const struct tensor_file *file, struct dump_entry *entry) {
    struct model *model = opener->dump->storage->own_model;
    entry->tensor = (struct edge){strmap_get(&opener->by_disk_name, file->node), file->slot};
    if (!opener->by_disk_name.count) {
        const struct placed_node *placed = NULL;
        TRY(partitions_find(&opener->partitions, file->device, file->node, &placed));
        entry->tensor = (struct edge){graph_node(&model->main, placed->shown), file->slot + placed->first_slot};
        entry->fed = placed->role == ROLE_FEED;
    }
    const struct node *node = entry->tensor.node;
    if (node && node->output_names && entry->tensor.slot >= node->output_count) entry->tensor.node = NULL;
    return entry->tensor.node ? model_assume_outputs(model, entry->tensor.node, entry->tensor.slot + 1) : NULL;
}

static gdbg_status *add_entries(struct tfdbg_opener *opener) {
    struct dump *dump = opener->dump;
    struct tfdbg_listing *listing = &opener->listing;
    for (size_t i = 0; i < listing->tensors.count; i++) {
        const struct tensor_file *file = &listing->tensors.items[i];
        struct dump_entry entry = {.device = listing->devices.items[file->device], .time = file->time};
        TRY(identify(opener, file, &entry));
        if (entry.tensor.node) listing->tensors.items[dump->entries.count] = *file;
        TRY(entry.tensor.node ? VEC_PUSH(&dump->entries, entry) : VEC_PUSH(&listing->strays, file->path));
    }
    return tensor_files_read(dump, listing->tensors.items);
}

static gdbg_status *mark_redundant_entries(struct tfdbg_opener *opener) {
    struct dump *dump = opener->dump;
    const struct tensor_file *files = opener->listing.tensors.items;
    SCOPED(ordered_executions) executions = {0};
    TRY(executions_init(&executions, dump));
    for (size_t tensor = 0; tensor < executions.tensor_count; tensor++) {
        struct execution_list all = executions_at(&executions, tensor);
        enum debug_op best = DEBUG_OP_COUNT;
        for (size_t i = 0; i < all.count; i++) best = MIN(best, files[all.items[i] - dump->entries.items].op);
        for (size_t i = 0; i < all.count; i++)
            all.items[i]->redundant = files[all.items[i] - dump->entries.items].op != best;
    }
    return NULL;
}

// The request

static struct edge find_tensor(const struct tfdbg_opener *opener, const json_t *name) {
    int slot = 0;
    struct bytes node_name =
        tensor_name_split((struct bytes){json_string_value(name), json_string_length(name)}, &slot);
    const struct node *node = strmap_get(&opener->by_disk_name, node_name);
    return (struct edge){node ? node : graph_node(&opener->dump->model->main, node_name), MAX(slot, 0)};
}

static gdbg_status *add_tensors(const struct tfdbg_opener *opener, const json_t *names, edge_list *list) {
    for (size_t i = 0; i < json_array_size(names); i++) {
        struct edge tensor = find_tensor(opener, json_array_get(names, i));
        if (tensor.node && tensor.slot < tensor.node->output_count && !edge_list_has(list, tensor))
            TRY(VEC_PUSH(list, tensor));
    }
    return NULL;
}

static gdbg_status *add_request(struct tfdbg_opener *opener, const json_t *request) {
    struct dump *dump = opener->dump;
    TRY(add_tensors(opener, json_object_get(request, "input_names"), &dump->feeds));
    TRY(add_tensors(opener, json_object_get(request, "output_names"), &dump->fetches));
    const json_t *targets = json_object_get(request, "target_nodes");
    for (size_t i = 0; i < json_array_size(targets); i++) {
        const struct node *node = find_tensor(opener, json_array_get(targets, i)).node;
        if (node && !node_list_has(&dump->targets, node)) TRY(VEC_PUSH(&dump->targets, node));
    }
    return NULL;
}

static gdbg_status *read_metadata(struct tfdbg_opener *opener, const char *path) {
    AUTO(mapped_file) file = NULL;
    struct bytes text = bytes_of("");
    TRY(regular_file_open(path, &file));
    TRY(status_prefix(tfdbg_find_metadata(file->bytes, &text), "%s is damaged", path));
    json_auto_t *request = json_loadb(text.data, text.size, 0, NULL);
    return request ? add_request(opener, request) : INVALID("%s is damaged: it holds no JSON", path);
}

static gdbg_status *read_request(struct tfdbg_opener *opener) {
    struct dump *dump = opener->dump;
    for (size_t i = 0; i < opener->listing.metadata.count; i++) {
        TRY(note_problem(dump, read_metadata(opener, opener->listing.metadata.items[i]),
                         "The run's fetches and targets are not known."));
    }
    for (size_t i = 0; i < dump->entries.count; i++) {
        struct dump_entry *entry = &dump->entries.items[i];
        if (edge_list_has(&dump->feeds, entry->tensor))
            entry->fed = true;
        else if (entry->fed)
            TRY(VEC_PUSH(&dump->feeds, entry->tensor));
    }
    return NULL;
}

gdbg_status *tfdbg_run_open(const struct dump_run *run, struct model *model, struct dump **out) {
    AUTO(dump) dump = NULL;
    TRY(dump_new_for_run(run, model, &dump));
    SCOPED(tfdbg_opener) opener = {dump, {&dump->storage->arena}};
    TRY(list_files(&opener, run));
    TRY(model ? learn_disk_names(&opener) : recover_model(&opener));
    TRY(add_entries(&opener));
    TRY(mark_redundant_entries(&opener));
    TRY(read_request(&opener));
    TRY(align_clocks(dump));
    TRY(number_loop_passes(dump));
    TRY(report_strays(&opener));
    TRY(dump_report_damage(dump));
    *out = STEAL(dump);
    return NULL;
}
