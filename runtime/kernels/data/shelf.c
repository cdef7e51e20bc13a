#include "runtime/kernels/data/shelf.h"

#include "base/memory.h"

enum { BITS = 4, WIDTH = 1 << BITS, MOST_HEIGHT = 64 / BITS };

struct shelf_branch {
    struct object object;
    struct object *places[WIDTH];
};

static gdbg_status *branch_copy(struct object *to, const struct object *from) {
    for (int i = 0; i < WIDTH; i++)
        ((struct shelf_branch *)to)->places[i] = object_retain(((const struct shelf_branch *)from)->places[i]);
    return NULL;
}

static void branch_destroy(struct object *object) {
    for (int i = 0; i < WIDTH; i++) object_release(((struct shelf_branch *)object)->places[i]);
}

static const struct object_type branch_type = {"shelf", sizeof(struct shelf_branch), branch_copy, branch_destroy};

static bool reaches(const struct shelf *shelf, uint64_t index) {
    return shelf->height == MOST_HEIGHT || index >> (BITS * shelf->height) == 0;
}

static struct object **place_in(struct object *branch, int level, uint64_t index) {
    return &((struct shelf_branch *)branch)->places[(index >> (BITS * level)) % WIDTH];
}

void shelf_free(struct shelf *shelf) {
    object_release(shelf->root);
    *shelf = (struct shelf){0};
}

void *shelf_at(const struct shelf *shelf, uint64_t index) {
    struct object *object = reaches(shelf, index) ? shelf->root : NULL;
    for (int level = shelf->height; object && level-- > 0;) object = *place_in(object, level, index);
    return object;
}

gdbg_status *shelf_place(struct shelf *shelf, uint64_t index, struct object ***out) {
    for (; !reaches(shelf, index); shelf->height++) {
        struct shelf_branch *top = object_new(&branch_type);
        TRY(ALLOCATED(top));
        top->places[0] = shelf->root;
        shelf->root = &top->object;
    }
    struct object **place = &shelf->root;
    for (int level = shelf->height; level-- > 0;) {
        TRY(*place ? object_unshare(place) : ALLOCATED(*place = object_new(&branch_type)));
        place = place_in(*place, level, index);
    }
    *out = place;
    return NULL;
}

gdbg_status *shelf_put(struct shelf *shelf, uint64_t index, void *object) {
    struct object **place = NULL;
    TRY(shelf_place(shelf, index, &place));
    struct object *old = *place;
    *place = object_retain(object);
    object_release(old);
    return NULL;
}
