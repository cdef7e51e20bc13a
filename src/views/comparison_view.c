#include "base/number.h"
#include "runtime/graph/names.h"
#include "src/views/comparison_parts.h"
#include "src/views/summary.h"

#include <ctype.h>
#include <inttypes.h>

// What the pairs come to.
struct comparison_tally {
    size_t compared, differing, drifting, by_summary, transposed, by_evidence[EVIDENCE_COUNT];
    const struct pair *furthest; // of those that are compared; may be NULL
    sample_list unknown;
};

static void comparison_tally_free(struct comparison_tally *tally) { free(tally->unknown.items); }

static gdbg_status *count_pairs(const struct comparison *comparison, struct comparison_tally *tally) {
    for (size_t i = 0; i < comparison->pairs.count; i++) {
        const struct pair *pair = comparison->pairs.items[i];
        if (!pair_is_compared(pair)) {
            TRY(VEC_PUSH(&tally->unknown, pair->samples[SIDE_A]));
            continue;
        }
        tally->compared++;
        tally->differing += pair_differs(pair);
        tally->drifting += pair->drifts;
        tally->by_summary += pair->difference.by == LIKENESS_SUMMARIES;
        tally->transposed += pair->layout.kind == LAYOUT_TRANSPOSED;
        tally->by_evidence[pair->evidence]++;
        if (!tally->furthest || pair->difference.relative > tally->furthest->difference.relative)
            tally->furthest = pair;
    }
    return NULL;
}

static bool all_by_name(const struct comparison_tally *tally) { return tally->by_evidence[BY_NAME] == tally->compared; }

static void add_tolerance(const struct comparison *comparison, struct row *row) {
    double rtol = comparison->pairing.rtol;
    row_add(row, STYLE_PLAIN, "%g of their largest magnitude", rtol == RTOL_BY_DTYPE ? BASE_RTOL : rtol);
    enum dtype narrowest = comparison_narrowest(comparison);
    if (rtol == RTOL_BY_DTYPE && narrowest != DT_INVALID)
        row_add(row, STYLE_PLAIN, ", or %.3g after %s", default_tolerance(narrowest), dtype_name(narrowest));
    row_add(row, STYLE_PLAIN, ".");
}

static void add_evidence(const struct comparison_tally *tally, struct page *page) {
    if (all_by_name(tally) && !tally->transposed) return;
    struct row *row = page_row(page);
    const char *lead = "Paired:";
    for (int evidence = 0; evidence < EVIDENCE_COUNT; evidence++) {
        if (!tally->by_evidence[evidence]) continue;
        row_add(row, STYLE_PLAIN, "%s %zu by %s", lead, tally->by_evidence[evidence], evidence_names[evidence]);
        lead = ",";
    }
    if (tally->transposed) row_add(row, STYLE_PLAIN, "; B has %zu of them transposed", tally->transposed);
    row_add(row, STYLE_PLAIN, ".");
}

// The table

enum { RELATIVE_AT = 11, ROLE_AT = 21, ROLE_WIDTH = 11, EVIDENCE_WIDTH = 13, WIDEST_OP = 24, MOST_ROWS = 12 };
enum { ROOM_FOR_NAME = 32 };

struct pair_columns {
    size_t op_at, name_at;
};

static const char *const likeness_words[] = {
    [LIKENESS_STRINGS] = "text", [LIKENESS_SHAPES] = "shape", [LIKENESS_KINDS] = "dtype"};

void row_add_max_difference(struct row *row, const struct difference *difference) {
    if (likeness_words[difference->by])
        row_add(row, STYLE_PLAIN, "%9s", likeness_words[difference->by]);
    else
        row_add(row, STYLE_PLAIN, "%9.3g%s", difference->max_abs, difference->by == LIKENESS_SUMMARIES ? "+" : "");
}

void row_add_role(struct row *row, enum role role) {
    static const enum style styles[] = {STYLE_GOOD, STYLE_BAD, STYLE_WARNING, STYLE_QUIET};
    row_add(row, styles[role], "%s", role_names[role]);
}

static void add_pair(const struct pair *pair, struct pair_columns columns, const struct comparison_style *style,
                     struct row *row) {
    const struct difference *difference = &pair->difference;
    row_add_max_difference(row, difference);
    if (!likeness_words[difference->by]) {
        row_pad(row, RELATIVE_AT);
        if (difference->exact)
            row_add(row, STYLE_PLAIN, "%8s", "integer");
        else
            row_add(row, STYLE_PLAIN, "%8.2g", difference->relative);
    }
    row_pad(row, ROLE_AT);
    row_add_role(row, pair->role);
    if (columns.op_at > ROLE_AT + ROLE_WIDTH) {
        row_pad(row, ROLE_AT + ROLE_WIDTH);
        row_add(row, STYLE_QUIET, "%s", evidence_names[pair->evidence]);
    }
    const struct sample *a = pair->samples[SIDE_A];
    row_pad(row, columns.op_at);
    if (columns.name_at > columns.op_at) {
        row_add(row, STYLE_OP, "%s", a->tensor.node->op->name);
        row_pad(row, columns.name_at);
    }
    add_compared_name(row, a, style);
    row_add_place(row, a->tensor.node, a->iteration);
    if (pair->origin) row_add(row, STYLE_QUIET, ", by B's %s", pair->origin->tensor.node->op->name);
}

// Unless all are wanted: the first few, as many of the later ones that add error, the outputs, and the last. Copies,
// and a tensor's later executions, say nothing new.
static gdbg_status *choose_rows(const struct comparison *comparison, bool all, pair_list *out) {
    const struct samples *samples = &comparison->pairing.sides[SIDE_A];
    AUTO_FREE bool *is_seen = NULL;
    TRY(NEW(is_seen, samples->list.count));
    struct pair *last = NULL;
    size_t rows = comparison->quantisation.places.count ? MOST_ROWS / 4 : MOST_ROWS, outputs = 0;
    for (size_t i = 0; i < comparison->pairs.count; i++) {
        struct pair *pair = comparison->pairs.items[i];
        if (!pair_differs(pair)) continue;
        const struct sample *a = pair->samples[SIDE_A];
        bool *seen = &is_seen[samples_of(samples, a->tensor).first->order];
        bool is_news = pair->after_run || (!*seen && (a->carriage != CARRIES_COPY || pair->role == ROLE_ADDS));
        *seen = true;
        size_t room = !out->count ? 1 : !is_news ? 0 : pair->role == ROLE_ADDS ? 2 * rows : rows;
        bool is_wanted = all || out->count < room || (comparison_fetched(comparison, pair) && outputs++ < MOST_ROWS);
        last = is_wanted ? NULL : pair;
        if (is_wanted) TRY(VEC_PUSH(out, pair));
    }
    return last ? VEC_PUSH(out, last) : NULL;
}

static bool fetches_agree(const struct comparison *comparison) {
    for (size_t i = 0; i < comparison->fetches.count; i++) {
        const struct pair *pair = comparison->fetches.items[i].pair;
        if (!pair || pair_differs(pair)) return false;
    }
    return comparison->fetches.count && !comparison->shortfall.count;
}

static gdbg_status *add_table(const struct comparison *comparison, const struct comparison_tally *tally,
                              const struct comparison_style *style, struct page *page) {
    AUTO_FREE pair_list listed = {0};
    TRY(choose_rows(comparison, style->all, &listed));
    size_t op = strlen("op"), evidence = all_by_name(tally) ? 0 : EVIDENCE_WIDTH;
    for (size_t i = 0; i < listed.count; i++) op = MAX(op, strlen(pair_node(listed.items[i], SIDE_A)->op->name));
    op = MIN(op, WIDEST_OP);
    // The full screen cuts what does not fit, and the names matter most.
    if (style->browses && ROLE_AT + ROLE_WIDTH + evidence + op + ROOM_FOR_NAME > style->width) evidence = 0;
    if (style->browses && ROLE_AT + ROLE_WIDTH + op + ROOM_FOR_NAME > style->width) op = 0;
    struct pair_columns columns = {ROLE_AT + ROLE_WIDTH + evidence,
                                   ROLE_AT + ROLE_WIDTH + evidence + (op ? op + 2 : 0)};
    page_row(page);
    row_add(page_row(page), STYLE_HEADING, "max |a-b|  relative  error      %-*s%-*stensor", (int)evidence,
            evidence ? "paired by" : "", (int)(columns.name_at - columns.op_at), op ? "op" : "");
    for (size_t i = 0; i < listed.count; i++) add_pair(listed.items[i], columns, style, page_row(page));
    page_row(page);
    struct row *row = page_row(page);
    row_add(row, STYLE_PLAIN, "%zu of %zu tensors differ%s%s. Floats may be off by ", tally->differing, tally->compared,
            tally->differing == 1 ? "s" : "", fetches_agree(comparison) ? ", but no fetch does" : "");
    add_tolerance(comparison, row);
    if (listed.count < tally->differing)
        page_say(page, STYLE_QUIET, "%zu of them %s not listed; `%s` lists all.", tally->differing - listed.count,
                 tally->differing - listed.count == 1 ? "is" : "are", style->all_flag);
    return NULL;
}

// Quantisation

const struct sample *node_of_place(const struct quantised_place *place) {
    const struct sample *user = place->plain->fixed || place->plain->fed ? sample_first_user(place->plain) : NULL;
    return user ? user : place->plain;
}

static void add_place(const struct quantised_place *place, size_t op, struct row *row) {
    const struct sample *node = node_of_place(place);
    const char *part = place->quantised->carriage == CARRIES_DEQUANTISED ? "output" : "all";
    if (place->spans_nodes) part = "up to";
    if (node != place->plain) part = place->plain->fed ? "input" : "weights";
    row_add(row, STYLE_PLAIN, "%10.2g  %8.2g  %-9s  ", place->output_error, place->own_error, part);
    row_add(row, STYLE_OP, "%-*s  ", (int)op, node->tensor.node->op->name);
    row_add(row, STYLE_NAME, "%s", node->tensor.node->name);
    row_add_place(row, node->tensor.node, node->iteration);
}

static void add_quantisation(const struct quantisation_ranking *ranking, const struct comparison_style *style,
                             struct page *page) {
    size_t count = style->all ? ranking->places.count : MIN(ranking->places.count, MOST_ROWS), op = strlen("op");
    if (!count) return;
    for (size_t i = 0; i < count; i++)
        op = MAX(op, strlen(node_of_place(&ranking->places.items[i])->tensor.node->op->name));
    page_row(page);
    page_say(page, STYLE_PLAIN,
             "%c is quantised. The relative error that each place makes alone, the worst first:", 'A' + ranking->side);
    row_add(page_row(page), STYLE_HEADING, "in outputs  in place  quantised  %-*s  node of %c", (int)op, "op",
            'A' + !ranking->side);
    for (size_t i = 0; i < count; i++) add_place(&ranking->places.items[i], op, page_row(page));
    if (count < ranking->places.count)
        page_say(page, STYLE_QUIET, "%zu more make less; `%s` lists them.", ranking->places.count - count,
                 style->all_flag);
    if (ranking->grouped)
        page_say(page, STYLE_QUIET, "%zu were tried in groups, of which the worst makes %.2g.", ranking->grouped,
                 ranking->worst_group);
    page_row(page);
}

// What is covered, and what is left

static void add_fetch(struct compared_fetch fetch, struct row *row) {
    row_add(row, STYLE_PLAIN, "%s%s", EDGE_ARGS(fetch.tensor));
    if (!fetch.pair) return;
    struct edge other = fetch.pair->samples[SIDE_B]->tensor;
    bool is_transposed = fetch.pair->layout.kind == LAYOUT_TRANSPOSED;
    if (is_transposed || !has_same_name(fetch.tensor, other))
        row_add(row, STYLE_PLAIN, " (B's %s%s%s)", EDGE_ARGS(other), is_transposed ? ", transposed" : "");
}

static void add_coverage(const struct comparison *comparison, struct page *page) {
    enum { MOST_NAMED = 4 };
    size_t count = comparison->fetches.count;
    struct row *row = page_row(page);
    row_add(row, STYLE_PLAIN, "That covers %s", !count ? "every tensor" : count == 1 ? "the fetch" : "the fetches");
    for (size_t i = 0; i < MIN(count, MOST_NAMED); i++) {
        row_add(row, STYLE_PLAIN, i ? ", " : " ");
        add_fetch(comparison->fetches.items[i], row);
    }
    if (count > MOST_NAMED) row_add(row, STYLE_PLAIN, " and %zu more", count - MOST_NAMED);
    if (comparison->run_count > 1)
        row_add(row, STYLE_PLAIN, ", in %" PRIu64 " runs up to run %" PRIu64, comparison->run_count, comparison->run);
    else if (comparison->run)
        row_add(row, STYLE_PLAIN, ", in run %" PRIu64, comparison->run);
    else if (comparison->run_count)
        row_add(row, STYLE_PLAIN, ", in one run");
    if (comparison->minibatch)
        row_add(row, STYLE_PLAIN, ", with up to %" PRId64 " row%s of the feeds to a run", comparison->minibatch,
                PLURAL(comparison->minibatch));
    row_add(row, STYLE_PLAIN, "%s.", comparison->made_up ? ", on made-up inputs" : "");
    if (comparison->fetches_with_nan)
        page_say(page, STYLE_WARNING, "%zu of the fetches hold%s NaN, at the same places on both sides.",
                 comparison->fetches_with_nan, comparison->fetches_with_nan == 1 ? "s" : "");
}

static void add_shortfall(const struct shortfall *shortfall, const char *title, struct page *page) {
    row_add(page_row(page), STYLE_WARNING, "%s", title);
    size_t listed = 0;
    for (const char *line = text_string(&shortfall->reasons); *line; line += *line == '\n', listed++) {
        size_t size = strcspn(line, "\n");
        row_add(page_row(page), STYLE_PLAIN, "  %c%.*s", toupper((unsigned char)*line), (int)size - 1, line + 1);
        line += size;
    }
    if (shortfall->count > listed) page_say(page, STYLE_QUIET, "  ... and %zu more", shortfall->count - listed);
}

static void add_agreement(const struct comparison *comparison, const struct comparison_tally *tally,
                          const struct comparison_style *style, struct page *page) {
    const struct pair *furthest = tally->furthest;
    struct row *row = page_row(page);
    bool complete = !comparison->shortfall.count;
    row_add(row, complete ? STYLE_GOOD : STYLE_PLAIN, complete ? "They agree" : "As far as it went");
    row_add(row, STYLE_PLAIN, ": %zu tensor%s compared", tally->compared, PLURAL(tally->compared));
    if (furthest->difference.relative == 0) {
        row_add(row, STYLE_PLAIN, tally->by_summary ? "." : ", with no difference at all.");
        return;
    }
    if (tally->drifting) row_add(row, STYLE_PLAIN, ", all but %zu", tally->drifting);
    row_add(row, STYLE_PLAIN, tally->drifting ? " within " : ", within ");
    add_tolerance(comparison, row);
    row = page_row(page);
    row_add(row, STYLE_PLAIN, "Furthest apart, at %.2g: ", furthest->difference.relative);
    add_compared_name(row, furthest->samples[SIDE_A], style);
}

// As many as fit on a row; or all, one to a row.
static void add_leftovers(const char *title, const sample_list *tensors, const struct comparison_style *style,
                          struct page *page) {
    if (!tensors->count) return;
    struct row *row = page_row(page);
    row_add(row, STYLE_HEADING, "%s (%zu):", title, tensors->count);
    for (size_t i = 0; i < tensors->count; i++) {
        struct edge tensor = tensors->items[i]->tensor;
        if (style->all) {
            row = page_row(page);
        } else if (i && row_width(row) + strlen(edge_name(tensor).stem) + strlen("  :0 ...") > style->width) {
            row_add(row, STYLE_QUIET, " ...");
            return;
        }
        row_add(row, STYLE_PLAIN, "%s%s%s", i || style->all ? "  " : " ", EDGE_ARGS(tensor));
    }
}

gdbg_status *comparison_view(const struct comparison *comparison, const struct comparison_style *style,
                             struct page *page) {
    SCOPED(comparison_tally) tally = {0};
    TRY(count_pairs(comparison, &tally));
    if (!tally.furthest) {
        return status_new(GDBG_NOT_FOUND, "%s and %s have no %s in common, so there is nothing to compare",
                          comparison->labels[SIDE_A], comparison->labels[SIDE_B],
                          tally.unknown.count ? "tensor with a recorded value" : "tensor");
    }
    if (page_json(page)) write_comparison(page_json(page), comparison);
    for (int side = SIDE_A; side <= SIDE_B; side++)
        row_add(page_row(page), STYLE_QUIET, "%c: %s", 'A' + side, comparison->labels[side]);
    if (style->browses) {
        struct row *row = page_row(page);
        row_add(row, STYLE_COMMAND, "Browse their tensors side by side");
        row_link(row, "diff -b");
        page_row(page);
    }
    const struct shortfall *shortfall = &comparison->shortfall;
    if (tally.differing) {
        add_first_difference(comparison, style, page);
        TRY(add_table(comparison, &tally, style, page));
        add_quantisation(&comparison->quantisation, style, page);
        if (shortfall->count) add_shortfall(shortfall, "Besides, not all could be compared:", page);
    } else if (shortfall->count) {
        add_shortfall(shortfall, "gdbg cannot tell whether they are the same:", page);
        add_agreement(comparison, &tally, style, page);
    } else {
        add_agreement(comparison, &tally, style, page);
        add_coverage(comparison, page);
    }
    if (tally.drifting)
        page_say(page, STYLE_PLAIN,
                 "In %zu inner tensor%s rounding has built up past the tolerance, though no node adds that much.",
                 tally.drifting, PLURAL(tally.drifting));
    add_evidence(&tally, page);
    if (tally.by_summary)
        page_say(page, STYLE_WARNING, "%zu were compared by their summaries alone, which can hide a difference.",
                 tally.by_summary);
    add_leftovers("Only in A", &comparison->lone[SIDE_A], style, page);
    add_leftovers("Only in B", &comparison->lone[SIDE_B], style, page);
    add_leftovers("Without values to compare", &tally.unknown, style, page);
    return NULL;
}
