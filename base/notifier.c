#include "base/notifier.h"

#include "base/memory.h"
#include "base/text.h"

void notify(const struct notifier *notifier, const char *format, ...) {
    SCOPED(text) prose = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&prose, format, arguments);
    va_end(arguments);
    if (!prose.failed) notifier->notice(notifier->context, text_string(&prose));
}

void notify_if_memory_ran_short(const struct notifier *notifier) {
    if (memory_take_failure())
        notifier->notice(notifier->context, "Warning: memory ran short, so what was shown may be incomplete.");
}
