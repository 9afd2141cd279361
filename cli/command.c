#include "cli/command.h"

#include <getopt.h>
#include <stdio.h>
#include <string.h>

#include "present/text.h"

static const hf_option HELP = {"help", .help = "Show this help"};

/* getopt_long's codes: an operand, and the first of our options. */
enum { OPERAND = 1, FIRST_OPTION = 256 };
enum { HELP_COLUMNS = 80 };

void hf_say(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *printable = hf_text_printable(text);
    fflush(stdout);
    fprintf(stderr, "heapfleet: %s\n", printable);
}

const char *hf_argument(const hf_arguments *arguments, const char *name) {
    return g_hash_table_lookup(arguments->values, name);
}

static GPtrArray *all_options(const hf_command *command) {
    GPtrArray *options = g_ptr_array_new();
    for (const hf_option *const *list = command->options; list && *list; list++)
        for (const hf_option *option = *list; option->name; option++) g_ptr_array_add(options, (void *)option);
    g_ptr_array_add(options, (void *)&HELP);
    return options;
}

static char *spelling(const hf_option *option) { return g_strjoin(" ", option->name, option->value, NULL); }

/* Continues a line that has reached `indent`, and breaks it between words. */
static void print_wrapped(const char *text, int indent) {
    g_auto(GStrv) words = g_strsplit(text, " ", 0);
    int column = indent;
    for (char **word = words; *word; word++) {
        if (column > indent && column + 1 + (int)strlen(*word) > HELP_COLUMNS) column = printf("\n%*s", indent, "") - 1;
        column += printf(" %s", *word);
    }
    putchar('\n');
}

static void print_help(const hf_command *command, const GPtrArray *options) {
    printf("Usage: heapfleet %s [OPTION...]%s%s\n\n%s.\n\nOptions:\n", command->name, *command->operands ? " " : "",
           command->operands, command->summary);
    int width = 0;
    for (guint i = 0; i < options->len; i++) {
        g_autofree char *text = spelling(options->pdata[i]);
        width = MAX(width, (int)strlen(text));
    }
    for (guint i = 0; i < options->len; i++) {
        const hf_option *option = options->pdata[i];
        g_autofree char *text = spelling(option);
        print_wrapped(option->help, printf("  --%-*s ", width, text));
    }
    if (command->details) printf("\n%s%s", command->details, g_str_has_suffix(command->details, "\n") ? "" : "\n");
}

static struct option *getopt_table(const GPtrArray *options) {
    struct option *table = g_new0(struct option, options->len + 1);
    for (guint i = 0; i < options->len; i++) {
        const hf_option *option = options->pdata[i];
        table[i] = (struct option){option->name, option->value ? required_argument : no_argument,
                                   .val = FIRST_OPTION + (int)i};
    }
    return table;
}

static int take_option(hf_arguments *arguments, const hf_option *option, const char *value) {
    const char *earlier = hf_argument(arguments, option->name);
    if (value && !*value) return hf_refuse("--%s is empty; it needs %s", option->name, option->value);
    if (earlier && value && !option->is_list) return hf_refuse("--%s is given more than once", option->name);
    char *text = earlier && value ? g_strjoin(",", earlier, value, NULL) : g_strdup(value ? value : "");
    g_hash_table_insert(arguments->values, (void *)option->name, text);
    return 0;
}

static int refuse_option(const hf_command *command, const GPtrArray *options, const char *given) {
    if (optopt < FIRST_OPTION) return hf_refuse("unknown option %s; see `heapfleet %s --help`", given, command->name);
    const hf_option *option = options->pdata[optopt - FIRST_OPTION];
    return option->value ? hf_refuse("--%s needs a value: %s", option->name, option->value)
                         : hf_refuse("--%s takes no value", option->name);
}

static int parse(hf_arguments *arguments, const GPtrArray *options, int argc, char **argv) {
    struct option *table = getopt_table(options);
    const char *letters = arguments->command->options_come_first ? "+:h" : "-:h";
    int failure = 0;
    for (int at = optind, code; !failure && (code = getopt_long(argc, argv, letters, table, NULL)) != -1; at = optind) {
        if (code == OPERAND)
            arguments->operands[arguments->operand_count++] = optarg;
        else if (code == 'h')
            failure = take_option(arguments, &HELP, NULL);
        else if (code >= FIRST_OPTION)
            failure = take_option(arguments, options->pdata[code - FIRST_OPTION], optarg);
        else
            failure = refuse_option(arguments->command, options, argv[at]);
    }
    g_free(table);
    while (optind < argc) arguments->operands[arguments->operand_count++] = argv[optind++];
    return failure;
}

static int check_operands(const hf_arguments *arguments) {
    const hf_command *command = arguments->command;
    if (arguments->operand_count < command->min_operands)
        return hf_refuse("%s needs %s; see `heapfleet %s --help`", command->name, command->operands, command->name);
    if (arguments->operand_count > command->max_operands)
        return hf_refuse("unexpected argument %s; %ssee `heapfleet %s --help`",
                         arguments->operands[command->max_operands],
                         command->max_operands ? "put a selector in single quotes, or " : "", command->name);
    return 0;
}

int hf_command_main(const hf_command *command, int argc, char **argv) {
    g_autoptr(GPtrArray) options = all_options(command);
    hf_arguments arguments = {command, g_new0(char *, argc),
                              .values = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free)};
    int status = parse(&arguments, options, argc, argv);
    if (!status && hf_argument(&arguments, HELP.name))
        print_help(command, options);
    else if (!status)
        status = check_operands(&arguments) ? HF_EXIT_ERROR : command->run(&arguments);
    g_hash_table_unref(arguments.values);
    g_free(arguments.operands);
    return status;
}
