#include "base/suggest.h"

#include "base/text.h"

#include <ctype.h>

// Distances count a slip as 2, so that a change of case or of scope can rank between none and one.
enum { SLIP = 2, LONGEST_COMPARED = 255, FAR = 1000 };

static size_t replacement_cost(char a, char b) {
    if (a == b) return 0;
    return tolower((unsigned char)a) == tolower((unsigned char)b) ? 1 : SLIP;
}

// Insertions, deletions, replacements and swaps of neighbours. FAR if they must add up to more than `limit`.
static size_t edit_distance(struct bytes a, struct bytes b, size_t limit) {
    if (b.size > LONGEST_COMPARED || SLIP * (MAX(a.size, b.size) - MIN(a.size, b.size)) > limit) return FAR;
    size_t rows[3][LONGEST_COMPARED + 1];
    for (size_t j = 0; j <= b.size; j++) rows[0][j] = SLIP * j;
    for (size_t i = 1; i <= a.size; i++) {
        size_t *row = rows[i % 3], *above = rows[(i - 1) % 3], *two_above = rows[(i + 1) % 3];
        size_t least = row[0] = SLIP * i;
        for (size_t j = 1; j <= b.size; j++) {
            row[j] =
                MIN(MIN(row[j - 1], above[j]) + SLIP, above[j - 1] + replacement_cost(a.data[i - 1], b.data[j - 1]));
            if (i > 1 && j > 1 && a.data[i - 1] == b.data[j - 2] && a.data[i - 2] == b.data[j - 1]) {
                row[j] = MIN(row[j], two_above[j - 2] + SLIP);
            }
            least = MIN(least, row[j]);
        }
        if (least > limit + SLIP) return FAR;
    }
    return rows[a.size % 3][b.size] <= limit ? rows[a.size % 3][b.size] : FAR;
}

// The distance from `name` to the nearest tail of `scoped` that follows a slash.
static size_t tail_distance(struct bytes scoped, struct bytes name, size_t limit) {
    size_t best = FAR;
    for (size_t i = 0; i < scoped.size; i++) {
        if (scoped.data[i] != '/') continue;
        size_t distance = edit_distance((struct bytes){scoped.data + i + 1, scoped.size - i - 1}, name, limit) + 1;
        best = MIN(best, distance);
    }
    return best;
}

static size_t distance_between(struct bytes wanted, struct bytes candidate) {
    size_t limit = SLIP * MIN((wanted.size + 2) / 3, 3);
    if (wanted.size == 1) limit = 1;
    size_t whole = edit_distance(wanted, candidate, limit);
    size_t in_scope = tail_distance(candidate, wanted, MIN(limit, SLIP));
    size_t out_of_scope = tail_distance(wanted, candidate, 0);
    size_t best = MIN(whole, MIN(in_scope, out_of_scope));
    if (best >= FAR && wanted.size > 2 && bytes_start_with(candidate, wanted))
        return MIN(limit + candidate.size, FAR - 1);
    return best;
}

void suggestions_offer(struct suggestions *suggestions, const char *candidate) {
    size_t distance = distance_between(suggestions->wanted, bytes_of(candidate));
    if (distance >= FAR) return;
    for (size_t i = 0; i < suggestions->count; i++) {
        if (strcmp(suggestions->names[i], candidate) == 0) return;
    }
    size_t at = suggestions->count;
    for (; at > 0 && distance < suggestions->distances[at - 1]; at--) {
        if (at == MOST_SUGGESTIONS) continue;
        suggestions->names[at] = suggestions->names[at - 1];
        suggestions->distances[at] = suggestions->distances[at - 1];
    }
    if (at == MOST_SUGGESTIONS) return;
    suggestions->names[at] = candidate;
    suggestions->distances[at] = distance;
    suggestions->count = MIN(suggestions->count + 1, MOST_SUGGESTIONS);
}

gdbg_status *suggestions_record(const struct suggestions *suggestions, gdbg_status *status) {
    SCOPED(text) lines = {0};
    for (size_t i = 0; i < suggestions->count; i++) text_printf(&lines, "%s%s", i ? "\n" : "", suggestions->names[i]);
    return status_detail(status, STATUS_SUGGESTIONS, lines.failed ? NULL : text_string(&lines));
}
