#include "src/views/devices_view.h"

#include "base/number.h"
#include "runtime/device/device.h"

static size_t count_nodes(const struct session *session, const char *device) {
    const struct model *model = session_model(session);
    size_t count = 0;
    for (size_t id = 0; id < model->nodes.count; id++)
        count += strcmp(session_device_of(session, model->nodes.items[id]), device) == 0;
    return count;
}

static void add_use(struct session *session, const char *name, struct json *json, struct row *row) {
    size_t count = count_nodes(session, name);
    const struct device *device = session_env(session)->device;
    uint64_t evicted = device && strcmp(device_name(device), name) == 0 ? device_bytes_evicted(device) : 0;
    json_uint(json, "nodes", count);
    json_uint(json, "evicted", evicted);
    row_add(row, STYLE_QUIET, "  (%zu node%s", count, PLURAL(count));
    if (evicted) row_add(row, STYLE_QUIET, "; %s moved to the host for lack of room", NUMBER_BYTES(evicted));
    row_add(row, STYLE_QUIET, ")");
}

static gdbg_status *add_device(struct session *session, struct device_spec spec, struct page *page) {
    struct device_facts facts;
    TRY(device_describe(spec, &facts));
    const char *type = spec.type == DEVICE_GPU ? "GPU" : "CPU";
    SCOPED(text) name = {0};
    text_printf(&name, DEVICE_NAME_PREFIX "%s:%d", type, spec.ordinal);
    TRY(text_status(&name));
    struct json *json = page_json(page);
    json_open(json, NULL, '{');
    json_text(json, "name", name.data);
    json_text(json, "type", type);
    json_uint(json, "memory", facts.memory);
    json_text(json, "description", facts.model);
    struct row *row = page_row(page);
    row_add(row, STYLE_NAME, "%s", name.data);
    row_add(row, STYLE_PLAIN, "  %s %7s  %s", type, NUMBER_BYTES(facts.memory), facts.model);
    if (session) add_use(session, name.data, json, row);
    json_close(json, '}');
    return NULL;
}

gdbg_status *devices_view(struct session *session, struct page *page) {
    int gpus = 0;
    AUTO(gdbg_status) absence = device_count_gpus(&gpus);
    json_open(page_json(page), "devices", '[');
    TRY(add_device(session, (struct device_spec){DEVICE_CPU}, page));
    for (int i = 0; !absence && i < gpus; i++) TRY(add_device(session, (struct device_spec){DEVICE_GPU, i}, page));
    json_close(page_json(page), ']');
    if (absence) {
        json_text(page_json(page), "no_gpu", absence->message);
        row_add(page_row(page), STYLE_QUIET, "There is no GPU: %s.", absence->message);
    }
    return NULL;
}
