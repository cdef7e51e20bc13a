// The page of a `why` that has found nothing. It says how far that holds.
#include "src/views/why_parts.h"

#include "base/number.h"
#include "runtime/graph/titles.h"
#include "src/job/find.h"

#include <inttypes.h>

static bool tells_of_health(const struct dump *dump) {
    for (size_t i = 0; i < dump->entries.count; i++) {
        if (dump->entries.items[i].detail != DETAIL_NONE) return true;
    }
    return false;
}

static bool has_suspects(const struct verdict *verdict) {
    for (size_t i = 0; i < verdict->bystanders.list.count; i++) {
        if (!verdict->bystanders.list.items[i].cleared) return true;
    }
    return false;
}

// The tensor as it was asked for, but for a function's name of TensorFlow's making.
static void add_subject(const struct model *model, const char *tensor, enum style style, struct row *row) {
    struct bytes scope = {tensor, strcspn(tensor, "/")}, title = scope;
    for (size_t i = 0; i < model->functions.count; i++) {
        if (bytes_is(scope, model->functions.items[i]->name)) title = function_title(model->functions.items[i]);
    }
    if (tensor[scope.size] && !bytes_equal(title, scope))
        row_add(row, style, "%s in %.*s", tensor + scope.size + 1, BYTES_ARGS(title));
    else
        row_add(row, style, "%s", tensor);
}

static void add_headline(const struct why_answer *answer, struct row *row) {
    const struct verdict *verdict = answer->verdict;
    const struct trace *trace = verdict->traces.items[0];
    bool is_in_doubt = has_suspects(verdict) || verdict->search.skipped.streak || answer->is_of_replay_alone;
    enum style style = is_in_doubt ? STYLE_PLAIN : STYLE_GOOD;
    if (answer->question->tensor) {
        add_subject(trace->model, answer->question->tensor, style, row);
        row_add(row, style, " holds no NaN or Inf");
    } else if (answer->is_of_replay_alone) {
        row_add(row, style, "The replay cannot tell what the program did. It shows no harmful NaN or Inf");
    } else {
        row_add(row, style, "%s NaN or Inf", verdict->bystanders.list.count ? "No fetch holds" : "Nothing has made a");
    }
    row_add(row, style, " in %s", RUNS_TEXT(trace->model, verdict->search.first_run, verdict->search.last_run));
    row_add(row, style, "%s.", trace->next ? " so far" : trace->dump ? ", as far as the dump shows" : "");
}

struct row_range rows_covered(const struct why_answer *answer) {
    const struct verdict *verdict = answer->verdict;
    struct epoch_size epoch = answer->job ? job_epoch_size(answer->job) : (struct epoch_size){0};
    if (verdict->search.last_run + 1 - verdict->search.first_run >= epoch.runs)
        return (struct row_range){0, epoch.rows_fed};
    struct row_range first = job_rows(answer->job, verdict->search.first_run),
                     last = job_rows(answer->job, verdict->search.last_run);
    return (struct row_range){first.first, last.first < first.first ? 0 : last.first + last.count - first.first};
}

static void add_data(const struct why_answer *answer, struct page *page) {
    struct row_range rows = rows_covered(answer);
    struct epoch_size epoch = rows.count ? job_epoch_size(answer->job) : (struct epoch_size){0};
    if (rows.count && rows.count == epoch.rows) {
        page_say(page, STYLE_PLAIN, "That covers all %" PRIu64 " rows of the feeds.", rows.count);
    } else if (rows.count) {
        page_say(page, STYLE_WARNING, "That covers only rows %" PRIu64 " to %" PRIu64 " of the feeds' %" PRIu64 "%s.",
                 rows.first, rows.first + rows.count - 1, epoch.rows,
                 rows.count == epoch.rows_fed ? ": the rest do not fill a batch" : "");
    }
    const char *place = answer->has_queues ? "the queues" : "the input pipeline";
    if (answer->pipeline == PIPELINE_FINISHED)
        page_say(page, STYLE_PLAIN, "That covers a whole pass over the data in %s.", place);
    if (answer->pipeline == PIPELINE_UNFINISHED)
        page_say(page, STYLE_WARNING, "That may be less than one pass over the data in %s.", place);
}

static void add_fillers(const struct job *job, struct page *page) {
    size_t count = 0;
    const struct feed *first = NULL;
    for (size_t i = 0; i < job->feeds.count; i++) {
        if (job->feeds.items[i].is_filler && count++ == 0) first = &job->feeds.items[i];
    }
    if (!first) return;
    struct row *row = page_row(page);
    row_add(row, STYLE_WARNING, "The values of '%s'", first->tensor.node->name);
    if (count > 1) row_add(row, STYLE_WARNING, " and %zu more input%s", count - 1, PLURAL(count - 1));
    row_add(row, STYLE_WARNING, " were made up, so that says nothing of your own data.");
}

static void add_skips(const struct verdict *verdict, struct page *page) {
    uint64_t count = verdict->search.skipped.count, streak = verdict->search.skipped.streak;
    if (!count) return;
    page_say(page, STYLE_PLAIN, "%" PRIu64 " run%s skipped the update, on finding NaN or Inf%s.", count, PLURAL(count),
             streak ? "" : ", and training went on");
    if (streak == 1)
        page_say(page, STYLE_WARNING, "The last run did, so it takes more to tell whether training goes on.");
    if (streak > 1)
        page_say(page, STYLE_WARNING, "The last %" PRIu64 " did, so it takes more to tell whether training goes on.",
                 streak);
}

static void add_way_to_ask(const struct why_answer *answer, const struct bystander *bystander, struct page *page) {
    SCOPED(text) name = {0};
    node_write_name(bystander->node, &name);
    if (bystander->run == answer->verdict->current_run)
        page_say(page, STYLE_QUIET, "To ask about one: `why %s`", text_string(&name));
    else
        page_say(page, STYLE_QUIET, "To ask about one: `goto %" PRIu64 "`, and then `why %s`", bystander->run,
                 text_string(&name));
}

void all_clear_view(const struct why_answer *answer, struct page *page) {
    const struct trace *trace = answer->verdict->traces.items[0];
    if (trace->dump && !tells_of_health(trace->dump)) {
        page_say(page, STYLE_WARNING, "This dump does not say which tensors hold NaN or Inf.");
        return;
    }
    add_headline(answer, page_row(page));
    if (answer->question->tensor) return;
    add_data(answer, page);
    if (answer->job) add_fillers(answer->job, page);
    add_skips(answer->verdict, page);
    const struct bystander *suspect =
        add_bystander_rows(answer, false, "These make some, and it has not been shown to be harmless:", page);
    const struct bystander *cleared =
        add_bystander_rows(answer, true,
                           answer->verdict->search.skipped.streak ? "These make some, which have done no other harm:"
                                                                  : "These make some, which have done no harm:",
                           page);
    if (suspect || cleared) add_way_to_ask(answer, suspect ? suspect : cleared, page);
}
