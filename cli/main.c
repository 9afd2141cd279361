/* The `heapfleet` command: it finds the subcommand, and makes sure that what was printed has arrived. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "cli/command.h"
#include "naming/indexer.h"

// clang-format off
#define EACH_COMMAND(X) \
    X(hf_command_serve) \
    X(hf_command_run) \
    X(hf_command_top) \
    X(hf_command_leaks) \
    X(hf_command_compare) \
    X(hf_command_trend) \
    X(hf_command_sizes) \
    X(hf_command_memory) \
    X(hf_command_labels) \
    X(hf_command_lifetimes) \
    X(hf_command_timeline) \
    X(hf_command_gc) \
    X(hf_command_import) \
    X(hf_command_export) \
    X(hf_command_symbols) \
    X(hf_command_services) \
    X(hf_command_instances) \
    X(hf_command_backup) \
    X(hf_command_restore) \
    X(hf_command_delete) \
    /* In the order of --help. */
// clang-format on

#define DECLARE(name) extern const hf_command name;
#define LIST(name) &(name),

EACH_COMMAND(DECLARE)
static const hf_command *const COMMANDS[] = {EACH_COMMAND(LIST)};

static void print_help(FILE *out) {
    fputs("Usage: heapfleet COMMAND [OPTION...]\n\n"
          "A heap allocation profiler for fleets of native services.\n\nCommands:\n",
          out);
    for (size_t i = 0; i < G_N_ELEMENTS(COMMANDS); i++)
        fprintf(out, "  %-10s %s\n", COMMANDS[i]->name, COMMANDS[i]->summary);
    fputs("\nOptions:\n"
          "  --help     Show this help; `heapfleet COMMAND --help` shows a command's\n"
          "  --version  Show the version\n\n"
          "Environment:\n"
          "  HEAPFLEET_SERVER      The server's URL, unless --server is given\n"
          "  HEAPFLEET_TOKEN       A bearer token to send to it\n"
          "  HEAPFLEET_TOKEN_FILE  A file that holds the token\n"
          "  HEAPFLEET_CA_FILE     The certificates to trust for https\n\n"
          "An error gives exit status 2.\n",
          out);
}

static bool is_help(const char *word) { return g_strv_contains((const char *[]){"help", "--help", "-h", NULL}, word); }

static int run_command(int argc, char **argv) {
    for (size_t i = 0; i < G_N_ELEMENTS(COMMANDS); i++)
        if (strcmp(COMMANDS[i]->name, argv[0]) == 0) return hf_command_main(COMMANDS[i], argc, argv);
    if (argv[0][0] == '-') return hf_refuse("a command must come before %s; see `heapfleet --help`", argv[0]);
    return hf_refuse("unknown command %s; see `heapfleet --help`", argv[0]);
}

static int run(int argc, char **argv) {
    if (argc < 2) {
        print_help(stderr);
        return HF_EXIT_ERROR;
    }
    if (strcmp(argv[1], "--version") == 0)
        puts("heapfleet " HF_VERSION);
    else if (!is_help(argv[1]))
        return run_command(argc - 1, argv + 1);
    else if (argc > 2 && !is_help(argv[2]))
        return run_command(2, (char *[]){argv[2], "--help", NULL});
    else
        print_help(stdout);
    return 0;
}

int main(int argc, char **argv) {
    if (argc > 1 && strcmp(argv[1], HF_INDEXER_ARGUMENT) == 0) return hf_indexer_main(argc - 2, argv + 2);
    const int status = run(argc, argv);
    if (fflush(stdout) != 0 || ferror(stdout)) return hf_refuse("cannot write the output: %s", g_strerror(errno));
    return status;
}
