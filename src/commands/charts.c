// Commands that draw tensors.
#include "src/commands/tables.h"

#include "src/debugger/lookup.h"
#include "src/views/trend_view.h"

static void say_saved(const char *path, struct page *page) {
    json_text(page_json(page), "saved", path);
    if (path) row_add(page_row(page), STYLE_PLAIN, "Saved to %s.", path);
}

struct trend_args {
    struct trend_query query;
    int scale;
    const char *path;
};

static gdbg_status *show_trend(struct shell *shell, const void *parsed, struct page *page) {
    const struct trend_args *args = parsed;
    SCOPED(trend) trend = {0};
    TRY(debugger_trend(shell->debugger, &args->query, &trend));
    TRY(trend_view(&trend, strchr(args->query.tensor, '['), args->scale, shell_screen(shell), args->path, page));
    say_saved(args->path, page);
    return NULL;
}

#define TREND(field) offsetof(struct trend_args, field)
#define PATH_ARG(offset) \
    { "--write_path", ARG_PATH, offset, "Also save it as a PNG file.", "-w", "PATH" }

const struct command chart_commands[] = {
    {"trend", NULL, "Chart a tensor over the runs so far, or over the passes of a loop.", show_trend,
     ARGS(trend_args,
          {"--over", ARG_CHOICE, TREND(query.axis), "Default: passes if this run computes it more than once.", "-o",
           "AXIS", "auto|runs|passes"},
          {"--from", ARG_NUMBER, TREND(query.from), "The first run or pass.", "-f", "N", .fallback = -1},
          {"--to", ARG_NUMBER, TREND(query.to), "The last. Default: the current one.", "-t", "N", .fallback = -1},
          {"--scale", ARG_CHOICE, TREND(scale), "Of the values.", "-s", "KIND", SCALE_CHOICES}, PATH_ARG(TREND(path)),
          {"TENSOR", ARG_TENSOR, TREND(query.tensor), "A tensor or a variable, then any slice."}),
     "trend loss",
     "Earlier runs are replayed, so the tensor need not have been fetched or dumped. A tensor of several elements has "
     "lines for its greatest, mean and least finite element. Over runs, a variable counts as it is at the end of each, "
     "and a tensor in a loop at its last pass."},
    {0},
};
