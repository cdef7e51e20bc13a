// gdbg, run again and again in one process, since starting a GPU takes longer than most tests. Each line of input is
// {"folder": ..., "out": ..., "err": ..., "words": [...]}: where to run, two files for what it prints, and its argv.
// Each is answered with a line that has the exit status.
#include <getopt.h>
#include <jansson.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names
int __real_main(int argc, char **argv);
int __wrap_main(int argc, char **argv);
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

// Gives the exit status, or -1 if the request cannot be met.
static int serve(json_t *request) {
    const char *folder = NULL, *out = NULL, *err = NULL;
    json_t *words = NULL;
    if (json_unpack(request, "{ss ss ss so}", "folder", &folder, "out", &out, "err", &err, "words", &words)) return -1;
    if (!freopen(out, "w", stdout) || !freopen(err, "w", stderr) || chdir(folder)) return -1;
    setvbuf(stderr, NULL, _IONBF, 0); // for the last words before a crash
    size_t count = json_array_size(words);
    char **argv = calloc(count + 1, sizeof *argv);
    if (!argv) return -1;
    for (size_t i = 0; i < count; i++) argv[i] = (char *)json_string_value(json_array_get(words, i));
    optind = 0;
    int status = __real_main((int)count, argv);
    fflush(stdout);
    free(argv);
    return status;
}

int __wrap_main(int argc, char **argv) {
    (void)argc, (void)argv;
    FILE *requests = fdopen(dup(STDIN_FILENO), "r");
    int answers = dup(STDOUT_FILENO);
    bool is_well = requests && freopen("/dev/null", "r", stdin);
    for (json_t *request = NULL; is_well && (request = json_loadf(requests, JSON_DISABLE_EOF_CHECK, NULL));) {
        int status = serve(request);
        json_decref(request);
        is_well = status >= 0 && dprintf(answers, "%d\n", status) > 0;
    }
    dup2(answers, STDERR_FILENO); // for a sanitizer's last words
    return !is_well;
}
