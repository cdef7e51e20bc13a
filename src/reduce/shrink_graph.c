// Fewer runs and fewer nodes. Both go by halves, then quarters, and so on, so that the trials grow with the logarithm
// of what can go.
#include "src/reduce/trials.h"

static gdbg_status *try_cut(struct model_reducer *reducer, struct graph_cut cut, bool *holds) {
    SCOPED(excerpt) excerpt = {0};
    return reducer_try(reducer, cut_graph(&reducer->survey, cut, &excerpt), &excerpt, holds);
}

// Runs

static gdbg_status *trim_runs(struct model_reducer *reducer, bool at_end) {
    const struct graph_survey *survey = NULL;
    TRY(reducer_survey(reducer, &survey));
    for (uint64_t stride = survey->run_count / 2; stride;) {
        bool holds = false;
        uint64_t count = survey->run_count;
        TRY(try_cut(reducer, at_end ? (struct graph_cut){1, count - stride} : (struct graph_cut){1 + stride, count},
                    &holds));
        TRY(reducer_survey(reducer, &survey));
        stride = MIN(holds ? stride : stride / 2, survey->run_count / 2);
    }
    return NULL;
}

gdbg_status *shrink_runs(struct model_reducer *reducer) {
    const struct graph_survey *survey = NULL;
    TRY(reducer_survey(reducer, &survey));
    if (survey->run_count > 1)
        TRY(try_cut(reducer, (struct graph_cut){survey->run_count, survey->run_count}, &(bool){false}));
    TRY(trim_runs(reducer, true));
    return trim_runs(reducer, false);
}

// Nodes

// From the last to the first, since nothing has to be fed in place of the last.
static gdbg_status *drop_stretches(struct model_reducer *reducer, size_t length) {
    const struct graph_survey *survey = NULL;
    TRY(reducer_survey(reducer, &survey));
    for (size_t end = survey->computers.count; end;) {
        size_t first = end - MIN(length, end);
        TRY(try_cut(reducer, (struct graph_cut){1, survey->run_count, first, end - first}, &(bool){false}));
        TRY(reducer_survey(reducer, &survey));
        end = MIN(first, survey->computers.count);
    }
    return NULL;
}

// Sets `*holds` if the fault survives with one of the node's inputs in place of its output.
static gdbg_status *try_bypass(struct model_reducer *reducer, const struct node *node, bool *holds) {
    for (int input = 0; !*holds && node->output_count == 1 && input < node->input_count; input++) {
        if (edge_dtype(node->inputs[input]) != node->outputs[0].dtype) continue;
        SCOPED(excerpt) excerpt = {0};
        TRY(reducer_excerpt(reducer, &excerpt));
        bool is_there = false;
        for (size_t i = 0; i < excerpt.pieces.count && !is_there; i++) {
            is_there = excerpt.pieces.items[i].kind == PIECE_NODE && excerpt.pieces.items[i].source.node == node;
            if (is_there) excerpt_bypass(&excerpt, i, input);
        }
        if (is_there) TRY(reducer_try(reducer, NULL, &excerpt, holds));
    }
    return NULL;
}

// A node in the middle of a chain cannot be dropped, but it may be left out.
static gdbg_status *bypass_nodes(struct model_reducer *reducer) {
    const struct graph_survey *survey = NULL;
    TRY(reducer_survey(reducer, &survey));
    for (size_t end = survey->computers.count; end;) {
        TRY(try_bypass(reducer, survey->computers.items[end - 1], &(bool){false}));
        TRY(reducer_survey(reducer, &survey));
        end = MIN(end - 1, survey->computers.count);
    }
    return NULL;
}

gdbg_status *shrink_graph(struct model_reducer *reducer) {
    const struct graph_survey *survey = NULL;
    TRY(reducer_survey(reducer, &survey));
    for (size_t length = survey->computers.count; length > 1;) {
        length = CEIL_DIV(MIN(length, survey->computers.count), 2);
        TRY(drop_stretches(reducer, length));
        TRY(reducer_survey(reducer, &survey));
    }
    return bypass_nodes(reducer);
}
