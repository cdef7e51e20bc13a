// Whatever gdbg suggests in backquotes works as printed: flags when added to the command line, a command when typed
// next, and a line that starts with gdbg in a shell.
#include "base/file.h"
#include "base/text.h"
#include "tests/support/program.h"

#include <fcntl.h>
#include <pty.h>
#include <unistd.h>
#include <wordexp.h>

enum { MOST_WORDS = 48 };

struct words {
    const char *items[MOST_WORDS];
    size_t count;
};

static void add_words(struct words *words, const char *const *more) {
    for (; more && *more; more++) {
        assert_true(words->count + 1 < MOST_WORDS);
        words->items[words->count++] = *more;
    }
}

struct scene {
    const char *const *words, *const *commands;
    const char *wanted; // among the hints, so that the scene is known to bring them about
    int status;
};

static struct outcome play(const struct scene *scene, const char *const *flags, const char *command) {
    struct words words = {0};
    add_words(&words, scene->words);
    bool only_shows = words.count && strcmp(words.items[0], "show") == 0;
    if (flags && only_shows) words.items[0] = "run";
    add_words(&words, flags);
    if (flags || !only_shows) add_words(&words, WORDS("--batch"));
    for (const char *const *each = scene->commands; each && *each; each++) add_words(&words, WORDS("-ex", *each));
    if (command) add_words(&words, WORDS("-ex", command));
    return program_run(words.items, NULL);
}

// Some hints are given only to someone at a terminal.
static void add_what_a_terminal_shows(const struct scene *scene, struct text *out) {
    struct words words = {0};
    add_words(&words, scene->words);
    add_words(&words, WORDS("--ui", "readline"));
    int keyboard = -1, terminal = -1, screen = creat(scratch_path("screen"), 0600);
    assert_int_equal(openpty(&keyboard, &terminal, NULL, NULL, NULL), 0);
    for (const char *const *each = scene->commands; *each; each++) dprintf(keyboard, "%s\n", *each);
    dprintf(keyboard, "quit\n");
    program_wait(program_start(words.items, terminal, screen));
    for (const int *each = (int[]){keyboard, terminal, screen, -1}; *each >= 0; each++) close(*each);
    AUTO(mapped_file) shown = NULL;
    assert_ok(mapped_file_open(scratch_path("screen"), &shown));
    text_append(out, shown->bytes.data, shown->bytes.size);
}

// Every model here has a tensor `loss`. Returns false for a blank that no scene can fill.
static bool fill_blanks(struct bytes hint, struct text *out) {
    static const char *const blanks[][2] = {
        {"VALUE", "'[1,1]'"},           {"TENSOR", "loss"}, {"[NODE]", ""}, {"--init NODE", "--init init"},
        {"VARIABLE", "hidden/weights"}, {"NODE", "loss"},   {"RUN", "1"}};
    while (hint.size) {
        size_t i = 0;
        while (i < ARRAY_SIZE(blanks) && !bytes_start_with(hint, bytes_of(blanks[i][0]))) i++;
        bool is_blank = i < ARRAY_SIZE(blanks);
        text_append(out, is_blank ? blanks[i][1] : hint.data, is_blank ? strlen(blanks[i][1]) : 1);
        size_t taken = is_blank ? strlen(blanks[i][0]) : 1;
        hint = (struct bytes){hint.data + taken, hint.size - taken};
    }
    return !strstr(text_string(out), "PREFIX");
}

// These are only named, since what follows them is the user's choice.
static bool is_only_a_name(const char *hint) { return strcmp(hint, "feed") == 0 || strcmp(hint, "inject") == 0; }

static void follow(const struct scene *scene, const char *hint, const char *earlier_errors) {
    bool is_for_shell = hint[0] == '-' || strncmp(hint, "gdbg ", strlen("gdbg ")) == 0;
    struct outcome outcome;
    if (is_for_shell) {
        wordexp_t split;
        assert_int_equal(wordexp(hint, &split, WRDE_NOCMD), 0); // NOLINT(concurrency-mt-unsafe)
        const char *const *words = (const char *const *)split.we_wordv;
        outcome = hint[0] == '-' ? play(scene, words, NULL) : program_run(words + 1, "");
        wordfree(&split);
    } else {
        outcome = play(scene, NULL, hint);
    }
    // A scene that has failed keeps its status, so a command is judged by whether it adds an error.
    bool works = outcome.status == 0;
    if (!is_for_shell && scene->status) works = !strstr(outcome.err + strlen(earlier_errors), "error: ");
    if (!works) check_failed(__FILE__, __LINE__, "`%s` does not work:\n%s", hint, outcome.err);
}

static void follow_all(const struct scene *scene) {
    struct outcome outcome = play(scene, NULL, NULL);
    SCOPED(text) said = {0};
    text_add(&said, outcome.err);
    if (scene->commands)
        add_what_a_terminal_shows(scene, &said);
    else
        text_add(&said, outcome.out);
    assert_contains(text_string(&said), scene->wanted);
    assert_int_equal(outcome.status, scene->status);
    // Only the advice in an error is meant to cure it, not the notices before.
    const char *all = text_string(&said), *start = scene->status && !scene->commands ? strstr(all, scene->wanted) : all;
    while (start > all && start[-1] != '\n') start--;
    for (const char *open = start, *close = NULL; (open = strchr(open, '`')); open = close + 1) {
        close = strchr(++open, '`');
        assert_non_null(close);
        SCOPED(text) hint = {0};
        if (fill_blanks((struct bytes){open, (size_t)(close - open)}, &hint) && !is_only_a_name(hint.data))
            follow(scene, hint.data, outcome.err);
    }
}

#define TRAINED                                                                                                     \
    "x = Placeholder(dtype=float32, shape=(2))  rate = Placeholder(dtype=float32, shape=()) "                       \
    "z = Placeholder(dtype=float32, shape=(2)) "                                                                    \
    "v = VariableV2(dtype=float32, shape=(2))  set = Assign(v, [1.0,2])  init = NoOp(^set) "                        \
    "loss = Sum(Mul(v, AddV2(x, z)), 0)  gradients/v = Neg(x)  step = ApplyGradientDescent(v, rate, gradients/v)  " \
    "train = NoOp(^step)"

static void suggested_flags_work(void **state) {
    (void)state;
    const char *trained = scratch_model("trained.pb", TRAINED);
    const char *queue = scratch_model("queue.pb", "x = Placeholder(dtype=float32, shape=(2)) "
                                                  "q = FIFOQueueV2(component_types=[float32,float32], shapes=[(),()]) "
                                                  "pair = QueueDequeueV2(q, component_types=[float32,float32]) "
                                                  "loss = Mul(x, AddV2(pair:0, pair:1))");
    const char *lacking = scratch_model("lacking.pb", "x = Placeholder(dtype=float32, shape=(2)) "
                                                      "py = PyFunc(x, token='f', Tout=[float32])  loss = Mul(x, py)");
    const char *table =
        scratch_model("table.pb", "v = VariableV2(dtype=int64, shape=())  set = Assign(v, int64{1}) "
                                  "init = NoOp(^set)  t = HashTableV2(key_dtype=string, value_dtype=int64) "
                                  "fill = InitializeTableV2(t, string[1]{'a'}, int64[1]{1}) "
                                  "loss = AddV2(v, LookupTableFindV2(t, 'a', int64{0}))");
    const struct scene scenes[] = {
        {WORDS("run", trained), NULL, "To train as well"},
        {WORDS("run", trained, "--feed", "x=ones", "--feed", "z=ones", "--init", "init"), NULL, "To train as well"},
        {WORDS("show", trained), NULL, "To train"},
        {WORDS("run", trained, "--fetch", "loss", "--init", "init"), NULL, "--feed x=VALUE", 3},
        {WORDS("run", trained, "--fetch", "loss", "--feed", "x=ones", "--feed", "z=ones"), NULL, "--init init", 3},
        {WORDS("run", queue, "--fetch", "loss", "--make-up"), NULL, "--feed pair:1=VALUE", 3},
        {WORDS("run", lacking, "--fetch", "loss", "--make-up"), NULL, "--feed py:0=VALUE --make-up`", 3},
        {WORDS("show", lacking), NULL, "--feed py:0=VALUE --make-up`"},
        {WORDS("run", table, "--fetch", "loss", "--make-up"), NULL, "--init fill", 3},
    };
    for (size_t i = 0; i < ARRAY_SIZE(scenes); i++) follow_all(&scenes[i]);
}

static void suggested_commands_work(void **state) {
    (void)state;
    const char *split = scratch_model("split.pb", "parts = Split(0, [1.0,2], num_split=2)  loss = Neg(parts:1)");
    const struct scene scenes[] = {
        {WORDS(EXAMPLE), WORDS("run -t 7"), "`lt -f has_inf_or_nan`"},
        {WORDS("run", split, "--fetch", "parts:1"), WORDS("run"), "`pt parts:1`"},
        {WORDS(EXAMPLE), WORDS("lt"), "`run`", 2},
        {WORDS(EXAMPLE), WORDS("lp"), "`run -p`", 2},
        {WORDS(EXAMPLE), WORDS("run -p"), "`lp -g scope`"},
        {WORDS(EXAMPLE), WORDS("info breakpoints"), "`break NODE`"},
        {WORDS(EXAMPLE), WORDS("invoke_stepper", "cont"), "`exit --keep`"},
        {WORDS(EXAMPLE), WORDS("break loss/Log", "run"), "`reverse-step`"},
        {WORDS(EXAMPLE), WORDS("run", "filter add big max > 1"), "`run -f big`"},
        {WORDS(EXAMPLE), WORDS("run", "lt -f absent", "delete 3", "thread 9", "config set a 1", "pf loss", "what"),
         "`help`", 2},
        {WORDS("run", split, "--fetch", "parts:1"), WORDS("run", "pt loss"), "`fetch loss`", 2},
        {WORDS("inspect", "tests/dumps/format_1"), WORDS("filter add big size > 1"), "`lt -f big`"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(scenes); i++) follow_all(&scenes[i]);
}

static void suggested_paths_are_quoted(void **state) {
    (void)state;
    struct outcome outcome = program_run(
        WORDS(EXAMPLE, "--batch", "-ex", "run", "--keep-dumps", "--dump-root", scratch_path("it's (mine)")), NULL);
    assert_contains(outcome.err, "`gdbg inspect ");
    const char *start = strstr(outcome.err, "`gdbg inspect ") + 1;
    SCOPED(text) hint = {0};
    text_append(&hint, start, strcspn(start, "`"));
    follow(&(struct scene){0}, hint.data, "");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(suggested_flags_work),
        cmocka_unit_test(suggested_commands_work),
        cmocka_unit_test(suggested_paths_are_quoted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
