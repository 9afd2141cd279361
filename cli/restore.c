#include <errno.h>
#include <signal.h>
#include <string.h>

#include "backup/backup.h"
#include "base/units.h"
#include "cli/command.h"

static atomic_bool must_stop;

static void on_signal(int number) {
    (void)number;
    must_stop = true;
}

static void describe(const hf_backup_facts *facts, const char *directory) {
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(facts->taken_ms / 1000);
    g_autofree char *taken = time ? g_date_time_format_iso8601(time) : g_strdup("an unknown time");
    printf("%s the backup of %s: %s, with %" G_GUINT64_FORMAT " symbol file%s.\n", directory ? "Restored" : "Checked",
           taken, hf_format_bytes((double)facts->unpacked_bytes).text, facts->symbol_files,
           facts->symbol_files == 1 ? "" : "s");
    if (directory) printf("It lacks what the server took after that. Start one with --data %s.\n", directory);
}

static int run(const hf_arguments *arguments) {
    const char *path = arguments->operands[0], *directory = hf_argument(arguments, "data");
    if (!directory == !hf_argument(arguments, "check"))
        return hf_refuse("restore needs either --data DIR, a new or empty directory, or --check");
    const bool is_piped = strcmp(path, "-") == 0;
    const hf_backup_source source = {is_piped ? stdin : fopen(path, "re"), is_piped ? "the input" : path, &must_stop};
    if (!source.file) return hf_refuse("cannot read %s: %s", path, g_strerror(errno));
    const struct sigaction action = {.sa_handler = on_signal, .sa_flags = (int)SA_RESETHAND};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    signal(SIGXFSZ, SIG_IGN);
    hf_backup_facts facts;
    hf_error error;
    const hf_status status =
        directory ? hf_backup_restore(&facts, &source, directory, &error) : hf_backup_check(&facts, &source, &error);
    fclose(source.file);
    if (status) return hf_refuse("%s", error.message);
    describe(&facts, directory);
    return 0;
}

static const hf_option OPTIONS[] = {{"data", "DIR", .help = "The data directory to make; it must be missing or empty"},
                                    {"check", .help = "Only check that the backup is whole and can be read"},
                                    {0}};

const hf_command hf_command_restore = {
    "restore",
    "FILE",
    "Make a data directory from a backup",
    "It overwrites nothing, and leaves nothing if the backup is cut, damaged or of a\n"
    "newer format. FILE may be - for standard input.\n\n"
    "Example:\n"
    "  heapfleet restore --data /var/lib/heapfleet heapfleet.backup",
    .options = HF_OPTIONS(OPTIONS),
    .min_operands = 1,
    .max_operands = 1,
    .run = run,
};
