#include "tests/ui/tmux.h"

#include "base/file.h"
#include "base/regex.h"
#include "base/text.h"
#include "base/vec.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { PATIENCE_SECONDS = 60, PAUSE_MICROSECONDS = 5000 };

// With job control, so that Ctrl-C and Ctrl-Z reach only the program.
static const char supervisor[] = "set -m; ulimit -c 0; modes=$(stty -g)\n"
                                 "sh -c 'echo $$ >\"$HOME/pid\"; exec env \"$@\"' sh \"$@\"\n"
                                 "while status=$?; do\n"
                                 "  [ \"$(stty -g)\" = \"$modes\" ] && verdict=kept || verdict=changed\n"
                                 "  echo \"status $status, modes $verdict\"; read -r _ || exit; fg\n"
                                 "done\n";

typedef VEC(const char *) word_list;

static struct {
    const char *socket;
    struct text answer; // of the last call
} server;

static void add_words(word_list *list, const char *const *words) {
    for (; words && *words; words++) assert_ok(VEC_PUSH(list, *words));
}

static const char *tmux(const char *const *words, const char *const *more) {
    AUTO_FREE word_list all = {0};
    add_words(&all, WORDS("tmux", "-u", "-f", "/dev/null", "-S", server.socket));
    add_words(&all, words);
    add_words(&all, more);
    assert_ok(VEC_PUSH(&all, NULL));
    int ends[2];
    assert_int_equal(pipe2(ends, O_CLOEXEC), 0);
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, ends[1], STDOUT_FILENO);
    pid_t child = 0;
    int error = posix_spawnp(&child, "tmux", &files, NULL, (char *const *)all.items, environ), status = 0;
    posix_spawn_file_actions_destroy(&files);
    close(ends[1]);
    text_truncate(&server.answer, 0);
    char block[4096];
    for (ssize_t size = 0; (size = read(ends[0], block, sizeof block)) > 0;)
        text_append(&server.answer, block, (size_t)size);
    close(ends[0]);
    if (error || waitpid(child, &status, 0) != child || status)
        check_failed(__FILE__, __LINE__, "tmux %s failed", *words);
    return text_string(&server.answer);
}

void tmux_start_program(const char *program, const char *const *settings, const char *const *words) {
    static int started;
    tmux_stop(NULL);
    char name[32];
    snprintf(name, sizeof name, "socket%d", started++);
    server.socket = scratch_path(name);
    snprintf(name, sizeof name, "home%d", started);
    const char *home = scratch_path(name);
    assert_ok(folder_create(home, 0700));
    // NOLINTBEGIN(concurrency-mt-unsafe): a test program has one thread
    setenv("HOME", home, true);
    setenv("TMPDIR", home, true);
    static const char *const unwanted[] = {"XDG_CONFIG_HOME", "XDG_STATE_HOME", "NO_COLOR", "INPUTRC", "TMUX"};
    for (size_t i = 0; i < ARRAY_SIZE(unwanted); i++) unsetenv(unwanted[i]);
    // NOLINTEND(concurrency-mt-unsafe)
    AUTO_FREE word_list all = {0};
    add_words(&all, WORDS("TERM=screen-256color", "LC_ALL=C.UTF-8"));
    add_words(&all, settings);
    add_words(&all, WORDS(program));
    add_words(&all, words);
    assert_ok(VEC_PUSH(&all, NULL));
    tmux(WORDS("start-server", ";", "set", "-g", "status", "off", ";", "new-session", "-d", "-x", "80", "-y", "24",
               "sh", "-c", supervisor, "sh"),
         all.items);
}

void tmux_start(const char *const *settings, const char *const *words) {
    tmux_start_program(program_path(), settings, words);
}

int tmux_stop(void **state) {
    (void)state;
    if (server.socket) tmux(WORDS("kill-server"), NULL);
    server.socket = NULL;
    text_free(&server.answer);
    return 0;
}

void tmux_press(const char *const *keys) { tmux(WORDS("send-keys", "--"), keys); }

void command(const char *line) {
    tmux(WORDS("send-keys", ":", ";", "send-keys", "-l", line, ";", "send-keys", "Enter"), NULL);
}

void mouse(enum button button, int row, int column) {
    enum { RELEASE = 3 };
    char report[16] = {'\033', '[', 'M', (char)(' ' + button), (char)('!' + column), (char)('!' + row)};
    if (button == BUTTON_LEFT) {
        memcpy(report + 6, report, 6);
        report[9] = ' ' + RELEASE;
    }
    tmux(WORDS("send-keys", "-l", report), NULL);
}

void resize(int columns, int rows) {
    char width[16], height[16];
    snprintf(width, sizeof width, "%d", columns);
    snprintf(height, sizeof height, "%d", rows);
    tmux(WORDS("resize-window", "-x", width, "-y", height), NULL);
}

pid_t tmux_program(void) {
    SCOPED(text) path = {0};
    text_printf(&path, "%s/pid", secure_getenv("HOME"));
    AUTO(mapped_file) file = NULL;
    assert_ok(mapped_file_open(text_string(&path), &file));
    AUTO_FREE char *digits = memory_string(file->bytes);
    long pid = digits ? strtol(digits, NULL, 10) : 0;
    assert_true(pid > 1);
    return (pid_t)pid;
}

static const char *look(enum sight sight) {
    if (sight == SIGHT_MODES)
        return tmux(WORDS("display-message", "-p",
                          "full screen #{alternate_on}, mouse #{mouse_any_flag}, cursor #{cursor_flag}"),
                    NULL);
    return tmux(WORDS("capture-pane", sight == SIGHT_STYLED ? "-pe" : "-p"), NULL);
}

// The match lies in the server's answer.
static struct bytes await_match(enum sight sight, const char *pattern, bool wanted, const char *file, int line) {
    SCOPED(text) by_line = {0};
    text_printf(&by_line, "(?m)%s", pattern);
    AUTO(regex) regex = NULL;
    assert_ok(regex_compile(text_bytes(&by_line), REGEX_ANYWHERE, &regex));
    for (time_t deadline = time(NULL) + PATIENCE_SECONDS;; usleep(PAUSE_MICROSECONDS)) {
        const char *seen = look(sight);
        struct bytes match = {0};
        assert_ok(regex_find(regex, bytes_of(seen), 0, &match));
        if ((match.data != NULL) == wanted) return match;
        if (time(NULL) > deadline) {
            fprintf(stderr, "%s\n", seen);
            check_failed(file, line, "the screen above %s /%s/", wanted ? "lacks" : "still has", pattern);
        }
    }
}

void tmux_await(enum sight sight, const char *pattern, bool wanted, const char *file, int line) {
    await_match(sight, pattern, wanted, file, line);
}

void tmux_click(const char *pattern, const char *file, int line) {
    struct bytes match = await_match(SIGHT_TEXT, pattern, true, file, line);
    int row = 0, column = 0;
    for (const char *at = server.answer.data; at < match.data; at++) {
        row += *at == '\n';
        column = *at == '\n' ? 0 : column + ((*at & 0xc0) != 0x80);
    }
    mouse(BUTTON_LEFT, row, column);
}
