#include "ui/program/arguments.h"

#include "base/memory_limit.h"
#include "base/number.h"
#include "base/suggest.h"
#include "src/compare/comparison.h"

#include <getopt.h>

enum { LEAST_MEMORY_LIMIT = 16 << 20 };

#define FOR(action) (1U << (action))
enum {
    DUMPING = FOR(ACTION_RUN) | FOR(ACTION_WHY) | FOR(ACTION_CHECK) | FOR(ACTION_DIFF),
    RUNNING = DUMPING | FOR(ACTION_PRECISION) | FOR(ACTION_REDUCE),
    BROWSING = DUMPING | FOR(ACTION_INSPECT),
    LOADING = RUNNING | FOR(ACTION_SHOW),
    ALWAYS = BROWSING | LOADING | FOR(ACTION_DEVICES)
};

static const struct action_def actions[] = {
    [ACTION_RUN] = {"run", "MODEL", "Debug a model."},
    [ACTION_WHY] = {"why", "MODEL", "Run until a fetch holds NaN or Inf or a run fails, and say why."},
    [ACTION_CHECK] = {"check", "MODEL", "Run for a while, and say what is wrong with a model with no NaN to show."},
    [ACTION_REDUCE] = {"reduce", "MODEL", "Write the smallest model and inputs that still have the fault, to -o DIR."},
    [ACTION_INSPECT] = {"inspect", "ROOT",
                        "Browse dumps of gdbg, tfdbg or Debugger V2. The roots of one job's workers are merged."},
    [ACTION_DIFF] = {"diff", "A B", "Find where two models, two dump roots, or one of each, part."},
    [ACTION_PRECISION] = {"precision", "MODEL", "Find the nodes that go wrong in the float type --dtype T."},
    [ACTION_SHOW] = {"show", "MODEL", "Describe a model: inputs, outputs, variables, queues and ops."},
    [ACTION_DEVICES] = {"devices", "", "List the CPU and the GPUs, or say why there is no GPU."},
    [ACTION_HELP] = {"help", "", "Show this."},
    [ACTION_VERSION] = {"version", "", "Show the version."},
};

#define AT(field) offsetof(struct arguments, field)

static const struct flag_def flags[] = {
    {"fetch", "T", FLAG_STRINGS, AT(debugger.fetches), RUNNING, "A tensor to return. Default: the model's outputs."},
    {"target", "N", FLAG_STRINGS, AT(debugger.targets), RUNNING, "A node to run, such as a training op."},
    {"feed", "T=VALUE", FLAG_STRINGS, AT(debugger.feeds), RUNNING,
     "A literal, random, zeros, ones, or a .npy, .csv, .png, .jpg or ONNX .pb."},
    {"feeds", "F.npz", FLAG_STRINGS, AT(debugger.feed_files), RUNNING,
     "Arrays keyed by tensor, node or signature name; or ONNX's input_0.pb, or a folder of those."},
    {"minibatch", "N", FLAG_COUNT, AT(debugger.minibatch), RUNNING,
     "Give each run the next N rows of those arrays. An epoch ends with a short batch."},
    {"init", "N", FLAG_STRINGS, AT(debugger.inits), RUNNING, "A node to run once, before the first run."},
    {"precision", "T", FLAG_STRING, AT(debugger.precision), LOADING,
     "Compute in float16, bfloat16, float32 or float64."},
    {"set", "V=EXPR", FLAG_STRINGS, AT(debugger.sets), RUNNING,
     "Set a variable, or an ONNX initializer, before the first run."},
    {"checkpoint", "P", FLAG_STRING, AT(debugger.load.checkpoint), LOADING,
     "Restore variables from this prefix or folder."},
    {"tags", "A,B", FLAG_STRING, AT(debugger.load.tags), LOADING, "Which MetaGraph of a SavedModel."},
    {"signature", "S", FLAG_STRING, AT(debugger.load.signature), LOADING, "Which of its signatures."},
    {"make-up", NULL, FLAG_SWITCH, AT(debugger.makes_up), RUNNING,
     "Make up missing feeds and run initialisers, as gdbg does when no fetch, target or feed is given."},
    {"runs", "N", FLAG_COUNT, AT(debugger.runs), RUNNING, "How many runs the program has."},
    {"seed", "N", FLAG_INTEGER, AT(debugger.seed), RUNNING, "For random feeds and unseeded random ops. Default 0."},
    {"threads", "N", FLAG_COUNT, AT(debugger.threads), RUNNING, "Threads that compute. Default: one for each CPU."},
    {"device", "D", FLAG_STRING, AT(debugger.device), RUNNING, "Where nodes run: CPU:0, the default, or GPU:0."},
    {"log-device-placement", NULL, FLAG_SWITCH, AT(debugger.log_device_placement), RUNNING,
     "Print where each node runs."},
    {"allow-writes", NULL, FLAG_SWITCH, AT(debugger.allow_writes), RUNNING, "Let the model's ops write files."},
    {"allow-code", NULL, FLAG_SWITCH, AT(keras.allow_code), LOADING,
     "Let Keras run the code in a .keras or .h5 file, such as a Lambda layer's."},
    {"custom-objects", "FILE.py", FLAG_STRING, AT(keras.custom_objects), LOADING,
     "Your own layers and functions, for loading such a file."},
    {"no-queue-runners", NULL, FLAG_SWITCH, AT(debugger.no_queue_runners), RUNNING,
     "Leave a MetaGraph's queue runners unstarted."},
    {"thread-filter", "RE", FLAG_STRING, AT(debugger.thread_filter), RUNNING,
     "Debug the threads whose names match. Default MainThread$."},
    {"dump-root", "DIR", FLAG_STRING, AT(debugger.dump_root), DUMPING,
     "A new or empty folder for dumps. Default: a temporary one."},
    {"keep-dumps", NULL, FLAG_SWITCH, AT(debugger.keep_dumps), DUMPING, "Keep them at exit."},
    {"dump-limit", "SIZE", FLAG_SIZE, AT(debugger.dump_limit), DUMPING, "Their budget on disk. Default 4G."},
    {"history-limit", "SIZE", FLAG_SIZE, AT(debugger.history_limit), RUNNING,
     "Memory for snapshots of past runs. Default 1G."},
    {"memory-limit", "SIZE", FLAG_SIZE, AT(memory_limit), ALWAYS,
     "Refuse to use more memory. Default: 90% of what is allowed."},
    {"filter", "NAME=EXPR", FLAG_STRINGS, AT(debugger.filters), BROWSING, "Define a tensor filter."},
    {"ui", "NAME", FLAG_STRING, AT(ui), BROWSING | FOR(ACTION_PRECISION),
     "curses or readline. Default: curses, on a terminal. With curses, the answer of why, check, diff or precision "
     "opens there."},
    {"batch", NULL, FLAG_SWITCH, AT(batch), ALWAYS, "Exit after the commands; with none, run and print the fetches."},
    {"ex", "CMD", FLAG_COMMAND, 0, BROWSING, "Execute a command."},
    {"x", "FILE", FLAG_SCRIPT, 0, BROWSING, "Execute a file of commands."},
    {"json", NULL, FLAG_SWITCH, AT(debugger.json), ALWAYS, "Print one JSON object for each command."},
    {"transcript", "FILE", FLAG_STRING, AT(transcript), ALWAYS, "Also write each page, as text, to a new file."},
    {"out", "F.npz", FLAG_STRING, AT(out), DUMPING, "Write the last run's fetches at exit."},
    {"log-usage", "FILE", FLAG_STRING, AT(debugger.usage_log), BROWSING,
     "Append each command and its duration to a file."},
    {"rtol", "X", FLAG_TOLERANCE, AT(rtol), FOR(ACTION_DIFF) | FOR(ACTION_PRECISION),
     "With diff or precision: ignore this part of a tensor's largest magnitude. Default 0.001, more in a 16-bit type."},
    {"devices", "A,B", FLAG_PAIR, AT(devices), FOR(ACTION_DIFF),
     "With diff: run one MODEL on both, or each model on its own, as in CPU:0,GPU:0."},
    {"all", NULL, FLAG_SWITCH, AT(all), FOR(ACTION_DIFF) | FOR(ACTION_PRECISION),
     "With diff or precision: leave nothing out of the lists."},
    {"dtype", "T", FLAG_STRING, AT(dtype), FOR(ACTION_PRECISION), "With precision: the float type to try."},
    {"o", "PATH", FLAG_STRING, AT(output), FOR(ACTION_PRECISION) | FOR(ACTION_REDUCE),
     "With precision: write the mixed model. With reduce: a new or empty folder for the capture."},
    {"check", "CMD", FLAG_STRING, AT(check_command), FOR(ACTION_REDUCE),
     "With reduce: a candidate has the fault if this shell command fails. {} stands for its folder."},
    {"events", "DIR", FLAG_STRING, AT(events), FOR(ACTION_SHOW),
     "With show: also write a TensorFlow graph for TensorBoard."},
    {"help", NULL, FLAG_ACTION, ACTION_HELP, ALWAYS, "Show this."},
    {"version", NULL, FLAG_ACTION, ACTION_VERSION, ALWAYS, "Show the version."},
};

const char *flag_dashes(const struct flag_def *flag) {
    return flag->kind == FLAG_COMMAND || flag->kind == FLAG_SCRIPT || !flag->name[1] ? "-" : "--";
}

bool flag_applies(const struct flag_def *flag, const struct action_def *action) {
    return flag->actions & FOR(action - actions);
}

const struct action_def *arguments_next_action(const struct action_def *action) {
    action = action ? action + 1 : actions;
    return action < actions + ARRAY_SIZE(actions) ? action : NULL;
}

const struct flag_def *arguments_next_flag(const struct flag_def *flag) {
    flag = flag ? flag + 1 : flags;
    return flag < flags + ARRAY_SIZE(flags) ? flag : NULL;
}

void arguments_print_help(FILE *stream) {
    fputs("gdbg: gdb for computation graphs. It runs an ONNX or TensorFlow model by itself and shows every tensor.\n\n",
          stream);
    for (size_t i = 0; i < ARRAY_SIZE(actions); i++) {
        int width = fprintf(stream, "  gdbg %s %s", actions[i].name, actions[i].operand);
        fprintf(stream, "%*s%s\n", 24 - width, "", actions[i].help);
    }
    fputs(
        "\nMODEL is an ONNX file, GraphDef, MetaGraphDef, checkpoint, SavedModel, Keras file, capture or TensorBoard\n"
        "events file. In its place, why, run and check take [--capture DIR] SCRIPT.py [ARGS], and record its "
        "training.\n\n",
        stream);
    for (size_t i = 0; i < ARRAY_SIZE(flags); i++) {
        int width =
            fprintf(stream, "  %s%s %s", flag_dashes(&flags[i]), flags[i].name, flags[i].value ? flags[i].value : "");
        fprintf(stream, "%*s%s\n", 24 - width, "", flags[i].help);
    }
    fputs("\nAt the prompt, `help` lists the commands.\n", stream);
}

static gdbg_status *parse_pair(const char *text, char *halves[2]) {
    const char *comma = strchr(text, ',');
    if (!comma || strchr(comma + 1, ',')) return INVALID("'%s' is not two names with a comma between them", text);
    const struct bytes parts[] = {{text, (size_t)(comma - text)}, bytes_of(comma + 1)};
    for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
        free(halves[i]);
        TRY(ALLOCATED(halves[i] = memory_string(parts[i])));
    }
    return NULL;
}

static gdbg_status *store_flag(const struct flag_def *flag, const char *value, struct arguments *out) {
    void *field = (char *)out + flag->offset;
    switch (flag->kind) {
    case FLAG_SWITCH: *(bool *)field = true; return NULL;
    case FLAG_STRING: *(const char **)field = value; return NULL;
    case FLAG_STRINGS: return VEC_PUSH((string_list *)field, value);
    case FLAG_COUNT: return number_parse_int(value, 1, flag->offset == AT(debugger.threads) ? 1024 : INT64_MAX, field);
    case FLAG_INTEGER: return number_parse_int(value, INT64_MIN, INT64_MAX, field);
    case FLAG_SIZE: return number_parse_bytes(value, field);
    case FLAG_TOLERANCE: return number_parse_tolerance(value, field);
    case FLAG_PAIR: return parse_pair(value, field);
    case FLAG_ACTION: out->action = (enum action)flag->offset; return NULL;
    default: return VEC_PUSH(&out->script, (struct script_item){value, flag->kind == FLAG_SCRIPT});
    }
}

static gdbg_status *unknown_flag(const char *word) {
    struct bytes name = {word + strspn(word, "-"), strcspn(word + strspn(word, "-"), "=")};
    struct suggestions near = {.wanted = name};
    for (size_t i = 0; i < ARRAY_SIZE(flags); i++) {
        if (bytes_is(name, flags[i].name))
            return INVALID("%s%s %s", flag_dashes(&flags[i]), flags[i].name,
                           flags[i].value ? "needs a value" : "takes no value");
        suggestions_offer(&near, flags[i].name);
    }
    return suggestions_attach(&near, INVALID("there is no flag %s; see `gdbg help`", word));
}

static gdbg_status *parse_action(const char *word, enum action *out) {
    struct suggestions near = {.wanted = bytes_of(word)};
    for (size_t i = 0; i < ARRAY_SIZE(actions); i++) {
        if (strcmp(word, actions[i].name) == 0) {
            *out = (enum action)i;
            return NULL;
        }
        suggestions_offer(&near, actions[i].name);
    }
    return suggestions_attach(
        &near, INVALID("'%s' is not something that gdbg does. To debug a model: `gdbg run MODEL`", word));
}

// NOLINTBEGIN(concurrency-mt-unsafe): getopt runs before any thread starts
static gdbg_status *parse_flags(int argc, char **argv, bool *given, struct arguments *out) {
    enum { FIRST_CODE = 256 };
    struct option options[ARRAY_SIZE(flags) + 1] = {0};
    for (size_t i = 0; i < ARRAY_SIZE(flags); i++) {
        options[i] =
            (struct option){flags[i].name, flags[i].value ? required_argument : no_argument, NULL, FIRST_CODE + (int)i};
    }
    opterr = 0;
    for (int code = 0; (code = getopt_long_only(argc, argv, "", options, NULL)) != -1;) {
        if (code < FIRST_CODE) return unknown_flag(argv[optind - 1]);
        const struct flag_def *flag = &flags[code - FIRST_CODE];
        given[code - FIRST_CODE] = true;
        TRY(status_prefix(store_flag(flag, optarg, out), "%s%s", flag_dashes(flag), flag->name));
    }
    return NULL;
}
// NOLINTEND(concurrency-mt-unsafe)

static gdbg_status *check_combination(const bool *given, const struct arguments *arguments) {
    for (size_t i = 0; i < ARRAY_SIZE(flags); i++) {
        if (given[i] && !flag_applies(&flags[i], &actions[arguments->action])) {
            return INVALID("%s%s does not apply to `gdbg %s`", flag_dashes(&flags[i]), flags[i].name,
                           actions[arguments->action].name);
        }
    }
    if (arguments->devices[0] && arguments->debugger.device) return INVALID("give --device or --devices, not both");
    if (arguments->memory_limit < LEAST_MEMORY_LIMIT) return INVALID("--memory-limit must be at least 16M");
    if (arguments->ui && strcmp(arguments->ui, "readline") != 0 && strcmp(arguments->ui, "curses") != 0)
        return INVALID("--ui: the front ends are curses and readline, not '%s'", arguments->ui);
    return NULL;
}

gdbg_status *arguments_parse(int argc, char **argv, struct arguments *out) {
    out->debugger = (struct debugger_options){
        .dump_limit = DEFAULT_DUMP_LIMIT, .history_limit = DEFAULT_HISTORY_LIMIT, .thread_filter = "MainThread$"};
    out->rtol = RTOL_BY_DTYPE;
    out->memory_limit = memory_limit_default();
    for (int i = 1; i < argc; i++) out->debugger.json |= strcmp(argv[i], "--json") == 0;
    bool given[ARRAY_SIZE(flags)] = {0};
    TRY(parse_flags(argc, argv, given, out));
    if (out->action >= ACTION_HELP) return NULL;
    if (optind == argc) return INVALID("say what to do, as in `gdbg run MODEL`; `gdbg help` has more");
    TRY(parse_action(argv[optind], &out->action));
    if (out->action >= ACTION_HELP) return NULL;
    const struct action_def *action = &actions[out->action];
    if (out->action == ACTION_DIFF) {
        if (optind + 3 == argc)
            out->other = argv[--argc];
        else if (optind + 2 != argc || !out->devices[0])
            return INVALID("`gdbg diff` takes two words, each a model or a dump root, or one model and --devices");
    }
    if (!*action->operand)
        return optind + 1 < argc ? INVALID("`gdbg %s` takes no '%s'", action->name, argv[optind + 1])
                                 : check_combination(given, out);
    if (optind + 1 == argc) return INVALID("`gdbg %s` needs a %s", action->name, action->operand);
    if (out->action == ACTION_INSPECT) {
        out->debugger.roots = (const char *const *)argv + optind + 1;
        out->debugger.root_count = (size_t)(argc - optind - 1);
    } else if (optind + 2 < argc)
        return INVALID("`gdbg %s` takes one %s, so '%s' is one word too many", action->name, action->operand,
                       argv[optind + 2]);
    out->debugger.path = argv[optind + 1];
    bool goes_back = out->action == ACTION_WHY || out->action == ACTION_CHECK || out->action == ACTION_REDUCE;
    out->debugger.plain = out->batch && out->script.count == 0 && !goes_back;
    out->debugger.remembers_fetches = out->out != NULL;
    return check_combination(given, out);
}

void arguments_free(struct arguments *arguments) {
    for (size_t i = 0; i < ARRAY_SIZE(flags); i++) {
        if (flags[i].kind == FLAG_STRINGS) free(((string_list *)((char *)arguments + flags[i].offset))->items);
    }
    free(arguments->script.items);
    for (size_t i = 0; i < ARRAY_SIZE(arguments->devices); i++) free(arguments->devices[i]);
}
