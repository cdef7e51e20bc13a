#include "base/regex.h"

#include "base/memory.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

enum { MATCH_STEP_LIMIT = 2000000, MATCH_HEAP_LIMIT_KB = 65536 };
enum { LEAST_NAME_STEPS = 10000, NAME_STEP_FACTOR = 16 };

struct regex {
    char *pattern;
    pcre2_code *code;
    pcre2_match_context *limits;
};

gdbg_status *regex_compile(struct bytes pattern, enum regex_anchor anchor, struct regex **out) {
    AUTO(regex) regex = NULL;
    TRY(NEW(regex, 1));
    TRY(ALLOCATED(regex->pattern = memory_string(pattern)));
    uint32_t options = PCRE2_UTF | PCRE2_MATCH_INVALID_UTF;
    if (anchor == REGEX_FROM_START) options |= PCRE2_ANCHORED;
    int error = 0;
    PCRE2_SIZE offset = 0;
    regex->code = pcre2_compile((PCRE2_SPTR)regex->pattern, pattern.size, options, &error, &offset, NULL);
    if (!regex->code) {
        PCRE2_UCHAR reason[160];
        pcre2_get_error_message(error, reason, sizeof reason);
        return INVALID("bad regex '%.*s': %s at character %zu", BYTES_ARGS(pattern), (char *)reason, offset);
    }
    TRY(ALLOCATED(regex->limits = pcre2_match_context_create(NULL)));
    pcre2_set_match_limit(regex->limits, MATCH_STEP_LIMIT);
    pcre2_set_heap_limit(regex->limits, MATCH_HEAP_LIMIT_KB);
    // No JIT: that of PCRE2 10.42 fails to match \D, \S and \W beyond ASCII.
    *out = STEAL(regex);
    return NULL;
}

void regex_free(struct regex *regex) {
    if (!regex) return;
    pcre2_match_context_free(regex->limits);
    pcre2_code_free(regex->code);
    free(regex->pattern);
    free(regex);
}

static gdbg_status *find_within(pcre2_match_context *limits, const struct regex *regex, struct bytes subject,
                                size_t start, struct bytes *out) {
    pcre2_match_data *match = pcre2_match_data_create(1, NULL);
    TRY(ALLOCATED(match));
    const char *text = subject.data ? subject.data : "";
    int result = pcre2_match(regex->code, (PCRE2_SPTR)text, subject.size, start, 0, match, limits);
    const PCRE2_SIZE *ends = pcre2_get_ovector_pointer(match);
    *out = result >= 0 && ends[0] <= ends[1] ? (struct bytes){text + ends[0], ends[1] - ends[0]} : (struct bytes){0};
    pcre2_match_data_free(match);
    if (result >= 0 || result == PCRE2_ERROR_NOMATCH) return NULL;
    PCRE2_UCHAR reason[160];
    pcre2_get_error_message(result, reason, sizeof reason);
    return status_new(GDBG_RESOURCE_EXHAUSTED, "regex '%s' gave up on '%.*s': %s", regex->pattern, BYTES_ARGS(subject),
                      (char *)reason);
}

gdbg_status *regex_find(const struct regex *regex, struct bytes subject, size_t start, struct bytes *out) {
    return find_within(regex->limits, regex, subject, start, out);
}

gdbg_status *regex_test(const struct regex *regex, struct bytes subject, bool *matched) {
    pcre2_match_context *limits = pcre2_match_context_copy(regex->limits);
    TRY(ALLOCATED(limits));
    uint64_t length = MIN(subject.size, MATCH_STEP_LIMIT);
    uint64_t steps = LEAST_NAME_STEPS + NAME_STEP_FACTOR * (length + 1) * (length + strlen(regex->pattern));
    pcre2_set_match_limit(limits, (uint32_t)MIN(steps, MATCH_STEP_LIMIT));
    struct bytes match = {0};
    gdbg_status *status = find_within(limits, regex, subject, 0, &match);
    pcre2_match_context_free(limits);
    if (!status) *matched = match.data != NULL;
    return status;
}

const char *regex_pattern(const struct regex *regex) { return regex->pattern; }
