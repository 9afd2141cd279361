#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "backup/backup.h"
#include "base/units.h"
#include "cli/client.h"

/* The backup until it is whole, beside the file that it is to become. */
static char partial_path[PATH_MAX];

typedef struct {
    const char *path;
    FILE *partial;
} output;

static void on_signal(int number) {
    unlink(partial_path);
    raise(number);
}

static hf_status cannot_write(const output *out, hf_error *error) {
    return hf_fail(error, HF_ERR_IO, "cannot write %s: %s", out->path, g_strerror(errno));
}

static hf_status write_piece(void *context, const void *data, size_t size_bytes, hf_error *error) {
    const output *out = context;
    return fwrite(data, size_bytes, 1, out->partial) == 1 ? HF_OK : cannot_write(out, error);
}

static bool may_replace(const char *path) {
    struct stat found;
    if (stat(path, &found) != 0) return true;
    FILE *file = S_ISREG(found.st_mode) ? fopen(path, "re") : NULL;
    if (!file) return false;
    const bool may = !found.st_size || hf_backup_is_one(file);
    fclose(file);
    return may;
}

static hf_status open_partial(output *out, hf_error *error) {
    const struct sigaction action = {.sa_handler = on_signal, .sa_flags = (int)SA_RESETHAND};
    g_snprintf(partial_path, sizeof partial_path, "%s.partial-XXXXXX", out->path);
    const int fd = g_mkstemp_full(partial_path, O_RDWR | O_CLOEXEC, 0600);
    if (fd < 0 || !(out->partial = fdopen(fd, "w+"))) return cannot_write(out, error);
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    signal(SIGXFSZ, SIG_IGN);
    return HF_OK;
}

static hf_status copy_beside(output *out, const char *directory, hf_error *error) {
    hf_store *store = NULL;
    hf_status status = hf_store_open_beside(&store, directory, error);
    if (!status) status = hf_backup_write(store, directory, write_piece, out, error);
    hf_store_close(store);
    return status;
}

static hf_status download(output *out, const hf_arguments *arguments, hf_error *error) {
    g_autoptr(hf_client) client = NULL;
    const hf_status status = hf_client_open(&client, arguments, error);
    return status ? status : hf_client_download(client, "/api/v1/backup", write_piece, out, error);
}

/* It is read back first, so that nothing but a sound backup replaces the last one. */
static hf_status keep(hf_backup_facts *out_facts, const output *out, hf_error *error) {
    if (fseek(out->partial, 0, SEEK_SET) != 0 || fsync(fileno(out->partial)) != 0) return cannot_write(out, error);
    const hf_status status =
        hf_backup_check(out_facts, &(hf_backup_source){out->partial, .name = "what arrived"}, error);
    if (status) return status;
    g_autofree char *home = g_path_get_dirname(out->path);
    return rename(partial_path, out->path) == 0 && !(errno = hf_store_sync(home)) ? HF_OK : cannot_write(out, error);
}

static int run(const hf_arguments *arguments) {
    const char *directory = hf_argument(arguments, "server") ? NULL : hf_argument(arguments, "data");
    output out = {arguments->operands[0], NULL};
    if (strcmp(out.path, "-") == 0) return hf_refuse("a backup goes to a file, so that it can be checked; name one");
    if (!may_replace(out.path)) return hf_refuse("%s exists and is no backup, so it is not replaced", out.path);
    hf_error error;
    hf_backup_facts facts;
    if (open_partial(&out, &error)) return hf_refuse("%s", error.message);
    hf_status status = directory ? copy_beside(&out, directory, &error) : download(&out, arguments, &error);
    if (!status) status = keep(&facts, &out, &error);
    const off_t size_bytes = ftello(out.partial);
    fclose(out.partial);
    if (status) {
        unlink(partial_path);
        return hf_refuse("%s", error.message);
    }
    printf("Wrote %s: %s, which restores to %s.\n", out.path, hf_format_bytes((double)size_bytes).text,
           hf_format_bytes((double)facts.unpacked_bytes).text);
    return 0;
}

static const hf_option OPTIONS[] = {{"server", "URL", .help = "Ask this server (default: $HEAPFLEET_SERVER)"},
                                    {"data", "DIR", .help = "Read this data directory, even if a server is using it"},
                                    HF_ACCESS_OPTIONS,
                                    {0}};

const hf_command hf_command_backup = {
    "backup",
    "FILE",
    "Save a server's profiles and symbols in one file",
    "The server goes on taking pushes. FILE appears, or an earlier backup there is\n"
    "replaced, only once the new one is whole and checked. Asking a server takes an\n"
    "admin's token, and room for the backup on its disk.\n\n"
    "Examples:\n"
    "  heapfleet backup heapfleet.backup\n"
    "  heapfleet backup --data /var/lib/heapfleet /mnt/backups/heapfleet.backup",
    .options = HF_OPTIONS(OPTIONS),
    .min_operands = 1,
    .max_operands = 1,
    .run = run,
};
