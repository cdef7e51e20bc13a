#include "tests/support/scanner.h"

#include <ctype.h>
#include <stdlib.h>

char scan_peek(struct scanner *scanner) {
    for (;;) {
        while (isspace((unsigned char)*scanner->at)) scanner->at++;
        if (*scanner->at != '#') return *scanner->at;
        scanner->at = strchrnul(scanner->at, '\n');
    }
}

bool scan_take(struct scanner *scanner, char c) {
    if (scan_peek(scanner) != c) return false;
    scanner->at++;
    return true;
}

bool scan_take_word(struct scanner *scanner, const char *word) {
    struct scanner ahead = *scanner;
    if (!bytes_is(scan_word(&ahead), word)) return false;
    *scanner = ahead;
    return true;
}

void scan_expect(struct scanner *scanner, char c) {
    char problem[] = "expected ?";
    problem[sizeof problem - 2] = c;
    if (!scan_take(scanner, c)) scan_fail(scanner, problem);
}

struct bytes scan_word(struct scanner *scanner) {
    scan_peek(scanner);
    const char *start = scanner->at;
    while (*scanner->at && (isalnum((unsigned char)*scanner->at) || strchr("_/.", *scanner->at))) scanner->at++;
    return (struct bytes){start, (size_t)(scanner->at - start)};
}

bool scan_is_at_word_before(const struct scanner *scanner, char c) {
    struct scanner ahead = *scanner;
    return scan_word(&ahead).size && scan_peek(&ahead) == c;
}

double scan_double(struct scanner *scanner) {
    scan_peek(scanner);
    char *end = NULL;
    double value = strtod(scanner->at, &end);
    if (end == scanner->at) scan_fail(scanner, "expected a number");
    scanner->at = end;
    return value;
}

bool scan_more(struct scanner *scanner, char close) {
    scan_take(scanner, ',');
    if (!scan_peek(scanner)) scan_expect(scanner, close);
    return !scan_take(scanner, close);
}

int scan_line(const struct scanner *scanner) {
    int line = scanner->first_line;
    for (const char *c = scanner->start; c < scanner->at; c++) line += *c == '\n';
    return line;
}

void scan_fail(const struct scanner *scanner, const char *problem) {
    int rest = (int)MIN(strcspn(scanner->at, "\n"), 40);
    check_failed(scanner->file, scan_line(scanner), "%s, before \"%.*s\"", problem, rest, scanner->at);
}
