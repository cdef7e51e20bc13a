#include "base/notifier_once.h"

static void pass_notice(void *context, const char *prose) {
    struct notifier_once *once = context;
    if (strmap_get(&once->said, bytes_of(prose))) return;
    once->next->notice(once->next->context, prose);
    char *copy = arena_string(&once->arena, bytes_of(prose));
    if (copy) status_free(strmap_put(&once->said, bytes_of(copy), copy)); // at worst it is said again
}

static void pass_output(void *context, struct bytes text) {
    const struct notifier *next = ((const struct notifier_once *)context)->next;
    next->output(next->context, text);
}

static void pass_progress(void *context, const char *line) {
    const struct notifier *next = ((const struct notifier_once *)context)->next;
    next->progress(next->context, line);
}

void notifier_once_init(struct notifier_once *once, const struct notifier *next) {
    *once = (struct notifier_once){{pass_notice, pass_output, pass_progress, once, next->interrupt}, next};
}

void notifier_once_free(struct notifier_once *once) {
    strmap_free(&once->said);
    arena_free(&once->arena);
}
