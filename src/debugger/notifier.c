#include "src/debugger/notifier.h"

#include "base/text.h"

void notify(const struct notifier *notifier, const char *format, ...) {
    SCOPED(text) prose = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&prose, format, arguments);
    va_end(arguments);
    if (!prose.failed) notifier->notice(notifier->context, text_string(&prose));
}
