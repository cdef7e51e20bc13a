#include "ui/curses/view.h"

void hints_add(struct hints *hints, enum request request, const char *label) {
    if (hints->count < ARRAY_SIZE(hints->items))
        hints->items[hints->count++] = (struct hint){request, label ? label : bindings[request].hint};
}

void view_free(struct view *view) {
    if (!view) return;
    free(view->command);
    free(view->pattern);
    regex_free(view->search);
    view->class->free(view);
}

// It is compiled as typed first, so that an error points at the right place.
static gdbg_status *compile(const char *pattern, struct regex **out) {
    AUTO(regex) exact = NULL;
    TRY(regex_compile(bytes_of(pattern), REGEX_ANYWHERE, &exact));
    SCOPED(text) caseless = {0};
    text_printf(&caseless, "(?i)%s", pattern);
    TRY(text_status(&caseless));
    if (!strpbrk(pattern, "ABCDEFGHIJKLMNOPQRSTUVWXYZ"))
        return regex_compile(text_bytes(&caseless), REGEX_ANYWHERE, out);
    *out = STEAL(exact);
    return NULL;
}

gdbg_status *view_set_search(struct view *view, const char *pattern) {
    if (strcmp(pattern, view->pattern ? view->pattern : "") == 0) return NULL;
    AUTO(regex) search = NULL;
    AUTO_FREE char *copy = NULL;
    if (*pattern) {
        TRY(compile(pattern, &search));
        TRY(ALLOCATED(copy = memory_string(bytes_of(pattern))));
    }
    free(view->pattern);
    regex_free(view->search);
    view->pattern = STEAL(copy);
    view->search = STEAL(search);
    return view->class->narrow ? view->class->narrow(view) : NULL;
}

gdbg_status *view_no_match(const struct view *view) {
    return status_new(GDBG_NOT_FOUND, "nothing matches /%s/", view->pattern);
}
