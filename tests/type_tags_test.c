// No two structs, unions or enums share a tag, so a search or a C debugger finds the one that is meant.
#include "base/file.h"
#include "base/regex.h"
#include "base/strmap.h"
#include "base/text.h"
#include "tests/support/check.h"
#include "tests/support/sources.h"

static const char *const roots[] = {"include", "base", "proto", "runtime", "dumps",
                                    "src",     "ui",   "tests", "tools",   "bench"};

// Passes over strings, characters and comments, and matches the tag of a definition.
static const char tag_pattern[] = "(?:\"(?:\\\\.|[^\"\\\\\\n])*+\"|'(?:\\\\.|[^'\\\\\\n])'|//.*)(*SKIP)(*FAIL)"
                                  "|\\b(?:struct|union|enum)\\s+\\K\\w+(?=\\s*\\{)";

struct tag_census {
    struct arena arena;
    struct strmap paths; // of the first definition, by tag
    struct text faults;
};

static void tag_census_free(struct tag_census *census) {
    strmap_free(&census->paths);
    arena_free(&census->arena);
    text_free(&census->faults);
}

static void add_tags(struct tag_census *census, const char *path, struct bytes source) {
    AUTO(regex) regex = NULL;
    assert_ok(regex_compile(bytes_of(tag_pattern), REGEX_ANYWHERE, &regex));
    struct bytes tag = {0};
    for (size_t start = 0;; start = (size_t)(tag.data - source.data) + tag.size) {
        assert_ok(regex_find(regex, source, start, &tag));
        if (!tag.data) return;
        const char *first = strmap_get(&census->paths, tag);
        if (first)
            text_printf(&census->faults, "%.*s is defined in %s and in %s\n", BYTES_ARGS(tag), first, path);
        else
            assert_ok(strmap_put(&census->paths, bytes_of(arena_string(&census->arena, tag)), (void *)path));
    }
}

static void every_tag_has_one_definition(void **state) {
    (void)state;
    SCOPED(tag_census) census = {0};
    AUTO_FREE name_list sources = {0};
    for (size_t i = 0; i < ARRAY_SIZE(roots); i++) list_sources(&census.arena, roots[i], &sources);
    for (size_t i = 0; i < sources.count; i++) {
        AUTO(mapped_file) file = NULL;
        assert_ok(mapped_file_open(sources.items[i], &file));
        add_tags(&census, sources.items[i], file->bytes);
    }
    assert_string_equal(strmap_get(&census.paths, bytes_of("tag_census")), "tests/type_tags_test.c");
    assert_string_equal(text_string(&census.faults), "");
}

static void only_a_second_definition_is_a_fault(void **state) {
    (void)state;
    SCOPED(tag_census) census = {0};
    add_tags(&census, "a.h", bytes_of("struct row { int a; }; VEC(struct cell { int b; }) cells;"));
    add_tags(&census, "b.c", bytes_of("struct row *r; // struct row {\nchar q = '\"', *s = \"struct row {\";"));
    add_tags(&census, "c.c", bytes_of("static enum cell { A } c;"));
    assert_string_equal(text_string(&census.faults), "cell is defined in a.h and in c.c\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_tag_has_one_definition),
        cmocka_unit_test(only_a_second_definition_is_a_fault),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
