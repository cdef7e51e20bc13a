#include "base/regex.h"
#include "base/suggest.h"
#include "base/text.h"
#include "tests/support/check.h"

#include <errno.h>

static void text_grows_at_any_length_and_remembers_failure(void **state) {
    (void)state;
    for (size_t length = 0; length < 200; length++) {
        SCOPED(text) text = {0};
        text_repeat(&text, 'x', length);
        text_printf(&text, "%05d", 42);
        assert_int_equal(text.size, length + 5);
        assert_string_equal(text_string(&text) + length, "00042");
        text_truncate(&text, length + 1);
        text_repeat(&text, 'x', SIZE_MAX - 1);
        text_add(&text, "lost");
        assert_string_equal(text_string(&text) + length, "0");
        assert_fails(text_status(&text), GDBG_RESOURCE_EXHAUSTED, "memory");
    }
}

static void only_harmless_characters_are_printed_as_they_are(void **state) {
    (void)state;
    SCOPED(text) text = {0};
    static const char hostile[] = "é€\n\x1b[2J\0\x7f\xc2\x9b\xff\xe2\x82";
    text_add_printable(&text, (struct bytes){hostile, sizeof hostile - 1});
    assert_string_equal(text_string(&text), "é€\\n\\x1b[2J\\x00\\x7f\\xc2\\x9b\\xff\\xe2\\x82");
}

static void controls_of_direction_are_escaped_and_letters_are_not(void **state) {
    (void)state;
    static const uint32_t controls[] = {0x061c, 0x200e, 0x200f, 0x2028, 0x202a, 0x202e, 0x2066, 0x2069};
    for (size_t i = 0; i < ARRAY_SIZE(controls); i++) {
        char encoded[4];
        size_t size = utf8_encode(controls[i], encoded);
        SCOPED(text) shown = {0};
        text_add_printable(&shown, (struct bytes){encoded, size});
        assert_int_equal(shown.size, size * strlen("\\x00"));
    }
    const char *plain = "\u05d0\u0645\u200c\u200d\u202f"; // Hebrew, Arabic, the joiners and a narrow space
    SCOPED(text) shown = {0};
    text_add_printable(&shown, bytes_of(plain));
    assert_string_equal(text_string(&shown), plain);
}

static void utf8_round_trips_and_malformed_forms_are_refused(void **state) {
    (void)state;
    uint32_t decoded = 0;
    for (uint32_t code = 0; code <= 0x10ffff; code += code < 0x11000 ? 1 : 97) {
        char encoded[4];
        size_t size = utf8_encode(code, encoded);
        bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
        assert_int_equal(utf8_decode((struct bytes){encoded, size}, &decoded), is_surrogate ? 0 : size);
        assert_true(is_surrogate || decoded == code);
    }
    static const char *const malformed[] = {"",      "\x80", "\xc0\x80", "\xe0\x9f\xbf", "\xf4\x90\x80\x80",
                                            "\xc3(", "\xff"};
    for (size_t i = 0; i < ARRAY_SIZE(malformed); i++)
        assert_int_equal(utf8_decode(bytes_of(malformed[i]), &decoded), 0);
}

static void a_status_gains_context_and_keeps_its_first_details(void **state) {
    (void)state;
    assert_null(status_prefix((gdbg_status *)NULL, "unused"));
    AUTO(gdbg_status) status = status_prefix(status_errno(ENOENT, "file %d", 1), "loading");
    status_detail(status_detail(status, STATUS_NODE, "inner"), STATUS_NODE, "outer");
    gdbg_status *copy = status_copy(status);
    assert_string_equal(copy->details[STATUS_NODE], "inner");
    assert_fails(copy, GDBG_NOT_FOUND, "loading: file 1: No such file");
    assert_fails(status_prefix(status_no_memory(), "unseen"), GDBG_RESOURCE_EXHAUSTED, "out of memory");
    assert_string_equal(status_code_name(GDBG_DATA_LOSS), "DataLoss");
    assert_string_equal(status_code_name((gdbg_code)99), "Unknown");
}

static bool matches(const char *pattern, enum regex_anchor anchor, const char *subject) {
    AUTO(regex) regex = NULL;
    bool matched = false;
    assert_ok(regex_compile(bytes_of(pattern), anchor, &regex));
    assert_ok(regex_test(regex, bytes_of(subject), &matched));
    return matched;
}

static void regexes_obey_their_anchors(void **state) {
    (void)state;
    assert_true(matches("v\\d", REGEX_ANYWHERE, "\xff conv1/Relu"));
    assert_false(matches("x|v\\d", REGEX_FROM_START, "conv1"));
    assert_true(matches("conv", REGEX_FROM_START, "conv1"));
    assert_true(matches("", REGEX_FROM_START, ""));
}

static void regexes_find_matches_and_bound_their_work(void **state) {
    (void)state;
    AUTO(regex) regex = NULL;
    assert_fails(regex_compile(bytes_of("a("), REGEX_ANYWHERE, &regex), GDBG_INVALID_ARGUMENT, "'a('");
    assert_ok(regex_compile(bytes_of("(x)?(\\d)"), REGEX_ANYWHERE, &regex));
    struct bytes match = {0};
    assert_ok(regex_find(regex, bytes_of("1 x2"), 1, &match));
    assert_true(bytes_is(match, "x2"));

    AUTO(regex) explosive = NULL;
    assert_ok(regex_compile(bytes_of("(a+)+$"), REGEX_FROM_START, &explosive));
    struct bytes subject = bytes_of("aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa!");
    assert_fails(regex_test(explosive, subject, &(bool){false}), GDBG_RESOURCE_EXHAUSTED, "gave up");
}

static void assert_suggests(const char *wanted, const char *expected) {
    static const char *const names[] = {"x",    "y",    "hidden/Relu", "hidden/Relu_1", "import/logits",
                                        "Loss", "lose", "weights"};
    struct suggestions suggestions = {bytes_of(wanted)};
    for (size_t i = 0; i < 2 * ARRAY_SIZE(names); i++) suggestions_offer(&suggestions, names[i % ARRAY_SIZE(names)]);
    AUTO(gdbg_status) status = suggestions_attach(&suggestions, INVALID("not found"));
    assert_string_equal(status->details[STATUS_SUGGESTIONS] ? status->details[STATUS_SUGGESTIONS] : "", expected);
}

static void the_nearest_names_are_suggested_first(void **state) {
    (void)state;
    assert_suggests("hidden/Rleu", "hidden/Relu\nhidden/Relu_1");
    assert_suggests("logits", "import/logits");
    assert_suggests("model/weights", "weights");
    assert_suggests("loss", "Loss\nlose");
    assert_suggests("X", "x");
    assert_suggests("z", "");
    assert_suggests("accuracy", "");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(text_grows_at_any_length_and_remembers_failure),
        cmocka_unit_test(only_harmless_characters_are_printed_as_they_are),
        cmocka_unit_test(controls_of_direction_are_escaped_and_letters_are_not),
        cmocka_unit_test(utf8_round_trips_and_malformed_forms_are_refused),
        cmocka_unit_test(a_status_gains_context_and_keeps_its_first_details),
        cmocka_unit_test(regexes_obey_their_anchors),
        cmocka_unit_test(regexes_find_matches_and_bound_their_work),
        cmocka_unit_test(the_nearest_names_are_suggested_first),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
