/* A subcommand is one file and one line in main.c:
 *
 *     static int run(const hf_arguments *arguments) { ... }
 *     static const hf_option OPTIONS[] = {{"limit", "N", "Show N rows", .is_parameter = true}, {0}};
 *     const hf_command hf_command_things = {"things", "[SELECTOR]", "List things", "More about it.", .max_operands = 1,
 *                                           .options = HF_OPTIONS(OPTIONS, hf_client_options), .run = run};
 *
 * By the time `run` is called, --help has been answered and a bad command line refused. */
#pragma once

#include <glib.h>
#include <limits.h>
#include <stdbool.h>

enum { HF_EXIT_ERROR = 2, HF_ANY_OPERANDS = INT_MAX };

typedef struct {
    const char *name;  /* Without the dashes. A list of options ends with a NULL name. */
    const char *value; /* What --help calls its value, or NULL for a flag. */
    const char *help;
    bool is_parameter; /* hf_client_parameters hands it to the API, with `_` for `-`. */
    bool is_list;      /* It may be repeated, and its values are joined with commas. Other repeats are refused. */
} hf_option;

/* Lists of options, in the order in which --help shows them. */
#define HF_OPTIONS(...) ((const hf_option *const[]){__VA_ARGS__, NULL})

typedef struct hf_command hf_command;

typedef struct {
    const hf_command *command;
    char **operands; /* Ends with NULL. */
    int operand_count;
    GHashTable *values; /* Private. */
} hf_arguments;

struct hf_command {
    const char *name;
    const char *operands; /* As the usage line shows them, or "". */
    const char *summary;  /* One line, with no full stop. */
    const char *details;  /* Ends the command's --help, so it has lines of at most 80 columns, and examples. */
    const hf_option *const *options;
    int min_operands, max_operands;
    bool options_come_first;                   /* The first operand ends the options, as `--` always does. */
    int (*run)(const hf_arguments *arguments); /* Returns the exit status. */
};

/* Parses `argv`, whose first item is the command's name, and runs the command. Returns the exit status. */
int hf_command_main(const hf_command *command, int argc, char **argv);

/* The option's value, which is "" for a flag, or NULL if it was not given. */
const char *hf_argument(const hf_arguments *arguments, const char *name);

/* Writes "heapfleet: ..." on stderr, as one harmless line. */
void hf_say(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Says it, and yields the exit status: `return hf_refuse("%s", error.message);`. */
#define hf_refuse(...) (hf_say(__VA_ARGS__), HF_EXIT_ERROR)
