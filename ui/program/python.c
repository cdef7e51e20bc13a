#include "ui/program/python.h"

#include "base/file.h"
#include "base/text.h"
#include "ui/program/arguments.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

// Holds the id of the process, which lasts through Python and back.
#define HANDED_OVER "GDBG_HANDED_OVER"

// Which command lines need Python

static bool is_file_ending_in(const char *path, const char *suffix) {
    size_t size = strlen(path), suffix_size = strlen(suffix);
    return size >= suffix_size && strcmp(path + size - suffix_size, suffix) == 0 && !path_is_folder(path);
}

// Returns how many words the flag takes up, or 0 if there is no such flag. Like getopt, it takes the start of a name.
static int flag_size(const char *word) {
    const char *dashless = word + strspn(word, "-");
    struct bytes name = {dashless, strcspn(dashless, "=")};
    int size_with_value = dashless[name.size] ? 1 : 2;
    const struct flag_def *begun = NULL;
    for (const struct flag_def *flag = NULL; (flag = arguments_next_flag(flag));) {
        if (bytes_is(name, flag->name)) return flag->value ? size_with_value : 1;
        if (!begun && strncmp(flag->name, name.data, name.size) == 0) begun = flag;
    }
    if (begun) return begun->value ? size_with_value : 1;
    return bytes_is(name, "capture") ? size_with_value : 0;
}

// The words after a script are its own, so this cannot wait for the command line to be parsed.
static const char *find_python_operand(char **words) {
    for (int operands = 0; *words;) {
        if (**words == '-') {
            int size = flag_size(*words);
            if (size == 0 || !words[size - 1]) return NULL;
            words += size;
            continue;
        }
        if (operands == 1 && is_file_ending_in(*words, ".py")) return *words;
        if (operands > 0 && (is_file_ending_in(*words, ".keras") || is_file_ending_in(*words, ".h5"))) return *words;
        operands++, words++;
    }
    return NULL;
}

// Starting it

// NOLINTBEGIN(concurrency-mt-unsafe): no thread has started

// A program that was built in a checkout goes with that checkout's package.
static gdbg_status *use_package_of_checkout(void) {
    AUTO_FREE char *program = realpath("/proc/self/exe", NULL);
    const char *suffix = "/build/gdbg";
    if (!program || !is_file_ending_in(program, suffix)) return NULL;
    SCOPED(text) path = {0};
    text_printf(&path, "%.*s/python", (int)(strlen(program) - strlen(suffix)), program);
    size_t folder_size = path.size;
    text_add(&path, "/gdbg/__main__.py");
    TRY(text_status(&path));
    if (!path_exists(path.data)) return NULL;
    text_truncate(&path, folder_size);
    const char *others = getenv("PYTHONPATH");
    if (others && *others) text_printf(&path, ":%s", others);
    TRY(text_status(&path));
    return setenv("PYTHONPATH", path.data, true) == 0 ? NULL : status_no_memory();
}

// Python's own complaint would come with the exit status 1, which here means that something was found.
static gdbg_status *expect_package(const char *python) {
    enum { ABSENT = 97 };
    char *const words[] = {(char *)python, "-c",
                           "import importlib.util as u, sys\n"
                           "sys.exit(0 if getattr(u.find_spec('gdbg'), 'origin', None) else 97)",
                           NULL};
    posix_spawn_file_actions_t silence;
    if (posix_spawn_file_actions_init(&silence) != 0) return status_no_memory();
    int error = 0, outcome = 0;
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO && !error; stream++)
        error = posix_spawn_file_actions_addopen(&silence, stream, "/dev/null", O_RDWR, 0);
    pid_t child = 0;
    if (!error) error = posix_spawnp(&child, python, &silence, NULL, words, environ);
    posix_spawn_file_actions_destroy(&silence);
    if (error) return status_errno(error, "%s cannot be started", python);
    if (waitpid(child, &outcome, 0) != child || !WIFEXITED(outcome) || WEXITSTATUS(outcome) != ABSENT) return NULL;
    return status_new(GDBG_FAILED_PRECONDITION,
                      "%s does not have the package gdbg. In gdbg's source folder, `%s -m pip install .` installs it",
                      python, python);
}

static gdbg_status *exec_python(char **words, const char *process) {
    const char *chosen = getenv("GDBG_PYTHON"), *python = chosen && *chosen ? chosen : "python3";
    TRY(use_package_of_checkout());
    TRY(expect_package(python));
    AUTO_FREE string_list command = {0};
    TRY(VEC_PUSH(&command, python));
    TRY(VEC_PUSH(&command, "-m"));
    TRY(VEC_PUSH(&command, "gdbg"));
    do {
        TRY(VEC_PUSH(&command, *words));
    } while (*words++);
    if (setenv(HANDED_OVER, process, true) == 0) execvp(python, (char *const *)command.items);
    return status_errno(errno, "%s cannot be started", python);
}

gdbg_status *python_take_over(char **argv) {
    const char *operand = *argv ? find_python_operand(argv + 1) : NULL;
    if (!operand) return NULL;
    char process[24];
    snprintf(process, sizeof process, "%ld", (long)getpid());
    const char *handed_over = getenv(HANDED_OVER);
    if (handed_over && strcmp(handed_over, process) == 0) {
        return INVALID("%s needs Python, whose package gdbg has not understood the command. Put the action first, and "
                       "spell each flag out",
                       operand);
    }
    return status_prefix(exec_python(argv + 1, process), "%s needs Python (GDBG_PYTHON chooses which)", operand);
}

// NOLINTEND(concurrency-mt-unsafe)
