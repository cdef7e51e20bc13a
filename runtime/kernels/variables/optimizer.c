#include "runtime/kernels/variables/optimizer.h"

#include "runtime/kernels/device/launch.h"
#include "runtime/kernels/variables/access.h"
#include "runtime/tensor/convert.h"

#include <inttypes.h>

static const char *const setting_names[SETTING_COUNT] = {
    [SETTING_LR] = "lr",
    [SETTING_ALPHA] = "alpha",
    [SETTING_BETA] = "beta",
    [SETTING_BETA1] = "beta1",
    [SETTING_BETA2] = "beta2",
    [SETTING_BETA1_POWER] = "beta1_power",
    [SETTING_BETA2_POWER] = "beta2_power",
    [SETTING_EPSILON] = "epsilon",
    [SETTING_RHO] = "rho",
    [SETTING_MOMENTUM] = "momentum",
    [SETTING_L1] = "l1",
    [SETTING_L2] = "l2",
    [SETTING_L2_SHRINKAGE] = "l2_shrinkage",
    [SETTING_LR_POWER] = "lr_power",
    [SETTING_LOGBASE] = "logbase",
    [SETTING_SIGN_DECAY] = "sign_decay",
    [SETTING_GLOBAL_STEP] = "global_step",
};

// Which input is which. The variables come first, so 0 means that the op has no such input.
struct optimizer_params {
    int variable_count, gradient, indices, settings[SETTING_COUNT];
    enum dtype dtype; // of the variables, which is narrower than the rule's if the call is widened
    bool checks_signs;
    struct optimizer_step step;
};

static int find_input(const struct op_def *op, const char *name) {
    for (int i = 0; i < op->input_count; i++) {
        if (strcmp(op->inputs[i].name, name) == 0) return i;
    }
    return 0;
}

gdbg_status *optimizer_prepare(struct kernel_setup *setup) {
    const struct node *node = setup->node;
    const struct op_def *op = node->op;
    struct optimizer_params *params = NULL;
    TRY(KERNEL_PARAMS(setup, params));
    for (int i = 0; i < op->input_count; i++)
        params->variable_count += op->inputs[i].is_ref || op->inputs[i].dtype == DT_RESOURCE;
    for (int i = 0; i < SETTING_COUNT; i++) params->settings[i] = find_input(op, setting_names[i]);
    params->gradient = find_input(op, find_input(op, "delta") ? "delta" : "grad");
    params->indices = find_input(op, "indices");
    params->dtype = attr_type(node, "T");
    params->checks_signs =
        setup->def->variant >= (params->indices ? OPTIMIZER_SIGNS_IF_SPARSE : OPTIMIZER_SIGNS_ALWAYS);
    params->step = (struct optimizer_step){
        .nesterov = attr_bool(node, "use_nesterov"),
        .update_slots = attr_bool(node, "update_slots"),
        .multiply_linear_by_lr = attr_bool(node, "multiply_linear_by_lr"),
        .sparse = params->indices != 0,
    };
    return NULL;
}

static gdbg_status *check_sign(const struct optimizer_step *step, enum optimizer_setting setting, double value) {
    const char *wanted = NULL;
    if (setting == SETTING_LR && !step->multiply_linear_by_lr)
        wanted = value > 0 ? NULL : "more than 0";
    else if (setting == SETTING_LR_POWER)
        wanted = value <= 0 ? NULL : "0 or less";
    else
        wanted = value >= 0 ? NULL : "0 or more";
    return wanted ? INVALID("%s must be %s, but is %g", setting_names[setting], wanted, value) : NULL;
}

static gdbg_status *read_settings(const struct kernel_call *call, struct optimizer_step *step) {
    const struct optimizer_params *params = call->params;
    for (int setting = 0; setting < SETTING_COUNT; setting++) {
        int input = params->settings[setting];
        if (!input) continue;
        TRY(kernel_expect_rank(call, input, 0));
        if (params->checks_signs) {
            TRY(tensor_fetch(call->in[input]));
            TRY(check_sign(step, setting, tensor_double_at(call->in[input], 0)));
        }
        step->settings[setting] = call->in[input]->data;
        if (call->device) TRY(ADDRESS(call, call->in[input], step->settings[setting]));
    }
    return NULL;
}

static gdbg_status *find_variables(const struct kernel_call *call, struct variable_input *variables) {
    const struct optimizer_params *params = call->params;
    for (int i = 0; i < params->variable_count; i++) {
        gdbg_status *status = variable_input_find(call, i, params->dtype, &variables[i]);
        if (status && status->code == GDBG_NOT_FOUND) status->code = GDBG_INTERNAL; // as TensorFlow's optimizers say
        TRY(status);
    }
    for (int i = 1; i < params->variable_count; i++) {
        const struct shape *shape = &variables[0].value->shape, *slot = &variables[i].value->shape;
        if (!shape_equal(shape, slot)) {
            return INVALID("var has shape %s and %s has %s, but they must be the same", SHAPE_TEXT(shape),
                           kernel_input_name(call, i), SHAPE_TEXT(slot));
        }
    }
    return NULL;
}

// A sparse gradient has one row of the variable for each index.
static gdbg_status *check_sparse(const struct kernel_call *call, const struct shape *shape, const int64_t **indices) {
    const struct optimizer_params *params = call->params;
    if (shape->rank == 0) return INVALID("var must have rank 1 or more, but is a scalar");
    TRY(kernel_expect_rank(call, params->indices, 1));
    struct shape rows = *shape;
    rows.dims[0] = call->in[params->indices]->shape.dims[0];
    TRY(kernel_expect_shape(call, params->gradient, &rows));
    TRY(kernel_ints(call, params->indices, indices));
    for (int64_t i = 0; i < rows.dims[0]; i++) {
        if ((*indices)[i] < 0 || (*indices)[i] >= shape->dims[0]) {
            return INVALID("indices[%" PRId64 "] is %" PRId64 ", but var has %" PRId64 " rows", i, (*indices)[i],
                           shape->dims[0]);
        }
    }
    return NULL;
}

struct update {
    const struct kernel_call *call;
    struct optimizer_step step;
    struct variable_input variables[MOST_OPTIMIZER_VARIABLES];
    const int64_t *indices;
    size_t index_count, row_size, shares;
};

// Applies the rule to narrow variables, through float32 copies of a block of each.
static void update_widened(const struct update *update, struct optimizer_row narrow) {
    enum { BLOCK = 512 };
    const struct optimizer_params *params = update->call->params;
    float blocks[MOST_OPTIMIZER_VARIABLES][BLOCK];
    for (size_t done = 0; done < narrow.count; done += BLOCK) {
        struct optimizer_row wide = {.gradient = (const float *)narrow.gradient + done,
                                     .count = MIN(narrow.count - done, BLOCK)};
        size_t offset = done * dtype_size(params->dtype);
        for (int i = 0; i < params->variable_count; i++) {
            convert_elements(blocks[i], DT_FLOAT32, (char *)narrow.variables[i] + offset, params->dtype, wide.count);
            wide.variables[i] = blocks[i];
        }
        ((optimizer_rule *)update->call->def->loop)(&update->step, &wide);
        for (int i = 0; i < params->variable_count; i++)
            convert_elements((char *)narrow.variables[i] + offset, params->dtype, blocks[i], DT_FLOAT32, wide.count);
    }
}

// Updates `count` elements from `start` on, with the gradient's from `gradient_start` on.
static void update_run(const struct update *update, size_t start, size_t gradient_start, size_t count) {
    const struct optimizer_params *params = update->call->params;
    const gdbg_tensor *gradient = update->call->in[params->gradient];
    struct optimizer_row row = {.gradient = tensor_element(gradient, gradient_start), .count = count};
    for (int i = 0; i < params->variable_count; i++)
        row.variables[i] = tensor_element(update->variables[i].value, start);
    if (params->dtype == gradient->dtype)
        ((optimizer_rule *)update->call->def->loop)(&update->step, &row);
    else
        update_widened(update, row);
}

static void dense_tile(void *context, struct tile tile) {
    update_run(context, tile.begin, tile.begin, tile.end - tile.begin);
}

// The variable's rows are dealt into shares, so that a row which is named twice gets its updates in order.
static void sparse_tile(void *context, struct tile share) {
    const struct update *update = context;
    for (size_t i = 0; i < update->index_count; i++) {
        size_t row = (size_t)update->indices[i];
        if ((row & (update->shares - 1)) == share.begin)
            update_run(update, row * update->row_size, i * update->row_size, update->row_size);
    }
}

static gdbg_status *update_on_device(const struct update *update) {
    const struct kernel_call *call = update->call;
    const struct optimizer_params *params = call->params;
    const gdbg_tensor *gradient = call->in[params->gradient];
    struct device_job job = {JOB_UPDATE, gradient->dtype, gradient->count,
                             .update = {*(const enum optimizer_kind *)call->def->data, update->step}};
    TRY(ADDRESS(call, gradient, job.update.row.gradient));
    for (int i = 0; i < params->variable_count; i++)
        TRY(ADDRESS(call, update->variables[i].value, job.update.row.variables[i]));
    if (!params->indices) return device_launch(call->device, &job);
    const struct shape *shape = &gradient->shape;
    struct row_routes routes = {update->indices, NULL, (size_t)shape->dims[0], shape_span(shape, 1, shape->rank)};
    return launch_by_rows(call->device, routes, &job, &job.update.groups);
}

gdbg_status *optimizer_compute(struct kernel_call *call) {
    enum { COST = 4, MOST_SHARES = 16 };
    const struct optimizer_params *params = call->params;
    struct update update = {call, params->step};
    TRY(find_variables(call, update.variables));
    TRY(read_settings(call, &update.step));
    const struct shape shape = update.variables[0].value->shape;
    TRY(params->indices ? check_sparse(call, &shape, &update.indices)
                        : kernel_expect_shape(call, params->gradient, &shape));
    for (int i = 0; i < params->variable_count; i++) TRY(variable_input_unshare(&update.variables[i]));

    size_t count = call->in[params->gradient]->count;
    if (call->device) {
        TRY(update_on_device(&update));
    } else if (params->indices) {
        update.index_count = call->in[params->indices]->count;
        update.row_size = shape_span(&shape, 1, shape.rank);
        update.shares = 1;
        while (update.shares < MIN(count / parallel_grain(COST) / 2, MIN(update.row_size, MOST_SHARES)))
            update.shares *= 2;
        parallel_for(call->pool, update.shares, 1, sparse_tile, &update);
    } else {
        parallel_for(call->pool, count, parallel_grain(COST), dense_tile, &update);
    }
    variable_input_forward(call);
    return NULL;
}
