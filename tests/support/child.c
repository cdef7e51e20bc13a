#include "tests/support/child.h"

#include "base/file.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

enum { POLL_MILLISECONDS = 5, MOST_POLLS = 20000 };

void child_start(struct child *child, const char *const *words) {
    int input[2], output[2];
    assert_int_equal(pipe2(input, O_CLOEXEC) | pipe2(output, O_CLOEXEC), 0);
    *child = (struct child){program_start(words, input[0], output[1]), input[1], output[0]};
    close(input[0]);
    close(output[1]);
}

void child_type(const struct child *child, const char *lines) {
    assert_int_equal(write(child->input, lines, strlen(lines)), strlen(lines));
}

// False at the end of its output.
static bool listen_briefly(struct child *child) {
    if (poll(&(struct pollfd){child->output, POLLIN}, 1, POLL_MILLISECONDS) == 0) return child->output >= 0;
    char block[4096];
    ssize_t size = read(child->output, block, sizeof block);
    if (size > 0) text_append(&child->said, block, (size_t)size);
    return size > 0;
}

static bool has_complained(const char *words) {
    AUTO(mapped_file) errors = NULL;
    assert_ok(mapped_file_open(scratch_path("stderr"), &errors));
    return errors->bytes.size && memmem(errors->bytes.data, errors->bytes.size, words, strlen(words));
}

void child_wait_for(struct child *child, const char *words, bool on_error, const char *file, int line) {
    for (int polls = 0; polls < MOST_POLLS; polls++) {
        const char *said = text_string(&child->said), *found = on_error ? NULL : strstr(said + child->seen, words);
        if (found) child->seen = (size_t)(found - said) + strlen(words);
        if (found || (on_error && has_complained(words))) return;
        if (!listen_briefly(child)) break;
    }
    check_failed(file, line, "\"%s\" never came after:\n%s", words, text_string(&child->said) + child->seen);
}

struct outcome child_finish(struct child *child, bool hang_up) {
    if (hang_up) close(child->input);
    while (listen_briefly(child)) continue;
    struct outcome outcome = program_wait(child->pid);
    if (!hang_up) close(child->input);
    if (child->output >= 0) close(child->output);
    text_free(&child->said);
    return outcome;
}
