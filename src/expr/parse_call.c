// Arguments, and how they are matched with a function's parameters.
#include "base/suggest.h"
#include "src/expr/parser.h"

struct parameter {
    char name[16];
    bool optional, gathers, takes_items;
    const char *fallback; // the integer that it is when left out, or NULL
    struct term *value;
};

struct argument_binding {
    const struct function *function;
    struct parameter parameters[MOST_PARAMETERS];
    size_t count;
    struct terms positional;
};

static void argument_binding_free(struct argument_binding *binding) { terms_free(&binding->positional); }

static void read_parameters(struct argument_binding *binding) {
    for (const char *at = binding->function->parameters; *at; at += *at == ' ') {
        struct parameter *parameter = &binding->parameters[binding->count++];
        size_t length = strcspn(at, " ?.[=");
        memcpy(parameter->name, at, MIN(length, sizeof parameter->name - 1));
        parameter->gathers = at[length] == '.';
        parameter->takes_items = at[length] == '[';
        parameter->fallback = at[length] == '=' ? at + length + 1 : NULL;
        at += strcspn(at, " ");
        parameter->optional = at[-1] == '?';
    }
}

// Moves past `name=` if that is next, and returns the name; otherwise an empty one.
static struct bytes accept_keyword(struct expr_parser *parser) {
    struct expr_parser ahead = *parser;
    struct bytes name = parser_peek_name(&ahead);
    parser_advance(&ahead, name.size);
    if (!name.size || ahead.at[0] != '=' || ahead.at[1] == '=' || ahead.at[1] == '~') return (struct bytes){0};
    parser_advance(&ahead, 1);
    *parser = ahead;
    return name;
}

static gdbg_status *bind_keyword(struct argument_binding *binding, struct bytes keyword, struct term *value) {
    struct suggestions near = {.wanted = keyword};
    for (size_t i = 0; i < binding->count; i++) {
        struct parameter *parameter = &binding->parameters[i];
        suggestions_offer(&near, parameter->name);
        if (!bytes_is(keyword, parameter->name)) continue;
        if (parameter->value || i < binding->positional.list.count) return INVALID("this argument is given twice");
        parameter->value = value;
        return NULL;
    }
    return suggestions_attach(&near, INVALID("%s has no such parameter", binding->function->name));
}

static gdbg_status *parse_arguments(struct expr_parser *parser, struct argument_binding *binding) {
    for (bool comma = true, keywords = false; !parser_accept(parser, ")"); comma = parser_accept(parser, ",")) {
        if (!comma) return parser_expected(parser, "a comma or )");
        struct bytes keyword = accept_keyword(parser);
        if (keywords && !keyword.size)
            return parser_expected(parser, "name=value, since an earlier argument has a name");
        keywords = keyword.size;
        struct term *value = NULL;
        TRY(parse_expression(parser, &value));
        TRY(keywords ? expr_blame(parser->expr, keyword, bind_keyword(binding, keyword, value))
                     : VEC_PUSH(&binding->positional.list, value));
    }
    return NULL;
}

static gdbg_status *bind_positional(struct expr_parser *parser, struct argument_binding *binding) {
    struct term **values = binding->positional.list.items;
    size_t count = binding->positional.list.count, last = binding->count - 1;
    for (size_t i = 0; i < MIN(count, binding->count); i++) binding->parameters[i].value = values[i];
    if (count <= binding->count) return NULL;
    if (!binding->parameters[last].gathers) {
        return INVALID("%s takes at most %zu argument%s, not %zu", binding->function->name, last + 1, last ? "s" : "",
                       count);
    }
    struct term tuple = {TERM_SEQUENCE, FORM_TUPLE, .children = values + last, .child_count = count - last};
    return parser_add(parser, values[last]->source.data, tuple, &binding->parameters[last].value);
}

static gdbg_status *bind_fallbacks(struct expr_parser *parser, const char *start, struct argument_binding *binding) {
    for (struct parameter *each = binding->parameters; each < binding->parameters + binding->count; each++) {
        if (each->fallback && !each->value)
            TRY(parser_add_integer(parser, start, strtol(each->fallback, NULL, 10), &each->value));
    }
    return NULL;
}

// Leaves out each argument that is None.
static gdbg_status *collect(const struct argument_binding *binding, struct term *arguments[MOST_PARAMETERS]) {
    const char *function = binding->function->name;
    for (size_t i = 0; i < binding->count; i++) {
        const struct parameter *parameter = &binding->parameters[i];
        arguments[i] = parameter->value && !term_is_none(parameter->value) ? parameter->value : NULL;
        if (!arguments[i] && !parameter->optional) return INVALID("%s needs a value for %s", function, parameter->name);
        if (arguments[i] && parameter->takes_items && arguments[i]->kind != TERM_SEQUENCE) {
            return INVALID("the arrays go in a list, as in %s([a, b])", function);
        }
    }
    return NULL;
}

gdbg_status *parse_call(struct expr_parser *parser, const char *start, const struct function *function,
                        struct term *receiver, struct term **out) {
    SCOPED(argument_binding) binding = {function};
    read_parameters(&binding);
    if (receiver) TRY(VEC_PUSH(&binding.positional.list, receiver));
    TRY(parse_arguments(parser, &binding));
    struct bytes source = parser_span(parser, start);
    struct term *arguments[MOST_PARAMETERS] = {0};
    TRY(expr_blame(parser->expr, source, bind_positional(parser, &binding)));
    TRY(bind_fallbacks(parser, start, &binding));
    TRY(expr_blame(parser->expr, source, collect(&binding, arguments)));
    struct term call = {binding.parameters[0].takes_items ? TERM_JOIN : TERM_CALL, .children = arguments,
                        .child_count = binding.count, .function = function};
    return parser_add(parser, start, call, out);
}
