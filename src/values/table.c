#include "src/values/table.h"

#include "base/encoding.h"
#include "base/interrupt.h"

#include <ctype.h>
#include <strings.h>

// Ends every line, the last too, with LF. Python on Windows may write CR CR LF, and DOS ends a file with Ctrl-Z.
static gdbg_status *unify_line_ends(struct text *text) {
    text_add(text, "\n");
    TRY(text_status(text));
    size_t size = 0;
    for (const char *at = text->data; *at; at++) {
        if (at[0] == '\r' && (at[1] == '\n' || (at[1] == '\r' && at[2] == '\n'))) continue;
        text->data[size++] = (char)(*at == '\r' || (*at == '\x1a' && !at[2]) ? '\n' : *at);
    }
    text_truncate(text, size);
    return NULL;
}

// Among strings there are none, since any line may be one of them.
static bool is_comment(const char *line, bool numeric) {
    return numeric && line[0] == '#' && strchr(" \t\n#", line[1]);
}

// Whether a run of blanks, which lies between the characters `before` and `after`, could be what separates cells.
static bool blanks_separate(char before, char after, bool line_has_comma) {
    if (strchr(",;|", before) || strchr(",;|\n", after)) return false;
    return !line_has_comma || (strchr("0123456789\"", before) && strchr("0123456789-+\"", after));
}

// The separator that one line suggests, or NUL. A comma may be a decimal mark, so the others go before it.
static char separator_in_line(const char *line, bool numeric) {
    static const char by_rank[] = "\0, |;\t";
    bool quoted = false, has_comma = line[strcspn(line, ",\n")] == ',';
    size_t best = 0;
    for (const char *at = line + strspn(line, " \t"); *at != '\n';) {
        size_t blanks = strspn(at, " \t");
        char candidate = *at;
        if (blanks) {
            bool tab = memchr(at, '\t', blanks), separates = blanks_separate(at[-1], at[blanks], has_comma && !tab);
            candidate = (char)(separates && tab ? '\t' : separates && numeric ? ' ' : '\n');
        }
        quoted ^= candidate == '"';
        const char *rank = strchr(by_rank + 1, candidate);
        if (rank && !quoted) best = MAX(best, (size_t)(rank - by_rank));
        at += MAX(blanks, 1);
    }
    return by_rank[best];
}

// Titles and notes are at the edges, so the lines vote.
static char choose_separator(const char *text, bool numeric) {
    size_t votes[128] = {0};
    char best = '\0';
    for (const char *line = text; *line; line = strchr(line, '\n') + 1) {
        bool has_digit = line[strcspn(line, "0123456789\n")] != '\n', worded = isalpha((unsigned char)*line);
        if (is_comment(line, numeric) || line[strspn(line, " \t")] == '\n') continue;
        char separator = separator_in_line(line, numeric);
        // A line of numbers outweighs any of words.
        votes[(int)separator] += numeric && has_digit && !worded ? 1000 : 1;
        if (votes[(int)separator] >= votes[(int)best]) best = separator;
    }
    return best;
}

struct cell_splitter {
    char *at;
    size_t line, blank_line;
    char ends[4];   // the characters that end a cell
    char blanks[3]; // those that are dropped around it
};

// Removes the quotes in place.
static gdbg_status *read_quoted(struct cell_splitter *splitter, struct bytes *cell) {
    size_t first_line = splitter->line;
    char *to = splitter->at, *at = to + 1;
    cell->data = to;
    for (; at[0] != '"' || at[1] == '"'; at += *at == '"' ? 2 : 1) {
        if (!*at) return INVALID("line %zu: a quote is opened and never closed", first_line);
        splitter->line += *at == '\n';
        *to++ = *at;
    }
    cell->size = (size_t)(to - cell->data);
    splitter->at = at + 1;
    char next = splitter->at[strspn(splitter->at, splitter->blanks)];
    if (strchr(splitter->ends, *splitter->at) || strchr(splitter->ends, next)) return NULL;
    return INVALID("line %zu: text follows the quoted \"%.*s\"; put all of the cell in the quotes", splitter->line,
                   BYTES_ARGS(*cell));
}

static gdbg_status *read_cell(struct cell_splitter *splitter, struct bytes *cell) {
    splitter->at += strspn(splitter->at, splitter->blanks);
    if (*splitter->at == '"') {
        TRY(read_quoted(splitter, cell));
    } else {
        *cell = (struct bytes){splitter->at, strcspn(splitter->at, splitter->ends)};
        splitter->at += cell->size;
        while (cell->size && strchr(splitter->blanks, cell->data[cell->size - 1])) cell->size--;
    }
    splitter->at += strspn(splitter->at, splitter->blanks);
    return NULL;
}

static gdbg_status *read_row(struct cell_splitter *splitter, struct csv_table *table) {
    struct csv_row row = {.line = splitter->line, .blank_above = splitter->blank_line};
    splitter->blank_line = 0;
    for (bool more = true; more; row.width++) {
        struct bytes cell = {0};
        TRY(read_cell(splitter, &cell));
        TRY(VEC_PUSH(&table->cells, cell));
        more = *splitter->at != '\n';
        if (more && table->separator != ' ') splitter->at++;
    }
    return VEC_PUSH(&table->rows, row);
}

gdbg_status *table_parse(struct bytes contents, bool numeric, struct csv_table *table) {
    TRY(encoding_decode(contents, &table->text));
    TRY(unify_line_ends(&table->text));
    struct cell_splitter splitter = {table->text.data, 1};
    bool declared = strncasecmp(splitter.at, "sep=", 4) == 0 && strcspn(splitter.at, "\n") == 5; // for Excel
    char separator = table->separator = (char)(declared ? splitter.at[4] : choose_separator(splitter.at, numeric));
    memcpy(splitter.ends, (char[]){'\n', separator, separator == ' ' ? '\t' : '\0'}, 3);
    memcpy(splitter.blanks, (char[]){' ', separator == '\t' ? '\0' : '\t'}, 2);
    for (; *splitter.at; splitter.at = strchr(splitter.at, '\n') + 1, splitter.line++) {
        TRY(interrupt_check());
        if (splitter.at[strspn(splitter.at, " \t")] == '\n')
            splitter.blank_line = splitter.line;
        else if (!is_comment(splitter.at, numeric) && !(declared && splitter.line == 1))
            TRY(read_row(&splitter, table));
    }
    struct bytes *cells = table->cells.items;
    for (size_t i = 0; i < table->rows.count; cells += table->rows.items[i++].width) table->rows.items[i].cells = cells;
    return NULL;
}

void csv_table_free(struct csv_table *table) {
    text_free(&table->text);
    free(table->cells.items);
    free(table->rows.items);
}
