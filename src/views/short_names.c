#include "src/views/short_names.h"

#include <ctype.h>
#include <math.h>

enum { MOST_WORDS = 24, MOST_COUNTED = 4000 };

// What it costs to leave something out, in bits.
static const double UNKNOWN_WORD = 2, LETTER = 0.02, OP_WORD = 4, LAST_WORD = 0.3, INNER_CUT = 0.7, NUMBER_FACTOR = 2,
                    OUTERMOST_FACTOR = 0.5;

struct name_words {
    size_t count;
    size_t starts[MOST_WORDS + 1];
    double costs[MOST_WORDS + 1]; // of all the words before each
};

// A word takes the mark that follows it. PyTorch's "output_0" is one word.
static struct name_words split(struct bytes name) {
    struct name_words words = {1};
    for (size_t at = 1; at + 1 < name.size && words.count < MOST_WORDS; at++) {
        struct bytes word = {name.data + words.starts[words.count - 1], at - words.starts[words.count - 1]};
        if (bytes_is(word, "output") && name.data[at] == '_' && isdigit((unsigned char)name.data[at + 1])) continue;
        if (strchr("/_.", name.data[at])) words.starts[words.count++] = at + 1;
    }
    words.starts[words.count] = name.size;
    return words;
}

void name_census_free(struct name_census *census) {
    strmap_free(&census->counts);
    arena_free(&census->arena);
    *census = (struct name_census){0};
}

size_t name_census_stride(size_t count) { return (count / MOST_COUNTED) | 1; }

gdbg_status *name_census_add(struct name_census *census, struct bytes name) {
    struct name_words words = split(name);
    const char *kept = arena_string(&census->arena, name);
    TRY(ALLOCATED(kept));
    for (size_t i = 1; i <= words.count; i++) {
        struct bytes start = {kept, words.starts[i]};
        size_t *count = strmap_get(&census->counts, start);
        if (!count) {
            TRY(ARENA_NEW(&census->arena, count, 1));
            TRY(strmap_put(&census->counts, start, count));
        }
        ++*count;
    }
    census->total++;
    return NULL;
}

static bool has_digit(const char *at, const char *end) {
    while (at < end && !isdigit((unsigned char)*at)) at++;
    return at < end;
}

// A word says as much as it is unlikely after those before it. That after the last slash names the op, and a
// number says which of many like layers it is. The outermost scope is mostly that of the rows round it too.
static void weigh(const struct name_census *census, struct bytes name, struct name_words *words) {
    const char *slash = memrchr(name.data, '/', name.size);
    size_t before = census ? census->total : 0;
    for (size_t i = 0; i < words->count; i++) {
        const size_t *count =
            before ? strmap_get(&census->counts, (struct bytes){name.data, words->starts[i + 1]}) : NULL;
        double cost = count ? log2((double)before / (double)*count) : UNKNOWN_WORD;
        if (i == 0 && slash && name.data[words->starts[1] - 1] == '/')
            cost *= OUTERMOST_FACTOR;
        else if (has_digit(name.data + words->starts[i], name.data + words->starts[i + 1]))
            cost *= NUMBER_FACTOR;
        cost += LETTER * (double)(words->starts[i + 1] - words->starts[i]);
        if (slash && name.data + words->starts[i] == slash + 1) cost += OP_WORD;
        if (i + 1 == words->count) cost += LAST_WORD;
        words->costs[i + 1] = words->costs[i] + cost;
        before = count ? *count : 0;
    }
}

// Words from `begin` to `end` that give way to an ellipsis.
struct name_cut {
    size_t begin, end;
};

static size_t saving_of(const struct name_words *words, struct name_cut cut) {
    return cut.begin == cut.end ? 0 : words->starts[cut.end] - words->starts[cut.begin] - 1;
}

static double cost_of(const struct name_words *words, struct name_cut cut) {
    return words->costs[cut.end] - words->costs[cut.begin] + (cut.begin && cut.begin < cut.end ? INNER_CUT : 0);
}

// The cheapest pair, of which the first may be empty. Both stay empty if none saves enough.
static void choose_cuts(const struct name_words *words, size_t excess, struct name_cut out[2]) {
    double least = INFINITY;
    for (struct name_cut first = {0}; first.begin < words->count; first.begin++) {
        for (first.end = first.begin + (first.begin > 0); first.end < words->count; first.end++) {
            for (size_t begin = first.end + (first.end > 0); begin < words->count; begin++) {
                struct name_cut second = {begin, begin + 1};
                while (second.end <= words->count && saving_of(words, first) + saving_of(words, second) < excess)
                    second.end++;
                if (second.end > words->count || second.end - second.begin == words->count) continue;
                double cost = cost_of(words, first) + cost_of(words, second);
                if (cost >= least) continue;
                least = cost;
                out[0] = first;
                out[1] = second;
            }
        }
    }
}

void row_add_short_name(struct row *row, const struct name_census *census, enum style style, struct bytes name,
                        size_t width) {
    struct name_cut cuts[2] = {0};
    struct name_words words = split(name);
    if (name.size > width) {
        weigh(census, name, &words);
        choose_cuts(&words, name.size - width, cuts);
    }
    size_t at = 0;
    for (size_t i = 0; i < ARRAY_SIZE(cuts); i++) {
        if (cuts[i].begin == cuts[i].end) continue;
        row_add(row, style, "%.*s", (int)(words.starts[cuts[i].begin] - at), name.data + at);
        row_add(row, STYLE_QUIET, "…");
        at = words.starts[cuts[i].end];
    }
    row_add(row, style, "%.*s", (int)(name.size - at), name.data + at);
}
