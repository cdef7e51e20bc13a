// Commands that draw tensors.
#include "src/commands/tables.h"

#include "runtime/tensor/convert.h"
#include "src/charts/histogram.h"
#include "src/debugger/lookup.h"
#include "src/job/find.h"
#include "src/values/value.h"
#include "src/views/chart_views.h"
#include "src/views/trend_view.h"

#include <inttypes.h>
#include <math.h>

static void end_chart(const char *path, struct page *page) {
    json_text(page_json(page), "saved", path);
    if (path)
        row_add(page_row(page), STYLE_PLAIN, "Saved to %s.", path);
    else
        page_set_topic(page, (struct topic){TOPIC_PICTURE});
}

// The subject of `hist` and `heat`

struct subject_args {
    const char *tensor, *path;
    int64_t number;
    bool now;
};

struct drawing {
    struct tensor_reference reference;
    gdbg_tensor *value, *real; // which differ for complex numbers
    struct text remark;
    struct chart_subject subject;
};

static void drawing_free(struct drawing *drawing) {
    tensor_reference_free(&drawing->reference);
    tensor_release(drawing->value);
    tensor_release(drawing->real);
    text_free(&drawing->remark);
}

// Sets `value`, and of the subject where that is from.
static gdbg_status *read_whole(struct debugger *debugger, const struct subject_args *args, struct drawing *drawing) {
    SCOPED(found_value) found = {0};
    const char *name = drawing->reference.name;
    const struct node *variable =
        args->now && debugger_is_live(debugger) ? find_variable(debugger_model(debugger), name) : NULL;
    TRY(variable ? lookup_standing_value(debugger, variable, &found)
                 : lookup_value(debugger, name, args->number, &found));
    drawing->subject.shown = found.entry ? shown_entry(found.entry) : shown_live(debugger, found.tensor, NULL);
    if (found.entry && args->number == NO_NUMBER && found.executions.count > 1)
        text_printf(&drawing->remark, "last of %zu", found.executions.count);
    return found_value_read(&found, &drawing->value);
}

// As tensor_measure counts them: NaN if either part is, and an infinity with its sign.
static gdbg_status *magnitudes(gdbg_tensor *value, gdbg_tensor **out) {
    AUTO(gdbg_tensor) wide = NULL;
    TRY(tensor_convert(value, DT_COMPLEX128, &wide));
    TRY(tensor_new(DT_FLOAT64, &value->shape, out));
    const double(*parts)[2] = wide->data;
    for (size_t i = 0; i < value->count; i++) {
        double real = parts[i][0], imaginary = parts[i][1];
        double bad = isnan(imaginary) || isfinite(real) ? imaginary : real;
        ((double *)(*out)->data)[i] = isfinite(bad) ? hypot(real, imaginary) : bad;
    }
    return NULL;
}

static gdbg_status *find_subject(struct shell *shell, const struct subject_args *args, struct drawing *drawing) {
    TRY(tensor_reference_parse(debugger_model(shell->debugger), args->tensor, &drawing->reference));
    TRY(read_whole(shell->debugger, args, drawing));
    const char *slice = drawing->reference.slice;
    if (!dtype_is_numeric(drawing->value->dtype))
        return INVALID("'%s' is of type %s, and only numbers can be drawn", args->tensor,
                       dtype_name(drawing->value->dtype));
    if (slice) {
        gdbg_tensor *part = NULL;
        TRY(expr_slice(drawing->value, slice, &part));
        tensor_replace(&drawing->value, part);
    }
    gdbg_tensor *value = drawing->value;
    if (!value->count)
        return INVALID("'%s' has shape %s, so there is nothing to draw", args->tensor, SHAPE_TEXT(&value->shape));
    if (dtype_is_complex(value->dtype)) {
        TRY(magnitudes(value, &drawing->real));
        text_printf(&drawing->remark, "%smagnitudes", drawing->remark.size ? ", " : "");
    }
    struct shown_tensor whole = drawing->subject.shown;
    struct shown_tensor shown =
        shown_value(whole.entry.tensor, drawing->real ? drawing->real : value, debugger_pool(shell->debugger));
    shown.entry.dtype = value->dtype;
    shown.entry.device = whole.entry.device;
    shown.iteration = whole.iteration;
    drawing->subject =
        (struct chart_subject){shown, slice, text_string(&drawing->remark), shell_screen(shell), args->path};
    return text_status(&drawing->remark);
}

// The commands

struct hist_args {
    struct subject_args subject;
    int64_t bins;
    int scale;
};

static gdbg_status *show_histogram(struct shell *shell, const void *parsed, struct page *page) {
    const struct hist_args *args = parsed;
    if (args->bins > MOST_BINS) return INVALID("--bins: %" PRId64 " is more than %d", args->bins, MOST_BINS);
    SCOPED(drawing) drawing = {0};
    TRY(find_subject(shell, &args->subject, &drawing));
    TRY(hist_view(&drawing.subject, debugger_pool(shell->debugger), (int)args->bins, args->scale, page));
    end_chart(args->subject.path, page);
    return NULL;
}

struct heat_args {
    struct subject_args subject;
    const char *axes, *range;
    int kind;
};

static gdbg_status *parse_pair(const char *flag, const char *text, enum dtype dtype, void *out) {
    AUTO(gdbg_tensor) pair = NULL;
    if (text[0] != '[' || !status_ok(value_parse(text, &(struct value_target){flag, dtype, *SHAPE(2)}, &pair)) ||
        !shape_equal(&pair->shape, SHAPE(2)) || !tensor_is_finite(NULL, pair))
        return INVALID("%s takes two %snumbers, as in [0,1], not '%s'", flag, dtype == DT_INT32 ? "whole " : "", text);
    memcpy(out, pair->data, tensor_size(pair));
    return NULL;
}

static gdbg_status *show_heat_map(struct shell *shell, const void *parsed, struct page *page) {
    const struct heat_args *args = parsed;
    int axes[2] = {0};
    double range[2] = {0};
    if (args->axes) TRY(parse_pair("--axes", args->axes, DT_INT32, axes));
    if (args->range) TRY(parse_pair("--range", args->range, DT_FLOAT64, range));
    if (args->range && range[0] >= range[1]) return INVALID("--range: the ends of %s must rise", args->range);
    SCOPED(drawing) drawing = {0};
    TRY(find_subject(shell, &args->subject, &drawing));
    struct heat_map map = {drawing.subject.shown.value, drawing.subject.shown.entry.stats, args->kind};
    TRY(status_prefix(heat_map_arrange(&map, args->axes ? axes : NULL), "--axes"));
    if (args->range) map.values = (struct scale){range[0], range[1]};
    TRY(heat_view(&drawing.subject, &map, page));
    end_chart(args->subject.path, page);
    return NULL;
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
    TRY(trend_view(&trend, args->scale, shell_screen(shell), args->path, page));
    end_chart(args->path, page);
    return NULL;
}

#define TREND(field) offsetof(struct trend_args, field)
#define PATH_ARG(offset) \
    { "--write_path", ARG_OUTPUT, offset, "Also save it as a PNG file.", "-w", "PATH" }
#define HIST(field) offsetof(struct hist_args, field)
#define HEAT(field) offsetof(struct heat_args, field)
#define SUBJECT_ARGS(AT)                                                                                      \
    {"--number", ARG_NUMBER, AT(subject.number),  "Which execution, from 0. Default: the last, which is -1.", \
     "-n",       "I",        .least = -INT64_MAX, .fallback = NO_NUMBER},                                     \
        {"--now", ARG_FLAG, AT(subject.now),                                                                  \
         "Of a variable: its present value, and not the one that the run began with."},                       \
        PATH_ARG(AT(subject.path)), {                                                                         \
        "TENSOR", ARG_TENSOR, AT(subject.tensor), "A tensor or a variable, then any slice."                   \
    }

const struct command chart_commands[] = {
    {"hist", NULL, "Draw a histogram of a tensor.", show_histogram,
     ARGS(
         hist_args,
         {"--bins", ARG_NUMBER, HIST(bins), "About how many, at most. Default: as many as fit.", "-b", "N", .least = 1},
         {"--scale", ARG_CHOICE, HIST(scale), "Bins of one width, or powers of ten.", "-s", "KIND", SCALE_CHOICES},
         SUBJECT_ARGS(HIST)),
     "hist hidden/weights",
     "A bin holds its lower end and not its upper one. NaN and each infinity have bars of their own."},
    {"heat", NULL, "Draw a tensor as a heat map, or an image tensor as a picture.", show_heat_map,
     ARGS(heat_args, {"--axes", ARG_WORD, HEAT(axes), "The axes that run down and across, as [1,2].", "-a", "AXES"},
          {"--kind", ARG_CHOICE, HEAT(kind),
           "Default: a picture if the shape is [height,width,1 or 3], or a batch of such.", "-k", "KIND", HEAT_KINDS},
          {"--range", ARG_WORD, HEAT(range), "The values at the ends of the colours, as [-1,1].", "-r", "RANGE"},
          SUBJECT_ARGS(HEAT)),
     "heat hidden/Relu",
     "There is a panel for each position along the other axes. NaN and the infinities are the letters N, I and i, and "
     "stay visible however far the tensor is scaled down."},
    {"trend", NULL, "Chart a tensor or an expression over the runs so far, or over the passes of a loop.", show_trend,
     ARGS(trend_args,
          {"--over", ARG_CHOICE, TREND(query.axis), "Default: passes if this run computes it more than once.", "-o",
           "AXIS", "auto|runs|passes"},
          {"--from", ARG_NUMBER, TREND(query.from), "The first run or pass.", "-f", "N", .fallback = -1},
          {"--to", ARG_NUMBER, TREND(query.to), "The last. Default: the current one.", "-t", "N", .fallback = -1},
          {"--scale", ARG_CHOICE, TREND(scale), "Of the values.", "-s", "KIND", SCALE_CHOICES}, PATH_ARG(TREND(path)),
          {"EXPR", ARG_SUBJECT, TREND(query.subject),
           "A tensor or a variable, then any slice; or an expression, with those in backquotes."}),
     "trend loss",
     "Earlier runs are replayed, so the tensor need not have been fetched or dumped. A tensor of several elements has "
     "lines for its greatest, mean and least finite element. Over runs, a variable counts as it is at the end of each, "
     "and a tensor in a loop at its last pass. trend mean(`hidden/Relu` == 0) charts the share of a layer that is "
     "off."},
    {0},
};
