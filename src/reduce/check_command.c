#include "src/reduce/check_command.h"

#include "base/interrupt.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

// It gets a process group of its own, and the signals that gdbg ignores back. Returns 0 or an errno value.
static int start_shell(char *line, const char *log, pid_t *out) {
    posix_spawn_file_actions_t streams;
    posix_spawnattr_t manner;
    int error = posix_spawn_file_actions_init(&streams);
    if (error) return error;
    if (!(error = posix_spawnattr_init(&manner))) {
        sigset_t ignored;
        sigemptyset(&ignored);
        sigaddset(&ignored, SIGPIPE);
        sigaddset(&ignored, SIGXFSZ);
        posix_spawnattr_setsigdefault(&manner, &ignored);
        posix_spawnattr_setflags(&manner, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP);
        error = posix_spawn_file_actions_addopen(&streams, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
        if (!error)
            error = posix_spawn_file_actions_addopen(&streams, STDOUT_FILENO, log, O_WRONLY | O_CREAT | O_TRUNC,
                                                     S_IRUSR | S_IWUSR);
        if (!error) error = posix_spawn_file_actions_adddup2(&streams, STDOUT_FILENO, STDERR_FILENO);
        if (!error)
            error = posix_spawn(out, "/bin/sh", &streams, &manner, (char *const[]){"sh", "-c", line, NULL}, environ);
        posix_spawnattr_destroy(&manner);
    }
    posix_spawn_file_actions_destroy(&streams);
    return error;
}

static gdbg_status *await_shell(pid_t shell, int *exit_status) {
    enum { NANOSECONDS_BETWEEN_LOOKS = 2000000, KILLED = 128 };
    int outcome = 0;
    for (pid_t ended = 0; ended != shell;) {
        if (interrupt_is_pending()) kill(-shell, SIGKILL);
        ended = waitpid(shell, &outcome, WNOHANG);
        if (ended < 0 && errno != EINTR) return status_errno(errno, "--check: the command was lost");
        if (ended == 0) nanosleep(&(struct timespec){0, NANOSECONDS_BETWEEN_LOOKS}, NULL);
    }
    *exit_status = WIFEXITED(outcome) ? WEXITSTATUS(outcome) : KILLED + WTERMSIG(outcome);
    return interrupt_check();
}

gdbg_status *check_command_run(const char *command, const char *folder, const char *log, int *exit_status) {
    SCOPED(text) line = {0};
    for (const char *mark = NULL; (mark = strstr(command, FOLDER_MARK)); command = mark + strlen(FOLDER_MARK)) {
        text_append(&line, command, (size_t)(mark - command));
        text_add_shell_word(&line, folder);
    }
    text_add(&line, command);
    TRY(text_status(&line));
    pid_t shell = 0;
    int error = start_shell(line.data, log, &shell);
    return error ? status_errno(error, "--check: the shell cannot be started") : await_shell(shell, exit_status);
}
