#include "tests/fuzz/phrases.h"

#include "tests/support/check.h"

#define WORD_ENDS " \n[]"

typedef VEC(struct bytes) phrase_list;

static struct arena arena;
static phrase_list lines, words;

static void split(const char *text, const char *separators, phrase_list *out) {
    while (*(text += strspn(text, separators))) {
        struct bytes part = {text, strcspn(text, separators)};
        assert_ok(VEC_PUSH(out, part));
        text += part.size;
    }
}

void phrases_learn(struct bytes script) {
    const char *copy = arena_string(&arena, script);
    assert_ok(ALLOCATED(copy));
    split(copy, "\n", &lines);
    split(copy, WORD_ENDS, &words);
}

static struct bytes pick_word(struct dice *dice) {
    static const char *const odd_words[] = {
        "0",   "1",  "2",   "-1",     "7",       "1000000", "2147483648", "9223372036854775807", "1e308",
        "nan", "[]", "[0]", "[::-1]", "[-9:,0]", "''",      ".*",         "zeros[0,3]"};
    if (words.count && dice_roll(dice, 4)) return words.items[dice_roll(dice, words.count)];
    return bytes_of(odd_words[dice_roll(dice, ARRAY_SIZE(odd_words))]);
}

void phrases_mutate(struct dice *dice, struct bytes script, struct text *out) {
    bool by_line = lines.count && dice_roll(dice, 2);
    const char *separators = by_line ? "\n" : " \n";
    size_t end = dice_roll(dice, script.size + 1);
    while (end < script.size && !strchr(separators, script.data[end])) end++;
    size_t start = end;
    bool replaces = !dice_roll(dice, by_line ? 4 : 2);
    while (replaces && start && !strchr(separators, script.data[start - 1])) start--;

    struct bytes phrase = by_line ? lines.items[dice_roll(dice, lines.count)] : pick_word(dice);
    text_append(out, script.data, start);
    if (!replaces) text_append(out, separators, 1);
    text_append(out, phrase.data, phrase.size);
    text_append(out, script.data + end, script.size - end);
}
