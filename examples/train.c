// A training loop under the debugger, with a filter of its own.
//
//     cc train.c $(pkg-config --cflags --libs gdbg) -o train && ./train classifier.pbtxt
//
// At the prompt, `run -f saturated` stops in the first run in which the softmax gives some class no chance at all.
#include <gdbg/gdbg.h>

#include <stdio.h>
#include <string.h>

enum { STEPS = 10 };

static bool is_saturated(void *context, const gdbg_node *node, size_t slot, const gdbg_tensor *value) {
    (void)slot;
    if (strcmp(gdbg_node_op(node), "Softmax") != 0 || gdbg_tensor_dtype(value) != GDBG_FLOAT32) return false;
    const float *chances = gdbg_tensor_data(value), *least = context;
    for (size_t i = 0; i < gdbg_tensor_count(value); i++) {
        if (chances[i] < *least) return true;
    }
    return false;
}

static gdbg_status *train(gdbg_session *session) {
    const char *fetches[] = {"loss"}, *targets[] = {"train"};
    gdbg_request request =
        GDBG_INIT(gdbg_request, .fetches = fetches, .fetch_count = 1, .targets = targets, .target_count = 1);
    for (int step = 1; step <= STEPS; step++) {
        gdbg_tensor *loss = NULL;
        gdbg_status *status = gdbg_session_run(session, &request, &loss, NULL);
        if (status) return status;
        printf("step %d: loss %.4f\n", step, *(const float *)gdbg_tensor_data(loss));
        gdbg_tensor_release(loss);
    }
    return NULL;
}

int main(int argc, char **argv) {
    if (argc != 2) {
        fputs("usage: train classifier.pbtxt\n", stderr);
        return 2;
    }
    const char *initialisers[] = {"init"};
    gdbg_request initialise = GDBG_INIT(gdbg_request, .targets = initialisers, .target_count = 1);
    float least_chance = 1e-30F;

    gdbg_session *session = NULL;
    gdbg_status *status = gdbg_session_open(argv[1], NULL, &session);
    if (!status) status = gdbg_session_run(session, &initialise, NULL, NULL);
    if (!status) status = gdbg_session_wrap(session, NULL, &session); // without this line it just trains
    if (!status) status = gdbg_session_add_tensor_filter(session, "saturated", is_saturated, &least_chance);
    if (!status) status = train(session);
    gdbg_session_free(session);

    if (!status) return 0;
    fprintf(stderr, "%s: %s\n", gdbg_error_name(gdbg_status_code(status)), gdbg_status_message(status));
    gdbg_status_free(status);
    return 1;
}
