#include "src/values/table.h"

#include <ctype.h>
#include <strings.h>

static gdbg_status *decode_utf16(struct bytes contents, bool big_endian, struct text *text) {
    const uint8_t *bytes = (const uint8_t *)contents.data;
    if (contents.size % 2) return INVALID("the UTF-16 text ends in the middle of a character");
    uint32_t high = 0; // the first half of a surrogate pair
    for (size_t at = 0; at < contents.size; at += 2) {
        uint32_t code = (uint32_t)bytes[at + !big_endian] << 8 | bytes[at + big_endian];
        if (high && code >> 10 == 0x37) code = 0x10000 + ((high & 0x3ff) << 10 | (code & 0x3ff));
        high = code >> 10 == 0x36 ? code : 0;
        char encoded[4];
        if (!high) text_append(text, encoded, utf8_encode(code, encoded));
    }
    return NULL;
}

// Gives UTF-8 whose lines end in LF.
static gdbg_status *decode_text(struct bytes contents, struct text *text) {
    bool big_endian = bytes_start_with(contents, bytes_of("\xfe\xff")) || (contents.size > 1 && !contents.data[0]);
    bool little_endian = bytes_start_with(contents, bytes_of("\xff\xfe")) || (contents.size > 1 && !contents.data[1]);
    if (big_endian || little_endian) {
        TRY(decode_utf16(contents, big_endian, text));
    } else {
        text_append(text, contents.data, contents.size);
    }
    text_add(text, "\n");
    TRY(text_status(text));
    if (memchr(text->data, '\0', text->size)) return INVALID("not a text file; export it as CSV");
    size_t size = 0;
    for (const char *at = text->data + (strncmp(text->data, "\xef\xbb\xbf", 3) == 0 ? 3 : 0); *at; at++) {
        if (at[0] == '\r' && at[1] == '\n') continue;
        text->data[size++] = (char)(*at == '\r' || *at == '\x1a' ? '\n' : *at); // DOS ends a file with Ctrl-Z
    }
    text_truncate(text, size);
    return NULL;
}

static bool is_comment(const char *line) { return line[0] == '#' && strchr(" \t\n#", line[1]); }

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
        if (is_comment(line) || line[strspn(line, " \t")] == '\n') continue;
        char separator = separator_in_line(line, numeric);
        // A line of numbers outweighs any of words.
        votes[(int)separator] += numeric && has_digit && !worded ? 1000 : 1;
        if (votes[(int)separator] >= votes[(int)best]) best = separator;
    }
    return best;
}

struct splitter {
    char *at;
    size_t line;
    char ends[4];   // the characters that end a cell
    char blanks[3]; // those that are dropped around it
};

// Removes the quotes in place.
static gdbg_status *read_quoted(struct splitter *splitter, struct bytes *cell) {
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

static gdbg_status *read_cell(struct splitter *splitter, struct bytes *cell) {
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

static gdbg_status *read_row(struct splitter *splitter, struct table *table) {
    struct row row = {.line = splitter->line};
    for (bool more = true; more; row.width++) {
        struct bytes cell = {0};
        TRY(read_cell(splitter, &cell));
        TRY(VEC_PUSH(&table->cells, cell));
        more = *splitter->at != '\n';
        if (more && table->separator != ' ') splitter->at++;
    }
    return VEC_PUSH(&table->rows, row);
}

gdbg_status *table_parse(struct bytes contents, bool numeric, struct table *table) {
    TRY(decode_text(contents, &table->text));
    struct splitter splitter = {table->text.data, 1};
    bool declared = strncasecmp(splitter.at, "sep=", 4) == 0 && strcspn(splitter.at, "\n") == 5; // for Excel
    char separator = table->separator = (char)(declared ? splitter.at[4] : choose_separator(splitter.at, numeric));
    memcpy(splitter.ends, (char[]){'\n', separator, separator == ' ' ? '\t' : '\0'}, 3);
    memcpy(splitter.blanks, (char[]){' ', separator == '\t' ? '\0' : '\t'}, 2);
    for (; *splitter.at; splitter.at = strchr(splitter.at, '\n') + 1, splitter.line++) {
        bool blank = splitter.at[strspn(splitter.at, " \t")] == '\n';
        if (!blank && !is_comment(splitter.at) && !(declared && splitter.line == 1)) TRY(read_row(&splitter, table));
    }
    struct bytes *cells = table->cells.items;
    for (size_t i = 0; i < table->rows.count; cells += table->rows.items[i++].width) table->rows.items[i].cells = cells;
    return NULL;
}

void table_free(struct table *table) {
    text_free(&table->text);
    free(table->cells.items);
    free(table->rows.items);
}
