#include "ui/library/api_entry.h"

#include "base/memory.h"

#include <pthread.h>

static locale_t own_locale;
static _Thread_local struct api_entry callers;

// As the program's: the user's characters, and C's numbers.
static void make_locale(void) {
    own_locale = newlocale(LC_CTYPE_MASK, "", (locale_t)0);
    if (!own_locale) own_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
}

static struct api_entry change_to(const fenv_t *floats, locale_t locale) {
    struct api_entry previous;
    fegetenv(&previous.floats);
    fesetenv(floats);
    previous.locale = uselocale(locale);
    return previous;
}

struct api_entry api_enter(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_locale);
    return callers = change_to(FE_DFL_ENV, own_locale);
}

struct api_entry api_call_back(void) {
    return change_to(&callers.floats, callers.locale);
}

void api_entry_free(struct api_entry *api) {
    fesetenv(&api->floats);
    uselocale(api->locale);
}

gdbg_status *api_read_struct(const void *given, const char *type, size_t first_size, void *out, size_t size) {
    enum { LARGEST_STRUCT = 4096 };
    memory_clear(out, size);
    size_t given_size = given ? *(const size_t *)given : size;
    if (given_size < first_size || given_size > LARGEST_STRUCT)
        return INVALID("a %s has a struct_size of %zu: set it to sizeof(%s)", type, given_size, type);
    for (size_t i = size; i < given_size; i++) {
        if (!((const char *)given)[i]) continue;
        return status_new(GDBG_UNIMPLEMENTED, "a %s sets a member that came after libgdbg " GDBG_VERSION, type);
    }
    if (given) memory_copy(out, given, MIN(size, given_size));
    *(size_t *)out = size;
    return NULL;
}
