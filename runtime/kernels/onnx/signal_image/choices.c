#include "runtime/kernels/onnx/signal_image/choices.h"

#include "base/text.h"

gdbg_status *onnx_read_choice(const struct node *node, const char *attr, int *index, const char *const *names) {
    if (!node_attr(node, attr)) return NULL;
    struct bytes value = attr_string(node, attr);
    for (int i = 0; names[i]; i++) {
        if (!bytes_is(value, names[i])) continue;
        *index = i;
        return NULL;
    }
    SCOPED(text) list = {0};
    for (int i = 0; names[i]; i++) text_printf(&list, "%s%s", i == 0 ? "" : names[i + 1] ? ", " : " or ", names[i]);
    return INVALID("%s is \"%.*s\", not %s", attr, BYTES_ARGS(value), list.data ? list.data : "a known choice");
}
