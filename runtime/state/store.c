#include "runtime/state/store.h"

#include "base/arena.h"
#include "base/strmap.h"
#include "base/vec.h"
#include "runtime/graph/graph.h"

struct slot {
    struct object *object;
    const struct node *owner;
    const struct slot_key *key; // NULL if it has none
};

struct slot_key {
    struct bytes text;
    size_t index;
};

struct store {
    enum store_scope scope;
    VEC(struct slot) slots;
    struct strmap by_key;
    struct arena keys;
    uint64_t version;
};

struct store_snapshot {
    size_t count;
    struct object *objects[];
};

static struct slot *slot_of(const struct store *store, resource_id id) {
    uint64_t index = (uint64_t)(store->scope == STORE_RUN ? ~id : id);
    return index < store->slots.count ? &store->slots.items[index] : NULL;
}

resource_id store_id_at(const struct store *store, size_t index) {
    return store->scope == STORE_RUN ? ~(resource_id)index : (resource_id)index;
}

gdbg_status *store_new(enum store_scope scope, struct store **out) {
    TRY(NEW(*out, 1));
    (*out)->scope = scope;
    return NULL;
}

gdbg_status *store_copy(const struct store *store, struct store **out) {
    AUTO(store) copy = NULL;
    TRY(store_new(store->scope, &copy));
    for (size_t i = 0; i < store->slots.count; i++) {
        const struct slot *slot = &store->slots.items[i];
        resource_id id = 0;
        TRY(store_slot(copy, slot->key ? slot->key->text : (struct bytes){0}, slot->owner, &id));
        store_put(copy, id, object_retain(slot->object));
    }
    copy->version = store->version;
    *out = STEAL(copy);
    return NULL;
}

void store_free(struct store *store) {
    if (!store) return;
    for (size_t i = 0; i < store->slots.count; i++) object_release(store->slots.items[i].object);
    free(store->slots.items);
    strmap_free(&store->by_key);
    arena_free(&store->keys);
    free(store);
}

gdbg_status *store_slot(struct store *store, struct bytes key, const struct node *owner, resource_id *out) {
    struct slot_key *known = key.size ? strmap_get(&store->by_key, key) : NULL;
    if (known) {
        *out = store_id_at(store, known->index);
        return NULL;
    }
    TRY(VEC_RESERVE(&store->slots, 1));
    if (key.size) {
        TRY(ARENA_NEW(&store->keys, known, 1));
        *known = (struct slot_key){{arena_string(&store->keys, key), key.size}, store->slots.count};
        TRY(ALLOCATED(known->text.data));
        TRY(strmap_put(&store->by_key, known->text, known));
    }
    *out = store_id_at(store, store->slots.count);
    store->slots.items[store->slots.count++] = (struct slot){.owner = owner, .key = known};
    return NULL;
}

gdbg_status *store_slot_of_node(struct store *store, const struct node *node, const char *kind, resource_id *out) {
    struct bytes name = attr_string(node, "shared_name");
    if (name.size == 0 && attr_bool(node, "use_node_name_sharing")) name = bytes_of(node->name);
    SCOPED(text) key = {0};
    if (name.size)
        text_printf(&key, "%s/%s/%s", kind, attr_string(node, "container").data, name.data);
    else
        text_printf(&key, "%s of node %d", kind, node->id);
    TRY(text_status(&key));
    return store_slot(store, text_bytes(&key), node, out);
}

size_t store_slot_count(const struct store *store) { return store->slots.count; }

bool store_has_slot(const struct store *store, resource_id id) { return slot_of(store, id) != NULL; }

const struct node *store_owner(const struct store *store, resource_id id) {
    const struct slot *slot = slot_of(store, id);
    return slot ? slot->owner : NULL;
}

const struct object *store_peek(const struct store *store, resource_id id) {
    const struct slot *slot = slot_of(store, id);
    return slot ? slot->object : NULL;
}

static gdbg_status *check_slot(const struct slot *slot, const struct object_type *type) {
    if (!slot) return status_new(GDBG_NOT_FOUND, "the handle refers to no %s", type->name);
    const char *name = slot->owner ? slot->owner->name : "";
    if (!slot->object) {
        gdbg_status *status =
            status_new(GDBG_NOT_FOUND, "the %s '%s' has not been created, or is gone", type->name, name);
        return status_certain(status_detail(status, STATUS_ORIGIN, name));
    }
    if (slot->object->type != type)
        return INVALID("'%s' is a %s, not a %s", name, slot->object->type->name, type->name);
    return NULL;
}

gdbg_status *store_read(const struct store *store, resource_id id, const struct object_type *type, void *out) {
    const struct slot *slot = slot_of(store, id);
    TRY(check_slot(slot, type));
    memcpy(out, &slot->object, sizeof slot->object);
    return NULL;
}

gdbg_status *store_edit(struct store *store, resource_id id, const struct object_type *type, void *out) {
    struct slot *slot = slot_of(store, id);
    TRY(check_slot(slot, type));
    TRY(object_unshare(&slot->object));
    store->version++;
    memcpy(out, &slot->object, sizeof slot->object);
    return NULL;
}

gdbg_status *store_edit_or_new(struct store *store, resource_id id, const struct object_type *type, void *out) {
    struct slot *slot = slot_of(store, id);
    if (slot && !slot->object) TRY(ALLOCATED(slot->object = object_new(type)));
    return store_edit(store, id, type, out);
}

void store_put(struct store *store, resource_id id, struct object *object) {
    struct slot *slot = slot_of(store, id);
    object_release(slot->object);
    slot->object = object;
    store->version++;
}

uint64_t store_version(const struct store *store) { return store->version; }

gdbg_status *store_snapshot(const struct store *store, struct store_snapshot **out) {
    struct store_snapshot *snapshot = memory_alloc(1, sizeof *snapshot + store->slots.count * sizeof(struct object *));
    TRY(ALLOCATED(snapshot));
    snapshot->count = store->slots.count;
    for (size_t i = 0; i < snapshot->count; i++) snapshot->objects[i] = object_retain(store->slots.items[i].object);
    *out = snapshot;
    return NULL;
}

void store_restore(struct store *store, const struct store_snapshot *snapshot) {
    for (size_t i = 0; i < store->slots.count; i++) {
        store_put(store, store_id_at(store, i), object_retain(i < snapshot->count ? snapshot->objects[i] : NULL));
    }
}

const struct object *store_snapshot_peek(const struct store_snapshot *snapshot, size_t index) {
    return index < snapshot->count ? snapshot->objects[index] : NULL;
}

uint64_t store_snapshot_weight(const struct store_snapshot *snapshot, const struct store_snapshot *earlier) {
    uint64_t bytes = snapshot->count * sizeof(struct object *);
    for (size_t i = 0; i < snapshot->count; i++)
        bytes += object_weight(snapshot->objects[i], earlier ? store_snapshot_peek(earlier, i) : NULL);
    return bytes;
}

void store_snapshot_free(struct store_snapshot *snapshot) {
    if (!snapshot) return;
    for (size_t i = 0; i < snapshot->count; i++) object_release(snapshot->objects[i]);
    free(snapshot);
}
