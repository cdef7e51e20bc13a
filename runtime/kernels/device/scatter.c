// Updates of some rows of a tensor on a device. The host sorts them by their target, so the device needs no atomic
// sums.
#include "base/memory.h"
#include "runtime/kernels/device/launch.h"

struct sorted_route {
    int64_t target;
    size_t index;
};

static int compare_routes(const void *a, const void *b) {
    const struct sorted_route *x = a, *y = b;
    return x->target != y->target ? (x->target > y->target ? 1 : -1) : (x->index > y->index) - (x->index < y->index);
}

gdbg_status *launch_by_rows(struct device *device, struct row_routes routes, struct device_job *job,
                            struct row_groups *groups) {
    AUTO_FREE struct sorted_route *sorted = NULL;
    size_t count = 0, group_count = 0;
    if (routes.count == 0 || routes.row == 0) return NULL;
    TRY(NEW(sorted, routes.count));
    for (size_t i = 0; i < routes.count; i++) {
        if (routes.targets[i] >= 0) sorted[count++] = (struct sorted_route){routes.targets[i], i};
    }
    qsort(sorted, count, sizeof *sorted, compare_routes);
    for (size_t i = 0; i < count; i++) group_count += i == 0 || sorted[i].target != sorted[i - 1].target;

    AUTO(gdbg_tensor) table = NULL; // the three arrays go up as one
    TRY(tensor_new(DT_INT64, SHAPE((int64_t)(2 * group_count + 1 + count)), &table));
    int64_t *targets = table->data, *starts = targets + group_count, *sources = starts + group_count + 1;
    for (size_t i = 0; i < count; i++) {
        sources[i] = routes.sources ? routes.sources[sorted[i].index] : (int64_t)sorted[i].index;
        if (i > 0 && sorted[i].target == sorted[i - 1].target) continue;
        *targets++ = sorted[i].target;
        *starts++ = (int64_t)i;
    }
    *starts = (int64_t)count;
    const int64_t *uploaded = NULL;
    TRY(tensor_address(table, device, (void **)&uploaded));
    *groups = (struct row_groups){uploaded, uploaded + group_count, uploaded + 2 * group_count + 1, routes.row};
    job->count = group_count * routes.row;
    return device_launch(device, job);
}

gdbg_status *launch_scatter(struct device *device, gdbg_tensor *out, const gdbg_tensor *in, struct row_routes routes,
                            struct scatter_job scatter) {
    struct device_job job = {JOB_SCATTER, out->dtype, .scatter = scatter};
    TRY(tensor_address(in, device, (void **)&job.scatter.in));
    TRY(tensor_address(out, device, &job.scatter.out));
    return launch_by_rows(device, routes, &job, &job.scatter.groups);
}
