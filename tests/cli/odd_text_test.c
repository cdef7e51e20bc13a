// A model's text stays text, and files are read as people save them.
#include "base/file.h"
#include "base/text.h"
#include "tests/support/dialogue.h"
#include "tests/ui/tmux.h"

#include <ftw.h>
#include <unistd.h>

// In the text format: clears the screen, sets the title, is an 8-bit control, and is not UTF-8.
#define NASTY "\\033[2J\\033]0;x\\007\\r\\302\\233\\342\\200\\256\\377"
#define FLOAT(key) " attr { key: '" key "' value { type: DT_FLOAT } } "

// `loss` is NaN, by way of every odd name. `check` and `odd` fail.
static const char *write_nasty_model(void) {
    SCOPED(text) text = {0}, long_name = {0};
    text_repeat(&long_name, 'n', 5000);
    text_add(
        &text,
        "node { name: 'v" NASTY "' op: 'VariableV2'" FLOAT(
            "dtype") "attr { key: 'shape' value { shape {} } } }"
                     "node { name: 'x" NASTY "' op: 'Const' device: '" NASTY "'" FLOAT(
                         "dtype") "  attr { key: '_" NASTY "' value { s: '" NASTY "' } }"
                                  "  attr { key: 'value' value { tensor { dtype: DT_FLOAT float_val: -1 } } } }"
                                  "node { name: 'set' op: 'Assign' input: 'v" NASTY "' input: 'x" NASTY "'" FLOAT(
                                      "T") "}"
                                           "node { name: 'words' op: 'Const' attr { key: 'dtype' value { type: "
                                           "DT_STRING } }"
                                           "  attr { key: 'value' value { tensor { dtype: DT_STRING string_val: '" NASTY
                                           "' } } } }"
                                           "node { name: 'say' op: 'PrintV2' input: 'words' }"
                                           "node { name: 'call' op: 'f" NASTY "' input: 'set' input: '^say' }"
                                           "node { name: 'odd' op: '" NASTY "' input: 'call' }"
                                           "node { name: 'check' op: 'CheckNumerics' input: 'loss'" FLOAT(
                                               "T") "  attr { key: 'message' value { s: '" NASTY "' } } }"
                                                    "library { function { signature { name: 'f" NASTY
                                                    "' input_arg { name: 'a' type: DT_FLOAT }"
                                                    "  output_arg { name: 'y' type: DT_FLOAT } } ret { key: 'y' value: "
                                                    "'log" NASTY ":y:0' }"
                                                    "  node_def { name: 'log" NASTY
                                                    "' op: 'Log' input: 'a'" FLOAT("T") "} } }");
    const char *chain[] = {"call", "../../../up", "/tmp/absolute", "a/../b", "b", long_name.data, NASTY, "loss"};
    for (size_t i = 1; i < ARRAY_SIZE(chain); i++)
        text_printf(&text, "node { name: '%s' op: 'Neg' input: '%s'" FLOAT("T") "}", chain[i], chain[i - 1]);
    return scratch_file("nasty\033[2J.pbtxt", text.data);
}

static void assert_harmless(const char *text) {
    for (struct bytes rest = bytes_of(text); rest.size;) {
        uint32_t code = 0;
        size_t length = utf8_decode(rest, &code);
        if (!length || (code < ' ' && code != '\n') || (code >= 0x7f && code < 0xa0) || code == 0x202e)
            check_failed(__FILE__, __LINE__, "a raw %#x after: %.200s", code, MAX(text, rest.data - 100));
        rest = (struct bytes){rest.data + length, rest.size - length};
    }
}

// With --json too, where each line must parse.
static void assert_shown_safely(const char *const *words, const char *commands) {
    const char *all[16];
    size_t count = 0;
    while (*words) all[count++] = *words++;
    for (int json = 0; json < 2; json++) {
        all[count] = json ? "--json" : NULL;
        all[count + 1] = NULL;
        struct outcome outcome = program_run(all, commands);
        assert_in_range(outcome.status, 0, 3);
        assert_harmless(outcome.out);
        assert_harmless(outcome.err);
        assert_contains(strstr(outcome.out, "[2J") ? outcome.out : outcome.err,
                        json && *outcome.out ? "[2J" : "\\x1b[2J");
    }
}

#define BROWSE \
    "lt\nri\npt words\npt loss\nni -a -d loss\nli -r -c -t loss\nlo -r set\nwhy\nhist loss\nls\npt los\npt x\n"

static void no_command_shows_a_models_bytes_raw(void **state) {
    (void)state;
    const char *model = write_nasty_model(), *root = scratch_path("kept");
    assert_shown_safely(WORDS("run", model, "--fetch", "loss", "--fetch", "words", "--log-device-placement"),
                        "run\n" BROWSE "run -p\nlp\ndiff 1 2\nbreak /log/\ninfo breakpoints\nrun\nbt\nlist\ninfo args\n"
                        "info variables\nstep\nfinish\nreverse-step\nexit\nfetch odd\nfetch check\nrun\nwhy\n");
    assert_shown_safely(WORDS("show", model), NULL);
    assert_shown_safely(WORDS("run", model, "--batch"), NULL);
    assert_shown_safely(WORDS("run", model, "--batch", "--target", "odd"), NULL);
    assert_shown_safely(WORDS("why", model, "--fetch", "check"), NULL);
    program_run(WORDS("run", model, "--fetch", "check", "--dump-root", root, "--keep-dumps"), "run\n");
    assert_shown_safely(WORDS("inspect", root), BROWSE);
    assert_shown_safely(WORDS("diff", root, model, "--fetch", "loss", "--feed", "set=2", "--all"), NULL);
}

static void the_screen_and_completion_show_none_either(void **state) {
    (void)state;
    tmux_start(NULL, WORDS("run", write_nasty_model(), "--fetch", "loss"));
    see("nasty\\\\x1b\\[2J");
    command("run");
    see("^ v\\\\x1b\\[2J");
    tmux_stop(NULL);
    const char *model = scratch_file("pair.pbtxt", "node { name: 'pair/plain' op: 'NoOp' }"
                                                   "node { name: 'pair/\\302\\233' op: 'NoOp' }");
    tmux_start(NULL, WORDS("run", model, "--target", "pair/plain", "--ui", "readline"));
    see("^gdbg>");
    press("ni pair/", "Tab");
    see("ni pair/plain");
}

static size_t tensor_files, open_to_others;

static int look_at(const char *path, const struct stat *info, int kind, struct FTW *place) {
    tensor_files += kind == FTW_F && strstr(path + place->base, "_DebugIdentity_");
    open_to_others += (info->st_mode & (S_IRWXG | S_IRWXO)) != 0;
    return 0;
}

static void each_odd_name_has_a_private_file_in_the_root(void **state) {
    (void)state;
    const char *root = scratch_path("a/b/c/root");
    mode_t usual = umask(0);
    json_t *replies =
        gdbg_json(0, WORDS("run", write_nasty_model(), "--fetch", "loss", "--dump-root", root, "--keep-dumps"),
                  WORDS("run", "lt"));
    umask(usual);
    assert_int_equal(nftw(root, look_at, 16, FTW_PHYS), 0); // NOLINT(concurrency-mt-unsafe): no FTW_CHDIR
    assert_true(tensor_files >= 10);
    assert_int_equal(tensor_files, json_array_size(json_at(replies, "1.tensors")));
    assert_int_equal(open_to_others, 0);
}

#define BOM "\xef\xbb\xbf"
#define FOLDER "mes données 2/"

static void files_are_read_with_any_line_ends_and_in_any_folder(void **state) {
    (void)state;
    assert_ok(folder_create(scratch_path(FOLDER), 0700));
    static const char *const starts[] = {"", BOM, "", BOM}, *const ends[] = {"\n", "\r\n", "\r", "\n"};
    for (size_t i = 0; i < ARRAY_SIZE(ends); i++) {
        const char *start = starts[i], *end = ends[i];
        char text[1000];
        snprintf(text, sizeof text, "%s# a model%snode {%s name: 'x' op: 'Placeholder' # fed%s" FLOAT("dtype") "}%s",
                 start, end, end, end, end);
        const char *model = scratch_file(FOLDER "modèle.pbtxt", text);
        snprintf(text, sizeof text, "%sTitle%s%sa;b%s1,5;2%s", start, end, end, end, end);
        const char *table = scratch_file(FOLDER "entrée.csv", text), *array = scratch_path(FOLDER "été.npy");
        char feed[300];
        snprintf(feed, sizeof feed, "x=%s", table);
        snprintf(text, sizeof text, "%srun%s# a note%s%seval 2 * `x` -w \"%s\"%sfeed x %s%srun%sversion > \"%s\"%s",
                 start, end, end, end, array, end, array, end, end, scratch_path(FOLDER "à lire"), end);
        const char *script = scratch_file(FOLDER "commandes à faire", text);
        for (int piped = 0; piped < 2; piped++) {
            struct outcome outcome =
                program_run(WORDS("run", model, "--json", "--fetch", "x", "--feed", feed, "--dump-root",
                                  scratch_path(FOLDER "vidé"), piped ? NULL : "-x", script),
                            piped ? text : NULL);
            assert_json(outcome.replies, "0.fetches.0.value", "[[1.5,2]]");
            assert_json(outcome.replies, "3.fetches.0.value", "[[3,4]]");
            assert_int_equal(outcome.status, 0);
            assert_int_equal(unlink(array) | unlink(scratch_path(FOLDER "à lire")), 0);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_command_shows_a_models_bytes_raw),
        tmux_test(the_screen_and_completion_show_none_either),
        cmocka_unit_test(each_odd_name_has_a_private_file_in_the_root),
        cmocka_unit_test(files_are_read_with_any_line_ends_and_in_any_folder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
