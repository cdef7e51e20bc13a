#include "dumps/read/tfdbg/partitions.h"

#include "dumps/format/tfdbg_files.h"
#include "dumps/read/common/reading.h"
#include "proto/graph.fields.h"
#include "proto/wire.h"
#include "runtime/graph/builder.h"
#include "runtime/import/graph_def.h"

#include <ctype.h>

gdbg_status *partitions_init(struct partitions *self, const char *const *devices, size_t count) {
    TRY(ARENA_NEW(&self->arena, self->devices, count));
    for (; self->device_count < count; self->device_count++)
        self->devices[self->device_count].device = devices[self->device_count];
    return NULL;
}

void partitions_free(struct partitions *self) {
    for (size_t i = 0; i < self->device_count; i++) strmap_free(&self->devices[i].by_name);
    for (size_t i = 0; i < self->files.count; i++) mapped_file_close(self->files.items[i]);
    free(self->nodes.items);
    free(self->files.items);
    strmap_free(&self->by_shown_name);
    strmap_free(&self->sends);
    text_free(&self->graph);
    arena_free(&self->arena);
    *self = (struct partitions){0};
}

// Reading the graphs

// Whether the field is an attribute, whose name and AttrValue it then gives.
static bool split_attr(const struct wire_field *field, struct bytes *name, struct bytes *value) {
    *name = *value = (struct bytes){0};
    return wire_is(field, NODE_ATTR, WIRE_BYTES) && status_ok(wire_find(field->bytes, ENTRY_KEY, name)) &&
           status_ok(wire_find(field->bytes, ENTRY_VALUE, value));
}

// The one field of an attribute's value.
static struct wire_field find_attr(const struct placed_node *node, const char *wanted) {
    struct wire_reader reader = wire_read(node->message);
    for (struct wire_field field; wire_next(&reader, &field);) {
        struct bytes name, value;
        if (!split_attr(&field, &name, &value) || !bytes_is(name, wanted)) continue;
        reader = wire_read(value);
        if (wire_next(&reader, &field)) return field;
    }
    return (struct wire_field){0};
}

static struct bytes string_attr(const struct placed_node *node, const char *name) {
    struct wire_field value = find_attr(node, name);
    return wire_is(&value, ATTR_VALUE_S, WIRE_BYTES) ? value.bytes : (struct bytes){0};
}

// Takes "_<number>" off the end of a name. Gives -1 if that is not there.
static int take_number(struct bytes *name) {
    int number = 0;
    size_t at = name->size;
    for (int unit = 1; at && unit <= MOST_DUMPED_SLOTS && isdigit((unsigned char)name->data[at - 1]); unit *= 10)
        number += unit * (name->data[--at] - '0');
    if (at < 2 || at == name->size || name->data[at - 1] != '_') return -1;
    name->size = at - 1;
    return number;
}

static void make_feed(struct placed_node *node, struct bytes name, int slot) {
    if (!name.size || slot < 0 || slot >= MOST_DUMPED_SLOTS) return;
    node->role = ROLE_FEED;
    node->shown = name;
    node->first_slot = slot;
}

// The client's own feeds and fetches travel in the same way as tensors between devices.
static gdbg_status *classify_transfer(struct partitions *self, struct placed_node *node, enum node_role role) {
    struct bytes tensor = string_attr(node, "tensor_name");
    struct wire_field is_clients = find_attr(node, "client_terminated");
    if (wire_is(&is_clients, ATTR_VALUE_B, WIRE_VARINT) && is_clients.value) {
        int slot = 0;
        struct bytes name = tensor_name_split(tensor, &slot);
        if (role == ROLE_SEND) node->role = ROLE_DROPPED;
        if (role == ROLE_RECEIVE) make_feed(node, name, MAX(slot, 0));
        return NULL;
    }
    struct bytes from = string_attr(node, "send_device"), to = string_attr(node, "recv_device");
    const char *channel =
        arena_printf(&self->arena, "%.*s;%.*s;%.*s", BYTES_ARGS(from), BYTES_ARGS(to), BYTES_ARGS(tensor));
    TRY(ALLOCATED(channel));
    node->role = role;
    node->channel = bytes_of(channel);
    return role == ROLE_SEND ? strmap_put(&self->sends, node->channel, node) : NULL;
}

static gdbg_status *classify(struct partitions *self, struct placed_node *node) {
    struct bytes name = node->name, op = node->op, arg_prefix = bytes_of("_arg_");
    if (bytes_start_with(name, bytes_of("__copy_")) && node->input.size) node->role = ROLE_COPY;
    if (bytes_start_with(name, bytes_of("__dbg_")) || bytes_is(op, "_Retval")) node->role = ROLE_DROPPED;
    if (bytes_is(op, "_Send") || bytes_is(op, "_HostSend")) return classify_transfer(self, node, ROLE_SEND);
    if (bytes_is(op, "_Recv") || bytes_is(op, "_HostRecv")) return classify_transfer(self, node, ROLE_RECEIVE);
    if (bytes_is(op, "_Arg") && bytes_start_with(name, arg_prefix)) { // _arg_<node>_<slot>_<index>
        name = (struct bytes){name.data + arg_prefix.size, name.size - arg_prefix.size};
        int slot = take_number(&name) < 0 ? -1 : take_number(&name);
        make_feed(node, name, slot);
    }
    return NULL;
}

static gdbg_status *add_node(struct partitions *self, const struct placed_node *node, struct placed_node **out) {
    struct placed_node *copy = arena_copy(&self->arena, node, 1, sizeof *node);
    TRY(ALLOCATED(copy));
    copy->shown = node->name;
    *out = copy;
    TRY(VEC_PUSH(&self->nodes, *out));
    return strmap_put(&node->partition->by_name, node->name, *out);
}

static gdbg_status *read_node(struct partitions *self, struct partition *partition, struct bytes message) {
    struct placed_node node = {.message = message, .partition = partition}, *added = NULL;
    struct wire_reader reader = wire_read(message);
    for (struct wire_field field; wire_next(&reader, &field);) {
        if (wire_is(&field, NODE_NAME, WIRE_BYTES)) node.name = field.bytes;
        if (wire_is(&field, NODE_OP, WIRE_BYTES)) node.op = field.bytes;
        if (wire_is(&field, NODE_INPUT, WIRE_BYTES) && !node.input.size) node.input = field.bytes;
    }
    TRY(wire_status(&reader));
    if (strmap_get(&partition->by_name, node.name)) return NULL;
    TRY(add_node(self, &node, &added));
    return classify(self, added);
}

static gdbg_status *read_graph(struct partitions *self, struct partition *partition, struct bytes file) {
    struct bytes graph = {0};
    TRY(tfdbg_find_graph(file, &graph));
    struct wire_reader reader = wire_read(graph);
    for (struct wire_field field; wire_next(&reader, &field);) {
        if (wire_is(&field, GRAPH_NODE, WIRE_BYTES))
            TRY(read_node(self, partition, field.bytes));
        else if (field.type == WIRE_BYTES)
            wire_add_bytes(&self->graph, field.number, field.bytes);
    }
    return wire_status(&reader);
}

gdbg_status *partitions_add_graph(struct partitions *self, size_t device, const char *path) {
    struct mapped_file *file = NULL;
    TRY(VEC_RESERVE(&self->files, 1));
    TRY(regular_file_open(path, &file));
    self->files.items[self->files.count++] = file;
    return status_prefix(read_graph(self, &self->devices[device], file->bytes), "%s is damaged", path);
}

static gdbg_status *find_node(struct partitions *self, struct partition *partition, struct bytes name,
                              struct placed_node **out) {
    *out = strmap_get(&partition->by_name, name);
    return *out ? NULL
                : add_node(self, &(struct placed_node){name, bytes_of(UNRECORDED_OP), .partition = partition}, out);
}

gdbg_status *partitions_find(struct partitions *self, size_t device, struct bytes name,
                             const struct placed_node **out) {
    struct placed_node *node = NULL;
    TRY(find_node(self, &self->devices[device], name, &node));
    if (node->role == ROLE_COPY || node->role == ROLE_DROPPED) node->role = ROLE_KEPT; // it was watched too
    *out = node;
    return NULL;
}

// Naming

static bool is_in_model(const struct placed_node *node) {
    return node->role != ROLE_DROPPED && node->role != ROLE_COPY;
}

// Workers that each built their own graph use the same names. The second "loss" becomes "loss@2".
static gdbg_status *claim_name(struct partitions *self, struct placed_node *node, size_t *renamed) {
    const struct placed_node *holder = strmap_get(&self->by_shown_name, node->shown);
    if (holder && node->role == ROLE_FEED && holder->partition == node->partition) {
        node->is_alias = holder->role == ROLE_FEED || bytes_start_with(holder->op, bytes_of("Placeholder")) ||
                         bytes_is(holder->op, UNRECORDED_OP);
        if (node->is_alias) return NULL;
        node->first_slot = 0; // the node runs for its other outputs, so the feed keeps TensorFlow's name
        node->shown = node->name;
    }
    struct bytes name = node->shown;
    *renamed += strmap_get(&self->by_shown_name, name) && name.size && name.data[0] != '_';
    for (size_t number = 2; strmap_get(&self->by_shown_name, node->shown); number++) {
        const char *numbered = arena_printf(&self->arena, "%.*s@%zu", (int)name.size, name.data, number);
        TRY(ALLOCATED(numbered));
        node->shown = bytes_of(numbered);
    }
    return strmap_put(&self->by_shown_name, node->shown, node);
}

// Feeds come last, so that they meet the nodes that they stand for.
static gdbg_status *claim_names(struct partitions *self, struct dump *dump) {
    size_t renamed = 0;
    for (int feeds = false; feeds <= true; feeds++) {
        for (size_t i = 0; i < self->nodes.count; i++) {
            struct placed_node *node = self->nodes.items[i];
            if (is_in_model(node) && (node->role == ROLE_FEED) == feeds) TRY(claim_name(self, node, &renamed));
        }
    }
    if (!renamed) return NULL;
    return dump_add_notice(dump, "Several devices have nodes of the same name. The second is NAME@2, and so on.");
}

// Joining

static gdbg_status *pair_transfers(struct partitions *self, struct dump *dump) {
    SCOPED(strmap) absent = {0};
    for (size_t i = 0; i < self->nodes.count; i++) {
        struct placed_node *node = self->nodes.items[i];
        if (node->role != ROLE_RECEIVE) continue;
        const struct placed_node *send = strmap_get(&self->sends, node->channel);
        if (send && send->input.size) node->peer = send;
        struct bytes device = string_attr(node, "send_device");
        if (node->peer || strmap_get(&absent, device)) continue;
        TRY(strmap_put(&absent, device, node));
        TRY(dump_add_notice(dump, "Tensors came from %.*s, whose graph is not here. Give its dump root too.",
                            BYTES_ARGS(device)));
    }
    return NULL;
}

// Writes an input of a node in `partition`, led back through copies and transfers.
static gdbg_status *write_input(struct partitions *self, struct partition *partition, struct bytes input) {
    enum { MOST_HOPS = 16 };
    bool is_control = input.size && input.data[0] == '^';
    if (is_control) input = (struct bytes){input.data + 1, input.size - 1};
    struct placed_node *node = NULL;
    int slot = 0;
    for (int hops = 0; hops < MOST_HOPS; hops++) {
        size_t known = self->nodes.count;
        // A debug node's name has a colon of its own.
        TRY(find_node(self, partition, is_control ? input : tensor_name_split(input, &slot), &node));
        if (self->nodes.count > known) TRY(claim_name(self, node, &(size_t){0}));
        const struct placed_node *via = node->role == ROLE_COPY ? node : is_control ? NULL : node->peer;
        if (!via) break;
        partition = via->partition;
        input = is_control ? tensor_name_split(via->input, &slot) : via->input;
    }
    if (!is_in_model(node)) return NULL;
    size_t start = wire_begin(&self->graph, NODE_INPUT);
    if (is_control) text_add(&self->graph, "^");
    text_append(&self->graph, node->shown.data, node->shown.size);
    slot = MAX(slot, 0) + node->first_slot;
    if (!is_control && slot) text_printf(&self->graph, ":%d", slot);
    wire_end(&self->graph, start);
    return NULL;
}

static void write_feed_attr(const struct wire_field *field, struct text *out) {
    struct bytes name, value;
    if (!split_attr(field, &name, &value) || !(bytes_is(name, "T") || bytes_is(name, "tensor_type"))) return;
    size_t start = wire_begin(out, NODE_ATTR);
    wire_add_bytes(out, ENTRY_KEY, bytes_of("dtype"));
    wire_add_bytes(out, ENTRY_VALUE, value);
    wire_end(out, start);
}

static gdbg_status *write_node(struct partitions *self, const struct placed_node *node) {
    struct text *out = &self->graph;
    bool is_feed = node->role == ROLE_FEED;
    size_t start = wire_begin(out, GRAPH_NODE);
    wire_add_bytes(out, NODE_NAME, node->shown);
    // Only a node that is not understood may have outputs before the fed one.
    wire_add_bytes(out, NODE_OP, !is_feed ? node->op : bytes_of(node->first_slot ? UNRECORDED_OP : "Placeholder"));
    wire_add_bytes(out, NODE_DEVICE, bytes_of(node->partition->device));
    if (node->peer) TRY(write_input(self, node->peer->partition, node->peer->input));
    struct wire_reader reader = wire_read(node->message);
    for (struct wire_field field; wire_next(&reader, &field);) {
        if (is_feed)
            write_feed_attr(&field, out);
        else if (wire_is(&field, NODE_INPUT, WIRE_BYTES))
            TRY(write_input(self, node->partition, field.bytes));
        else if (wire_is(&field, NODE_ATTR, WIRE_BYTES))
            wire_add_bytes(out, NODE_ATTR, field.bytes);
    }
    wire_end(out, start);
    return NULL;
}

gdbg_status *partitions_join(struct partitions *self, struct dump *dump) {
    TRY(claim_names(self, dump));
    TRY(pair_transfers(self, dump));
    for (size_t i = 0; i < self->nodes.count; i++) { // the list grows by the inputs that no graph describes
        const struct placed_node *node = self->nodes.items[i];
        if (is_in_model(node) && !node->is_alias) TRY(write_node(self, node));
    }
    TRY(text_status(&self->graph));
    struct model *model = dump->storage->own_model;
    TRY(graph_def_import(model, text_bytes(&self->graph), NULL));
    TRY(model_link(model));
    for (size_t i = 0; i < self->nodes.count; i++) { // a receive's input is not a fault here
        const struct placed_node *node = self->nodes.items[i];
        if (node->peer) model->nodes.items[graph_node(&model->main, node->shown)->id]->defect = NULL;
    }
    return NULL;
}
