// Prints the completion script for bash or zsh, from the tables that drive the parser.
#include "src/commands/command.h"
#include "ui/program/arguments.h"

static bool takes_path(const struct flag_def *flag) {
    static const char *const names[] = {"F.npz", "FILE", "DIR", "P"};
    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        if (strcmp(flag->value, names[i]) == 0) return true;
    }
    return false;
}

// The words that a flag's value can be, or start with, between spaces.
static void put_choices(const struct flag_def *flag) {
    if (strcmp(flag->name, "ui") == 0) fputs("curses readline", stdout);
    if (strcmp(flag->name, "device") == 0) fputs("CPU:0 GPU:0", stdout);
    struct bytes previous = {0};
    for (size_t i = 0; flag->kind == FLAG_COMMAND && command_at(i); i++) {
        struct bytes word = {command_at(i)->name, strcspn(command_at(i)->name, " ")};
        if (!bytes_equal(word, previous)) printf("%s%.*s", i ? " " : "", BYTES_ARGS(word));
        previous = word;
    }
}

static void put_bash(void) {
    puts("# bash completion for gdbg\n"
         "_gdbg() {\n"
         "    local word=${COMP_WORDS[COMP_CWORD]} words=\n"
         "    COMPREPLY=()\n"
         "    case ${COMP_WORDS[COMP_CWORD - 1]} in");
    for (const struct flag_def *flag = NULL; (flag = arguments_next_flag(flag));) {
        if (!flag->value) continue;
        printf("    %s%s) ", flag_dashes(flag), flag->name);
        if (takes_path(flag)) {
            puts("return ;;");
            continue;
        }
        fputs("words='", stdout);
        put_choices(flag);
        puts("' ;;");
    }
    fputs("    *)\n"
          "        if ((COMP_CWORD == 1)); then\n"
          "            words='",
          stdout);
    for (const struct action_def *action = NULL; (action = arguments_next_action(action));) printf("%s ", action->name);
    puts("--help --version'\n"
         "        elif [[ $word != -* ]]; then\n"
         "            return\n"
         "        fi\n"
         "        case ${COMP_WORDS[1]} in");
    for (const struct action_def *action = NULL; (action = arguments_next_action(action));) {
        printf("        %s) words+='", action->name);
        for (const struct flag_def *flag = NULL; (flag = arguments_next_flag(flag));) {
            if (flag_applies(flag, action)) printf(" %s%s", flag_dashes(flag), flag->name);
        }
        puts("' ;;");
    }
    puts("        esac\n"
         "        ;;\n"
         "    esac\n"
         "    compopt +o default 2>/dev/null\n"
         "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$word\")\n"
         "}\n"
         "complete -o default -F _gdbg gdbg");
}

// For the inside of a quoted specification.
static void put_zsh_text(const char *text) {
    for (; *text; text++) {
        if (*text == '\'')
            fputs("'\\''", stdout);
        else
            printf(strchr("[]:\\", *text) ? "\\%c" : "%c", *text);
    }
}

static void put_zsh_flag(const struct flag_def *flag) {
    bool repeats = flag->kind == FLAG_STRINGS || flag->kind == FLAG_COMMAND || flag->kind == FLAG_SCRIPT;
    printf(" \\\n        '%s%s%s[", repeats ? "*" : "", flag_dashes(flag), flag->name);
    put_zsh_text(flag->help);
    putchar(']');
    if (flag->value && takes_path(flag)) {
        printf(":%s:_files", flag->value);
    } else if (flag->value) {
        printf(":%s:{compadd -- ", flag->value);
        put_choices(flag);
        putchar('}');
    }
    putchar('\'');
}

static void put_zsh(void) {
    puts("#compdef gdbg\n"
         "if ((CURRENT == 2)); then\n"
         "    local -a actions=(");
    for (const struct action_def *action = NULL; (action = arguments_next_action(action));) {
        printf("        '%s:", action->name);
        put_zsh_text(action->help);
        puts("'");
    }
    puts("    )\n"
         "    _describe action actions\n"
         "    return\n"
         "fi\n"
         "shift words\n"
         "((CURRENT--))\n"
         "case $words[1] in");
    for (const struct action_def *action = NULL; (action = arguments_next_action(action));) {
        printf("%s)\n    _arguments", action->name);
        for (const struct flag_def *flag = NULL; (flag = arguments_next_flag(flag));) {
            if (flag_applies(flag, action)) put_zsh_flag(flag);
        }
        if (*action->operand) printf(" \\\n        '*:%s:_files'", action->operand);
        puts("\n    ;;");
    }
    puts("esac");
}

int main(int argc, char **argv) {
    bool is_bash = argc == 2 && strcmp(argv[1], "bash") == 0, is_zsh = argc == 2 && strcmp(argv[1], "zsh") == 0;
    if (is_bash) put_bash();
    if (is_zsh) put_zsh();
    if (!is_bash && !is_zsh) fputs("usage: write_completion bash|zsh\n", stderr);
    return fflush(stdout) != 0 || !(is_bash || is_zsh);
}
