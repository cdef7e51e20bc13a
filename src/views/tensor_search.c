#include "src/views/tensor_search.h"

#include "runtime/graph/names.h"
#include "runtime/graph/titles.h"

enum word_reading { READ_AS_OP, READ_AS_LAYER, READ_AS_PART, READ_AS_REGEX };

struct word_search {
    const char *word;
    struct regex *regex; // NULL if the word is none
    struct text name;
};

static void word_search_free(struct word_search *search) {
    regex_free(search->regex);
    text_free(&search->name);
}

// A leading * is the shell's way to say "anywhere", and no regex.
static gdbg_status *compile_word(struct word_search *search) {
    text_printf(&search->name, "(?i)%s", search->word + strspn(search->word, "*"));
    TRY(text_status(&search->name));
    AUTO(gdbg_status) error = regex_compile(text_bytes(&search->name), REGEX_ANYWHERE, &search->regex);
    return error && error->code == GDBG_RESOURCE_EXHAUSTED ? STEAL(error) : NULL;
}

// Whether the word is a whole part of the path, or several in a row.
static bool has_part(const char *path, char separator, const char *word) {
    for (const char *found = path; found && *word && (found = strstr(found, word)); found++) {
        char next = found[strlen(word)];
        if ((found == path || found[-1] == separator) && (!next || next == separator)) return true;
    }
    return false;
}

static gdbg_status *test_tensor(struct word_search *search, enum word_reading reading, struct edge tensor, bool *fits) {
    const struct node *node = tensor.node;
    *fits = reading == READ_AS_OP && strcmp(node->op->name, search->word) == 0;
    if (reading == READ_AS_LAYER)
        *fits = has_part(node->name, '/', search->word) || has_part(node->scope, '.', search->word);
    if (reading <= READ_AS_LAYER) return NULL;
    text_truncate(&search->name, 0);
    text_add_edge_name(&search->name, tensor);
    TRY(text_status(&search->name));
    const char *const names[] = {text_string(&search->name), node->name, node->op->name, node->scope, edge_key(tensor)};
    for (size_t i = 0; !*fits && i < ARRAY_SIZE(names); i++) {
        if (names[i] && reading == READ_AS_PART) *fits = strcasestr(names[i], search->word) != NULL;
        if (names[i] && reading == READ_AS_REGEX && search->regex)
            TRY(regex_test(search->regex, bytes_of(names[i]), fits));
    }
    return NULL;
}

gdbg_status *tensor_search(const struct dump *dump, const char *word, index_list *entries, const char **reading) {
    SCOPED(word_search) search = {word};
    TRY(compile_word(&search));
    enum word_reading chosen = READ_AS_OP;
    for (bool fits = false; chosen < READ_AS_REGEX; chosen++) {
        for (size_t i = 0; !fits && i < dump->entries.count; i++)
            TRY(test_tensor(&search, chosen, dump->entries.items[i].tensor, &fits));
        if (fits) break;
    }
    size_t kept = 0;
    for (size_t i = 0; i < entries->count; i++) {
        bool fits = false;
        TRY(test_tensor(&search, chosen, dump->entries.items[entries->items[i]].tensor, &fits));
        if (fits) entries->items[kept++] = entries->items[i];
    }
    entries->count = kept;
    *reading = chosen == READ_AS_OP ? "of the op" : chosen == READ_AS_LAYER ? "in" : "matching";
    return NULL;
}
