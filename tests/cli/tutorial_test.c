// The tutorial's transcripts are what gdbg prints. "..." stands for any lines. Numbers with a fraction may differ,
// since they are times, or depend on how the processor rounds.
#include "base/file.h"
#include "base/memory.h"
#include "base/regex.h"
#include "base/text.h"
#include "tests/support/program.h"

#include <ctype.h>

enum { MOST_WORDS = 64 };

// One start of gdbg, with the commands typed at its prompt.
struct transcript {
    const char *words[MOST_WORDS];
    size_t count;
    bool has_commands;
    struct text pattern;
};

static void add_word(struct transcript *transcript, const char *word) {
    assert_true(transcript->count + 1 < MOST_WORDS);
    transcript->words[transcript->count++] = word;
}

static void add_line_pattern(struct text *pattern, const char *line) {
    if (strcmp(line, "...") == 0) {
        text_add(pattern, "(?:.*\\n)*?");
        return;
    }
    text_add(pattern, " *");
    for (line += strspn(line, " "); *line;) {
        size_t digits = strspn(line, "0123456789");
        if (digits && line[digits] == '.' && isdigit((unsigned char)line[digits + 1])) {
            text_add(pattern, "[0-9.e+-]+");
            line += strspn(line, "0123456789.");
        } else if (*line == ' ') {
            text_add(pattern, " +");
            line += strspn(line, " ");
        } else {
            text_printf(pattern, "\\x%02x", (unsigned char)*line++);
        }
    }
    text_add(pattern, " *\\n");
}

static void check_transcript(struct transcript *transcript) {
    if (transcript->count == 0) return;
    struct outcome outcome = program_run(transcript->words, "");
    assert_int_equal(outcome.status, 0);
    AUTO(regex) regex = NULL;
    text_add(&transcript->pattern, "\\z");
    assert_ok(regex_compile(text_bytes(&transcript->pattern), REGEX_FROM_START, &regex));
    bool matches = false;
    assert_ok(regex_test(regex, bytes_of(outcome.out), &matches));
    if (!matches) check_failed(__FILE__, __LINE__, "the tutorial does not show what gdbg printed:\n%s", outcome.out);
    text_free(&transcript->pattern);
    *transcript = (struct transcript){0};
}

static char *after(char *line, const char *prefix) {
    return strncmp(line, prefix, strlen(prefix)) == 0 ? line + strlen(prefix) : NULL;
}

static char *after_prompt(char *line) {
    char *end = after(line, "gdbg (") ? strstr(line, ")> ") : NULL;
    return end ? end + strlen(")> ") : after(line, "gdbg> ");
}

static void every_transcript_holds(void **state) {
    (void)state;
    AUTO(mapped_file) file = NULL;
    assert_ok(mapped_file_open("docs/tutorial.md", &file));
    AUTO_FREE char *page = memory_string(file->bytes);
    struct transcript transcript = {0};
    bool inside = false;
    int starts = 0;
    for (char *rest = page, *line = NULL; (line = strsep(&rest, "\n"));) {
        char *words = after(line, "$ gdbg "), *command = after_prompt(line);
        if (after(line, "```")) {
            inside = !inside;
        } else if (words) {
            check_transcript(&transcript);
            for (starts++; words;) add_word(&transcript, strsep(&words, " "));
        } else if (command) {
            if (!transcript.has_commands) add_word(&transcript, "--batch");
            transcript.has_commands = true;
            add_word(&transcript, "-ex");
            add_word(&transcript, command);
        } else if (inside) {
            add_line_pattern(&transcript.pattern, line);
        }
    }
    check_transcript(&transcript);
    assert_int_equal(starts, 3);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_transcript_holds)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
