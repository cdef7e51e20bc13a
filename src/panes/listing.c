#include "src/panes/listing.h"

#include "runtime/graph/model.h"
#include "src/job/find.h"
#include "src/panes/preview.h"

void listing_close(struct listing *listing) {
    if (listing) listing->class->free(listing);
}

struct pick listing_pick(const struct listing *listing) {
    return listing->cursor < listing->count ? listing->class->pick(listing, listing->cursor) : (struct pick){0};
}

static bool is_wanted(const struct listing *listing, size_t index, const struct regex *regex) {
    struct pick pick = listing->class->pick(listing, index);
    if (!regex) return pick_is_bad(pick);
    const char *by_name = NULL;
    bool by_op = false;
    return pick.node && status_ok(node_find_matching_name(pick.node, regex, &by_name)) &&
           status_ok(regex_test(regex, bytes_of(pick.node->op->name), &by_op)) && (by_name || by_op);
}

bool listing_find(struct listing *listing, const struct regex *regex, int direction) {
    if (listing->class->find) return listing->class->find(listing, regex, direction);
    for (size_t distance = 1; distance <= listing->count; distance++) {
        size_t index = (listing->cursor + (direction > 0 ? distance : listing->count - distance)) % listing->count;
        if (!is_wanted(listing, index, regex)) continue;
        listing->cursor = index;
        return true;
    }
    return false;
}

gdbg_status *listing_describe(const struct listing *listing, size_t width, size_t height, struct page *page) {
    if (listing->class->describe) return listing->class->describe(listing, width, height, page);
    struct pick pick = listing_pick(listing);
    if (pick.node) preview_describe(listing->shell, pick, width, height, page);
    return NULL;
}
