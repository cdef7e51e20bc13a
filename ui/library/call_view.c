// What callbacks can do with a gdbg_call.
#include "ui/library/api_entry.h"
#include "ui/library/call.h"

uint64_t gdbg_call_number(const gdbg_call *call) { return call->number; }

const char *gdbg_call_thread(const gdbg_call *call) { return call->thread; }

const gdbg_request *gdbg_call_request(const gdbg_call *call) { return &call->request; }

static gdbg_status *compile(const char *pattern, struct regex **out) {
    return pattern ? regex_compile(bytes_of(pattern), REGEX_FROM_START, out) : NULL;
}

gdbg_status *gdbg_call_watch(gdbg_call *call, const char *node_names, const char *ops, const char *dtypes) {
    REQUIRE(call);
    SCOPED(api_entry) api = api_enter();
    AUTO(regex) by_name = NULL;
    AUTO(regex) by_op = NULL;
    AUTO(regex) by_dtype = NULL;
    TRY(compile(node_names, &by_name));
    TRY(compile(ops, &by_op));
    TRY(compile(dtypes, &by_dtype));
    call_forget_selection(call);
    call->selection = (struct selection){STEAL(by_name), STEAL(by_op), STEAL(by_dtype)};
    return NULL;
}

gdbg_action gdbg_call_action(const gdbg_call *call) { return call->action; }

const gdbg_status *gdbg_call_status(const gdbg_call *call) { return call->failure; }

const gdbg_tensor *gdbg_call_result(const gdbg_call *call, size_t index) {
    return !call->failure && index < MIN(call->request.fetch_count, call->results.count) ? call->results.items[index]
                                                                                         : NULL;
}

const gdbg_metadata *gdbg_call_metadata(const gdbg_call *call) { return call->metadata; }

const char *gdbg_call_dump_folder(const gdbg_call *call) {
    return call->recorder ? recorder_dump(call->recorder, MAIN_THREAD)->folder : NULL;
}
