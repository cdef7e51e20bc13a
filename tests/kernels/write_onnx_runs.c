// For tools/fill_onnx_cases.py: prints each run of a file's ONNX cases, so that the notation has only one reader.
//
// A line has the number of the line that the run's case starts on; where the run's expectation starts and ends, in
// bytes from the end of that line; 1 if it is `reasoned`; and in hexadecimal a model whose outputs are the run's
// fetches. Its feeds are the last initializers.
#include "proto/onnx.fields.h"
#include "runtime/graph/names.h"
#include "tests/kernels/case_file.h"

#include <stdio.h>

static void write_model(const struct script *script, const struct case_step *step, struct text *out) {
    SCOPED(text) more = {0};
    for (size_t i = 0; i < step->fed.count; i++)
        onnx_add_tensor(&more, GRAPH_INITIALIZER, step->fed.items[i], step->values.items[i]);
    for (const struct graph_operand *wanted = step->wanted.items; wanted < step->wanted.items + step->wanted.count;
         wanted++) {
        struct edge edge = edge_of(script->model, wanted->name);
        for (int end = wanted->is_call ? edge.node->output_count : edge.slot + 1; edge.slot < end; edge.slot++)
            onnx_add_output(&more, edge_name(edge).stem);
    }
    onnx_reader_write(&script->onnx, text_bytes(&more), out);
}

static void print_runs(const struct op_case *op_case) {
    SCOPED(script) script = {0};
    script_read(op_case, &script);
    for (size_t i = 0; script.model->dialect == DIALECT_ONNX && i < script.steps.count; i++) {
        const struct case_step *step = &script.steps.items[i];
        struct scanner end = step->expectation;
        status_free(check_outcome(&end, &(struct case_outcome){0}, 0));
        printf("%d %td %td %d ", op_case->line, step->expectation.at - op_case->text, end.at - op_case->text,
               step->is_reasoned);
        SCOPED(text) model = {0};
        write_model(&script, step, &model);
        for (size_t at = 0; at < model.size; at++) printf("%02x", (unsigned char)model.data[at]);
        putchar('\n');
    }
}

int main(int argc, char **argv) {
    if (argc != 2) {
        fputs("usage: write_onnx_runs FILE.cases\n", stderr);
        return 2;
    }
    SCOPED(case_list) cases = {0};
    case_list_read(&cases, argv[1], "$SCRATCH");
    for (size_t i = 0; i < cases.all.count; i++) print_runs(&cases.all.items[i]);
    return fflush(stdout) != 0;
}
