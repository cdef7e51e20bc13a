// Kills a process that replaces a checkpoint, at each of its system calls in turn.
#include "runtime/checkpoint/checkpoint.h"
#include "runtime/checkpoint/writer.h"
#include "runtime/tensor/convert.h"
#include "tests/formats/files.h"

#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

// Two tensors that both hold `generation`.
static gdbg_status *write_generation(const char *prefix, int32_t generation) {
    AUTO(gdbg_tensor) value = NULL;
    TRY(tensor_from(DT_INT32, SCALAR_SHAPE, &generation, &value));
    struct checkpoint_item items[2];
    TRY(checkpoint_item_make(bytes_of("a"), bytes_of(""), value, &items[0]));
    TRY(checkpoint_item_make(bytes_of("b"), bytes_of(""), value, &items[1]));
    return checkpoint_write_bundle(prefix, items, 2);
}

static int64_t read_generation(const char *prefix) {
    AUTO(checkpoint) checkpoint = NULL;
    AUTO(gdbg_tensor) a = NULL;
    AUTO(gdbg_tensor) b = NULL;
    assert_ok(checkpoint_open(prefix, &checkpoint));
    assert_ok(checkpoint_read(checkpoint, &(struct checkpoint_request){bytes_of("a"), .dtype = DT_INT32}, &a));
    assert_ok(checkpoint_read(checkpoint, &(struct checkpoint_request){bytes_of("b"), .dtype = DT_INT32}, &b));
    assert_int_equal(tensor_int_at(a, 0), tensor_int_at(b, 0));
    return tensor_int_at(a, 0);
}

// A traced process stops on its way into and out of each call. Returns whether it finished within that many stops.
static bool write_until_killed(const char *prefix, int32_t generation, int stops) {
    pid_t child = fork();
    if (child == 0)
        _exit(ptrace(PTRACE_TRACEME, 0, NULL, NULL) || raise(SIGSTOP) || write_generation(prefix, generation));
    int status = 0;
    while (waitpid(child, &status, 0) == child && WIFSTOPPED(status)) {
        assert_int_equal(stops-- > 0 ? ptrace(PTRACE_SYSCALL, child, NULL, NULL) : kill(child, SIGKILL), 0);
    }
    if (WIFEXITED(status)) assert_int_equal(WEXITSTATUS(status), 0);
    return WIFEXITED(status);
}

// Each attempt starts from what the one before left behind, or else from a tidy checkpoint.
static void sweep(const char *prefix, bool tidies) {
    assert_ok(write_generation(prefix, 0));
    int kept = 0, replaced = 0;
    for (int attempt = 1;; attempt++) {
        if (tidies) assert_ok(write_generation(prefix, 0));
        int64_t old = read_generation(prefix);
        bool finished = write_until_killed(prefix, attempt, attempt);
        int64_t found = read_generation(prefix);
        assert_true(found == attempt || (found == old && !finished));
        if (finished) break;
        ++*(found == old ? &kept : &replaced);
    }
    assert_true(kept > 0 && replaced > 0);
}

static void the_old_or_the_new_checkpoint_is_always_whole(void **state) {
    (void)state;
    sweep(scratch_path("tidy/model"), true);
    sweep(scratch_path("untidy/model"), false);
}

static void a_replaced_checkpoint_has_just_its_two_files(void **state) {
    (void)state;
    for (int generation = 0; generation < 2; generation++)
        assert_ok(write_generation(scratch_path("two/model"), generation));
    assert_int_equal(count_entries(scratch_path("two")), 2);
    assert_int_equal(access(scratch_path("two/model.data-00000-of-00001"), R_OK), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_old_or_the_new_checkpoint_is_always_whole),
        cmocka_unit_test(a_replaced_checkpoint_has_just_its_two_files),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
