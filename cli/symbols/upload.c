#include "cli/symbols/upload.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/ask.h"
#include "cli/table.h"
#include "present/fields.h"
#include "symbols/inspect.h"

typedef struct {
    GPtrArray *supplements, *others; /* Paths. Supplements go first, so that no debug file is read twice. */
    GHashTable *seen;                /* Device and inode, since debug directories are full of links. */
    size_t skipped;
    bool has_failed;
} plan;

static void report_failure(plan *p, const char *path, const char *why) {
    hf_say("%s: %s", path, why);
    p->has_failed = true;
}

/* A file that was only met in a directory may be anything. */
static void add_file(plan *p, const char *path, bool is_named) {
    struct stat file;
    const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0 || fstat(fd, &file) != 0) {
        report_failure(p, path, g_strerror(errno));
        if (fd >= 0) close(fd);
        return;
    }
    char *identity = g_strdup_printf("%ju:%ju", (uintmax_t)file.st_dev, (uintmax_t)file.st_ino);
    const bool is_new = g_hash_table_add(p->seen, identity);
    hf_elf_summary summary;
    hf_error error;
    const hf_status status = S_ISREG(file.st_mode) ? hf_elf_inspect(&summary, fd, &error)
                                                   : hf_fail(&error, HF_ERR_MISMATCH, "it is not a regular file");
    if (status == HF_ERR_MISMATCH && !is_named) {
        p->skipped += is_new;
    } else if (status) {
        report_failure(p, path, error.message);
    } else if (is_new) {
        g_auto(GStrv) companions = hf_elf_companions(
            &(hf_symbols_source){fd, path, .debug_dirs = (const char *[]){HF_SYSTEM_DEBUG_DIR, NULL}});
        for (char **companion = companions; *companion; companion++) add_file(p, *companion, true);
        g_ptr_array_add(summary.is_supplement ? p->supplements : p->others, g_strdup(path));
    }
    close(fd);
}

static int by_name(const FTSENT **a, const FTSENT **b) { return strcmp((*a)->fts_name, (*b)->fts_name); }

/* Within a directory, a link is followed to a file but not to another directory. */
static void add_tree(plan *p, char *root) {
    FTS *tree = fts_open((char *[]){root, NULL}, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, by_name);
    if (!tree) {
        report_failure(p, root, g_strerror(errno));
        return;
    }
    for (const FTSENT *entry; (entry = fts_read(tree));) {
        if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR || entry->fts_info == FTS_NS)
            report_failure(p, entry->fts_path, g_strerror(entry->fts_errno));
        else if (g_file_test(entry->fts_path, G_FILE_TEST_IS_REGULAR))
            add_file(p, entry->fts_path, false);
    }
    fts_close(tree);
}

static const char *outcome(const json_t *answer) {
    if (hf_field_is(answer, "gives", "supplement")) return "debug information that other files share";
    if (!json_is_true(json_object_get(answer, "used"))) return "nothing new";
    if (hf_field_is(answer, "gives", "lines")) return "functions, lines and inlined calls";
    return hf_field_is(answer, "gives", "functions") ? "functions, without lines"
                                                     : "exported functions only (stripped)";
}

static hf_status send_file(json_t *answers, hf_client *client, const char *path, hf_error *error) {
    struct stat size;
    FILE *file = fopen(path, "re");
    json_t *answer;
    const hf_status status = file && fstat(fileno(file), &size) == 0
                                 ? hf_client_post_file(&answer, client, "/api/v1/symbols", file, size.st_size, error)
                                 : hf_fail(error, HF_ERR_MALFORMED, "%s", g_strerror(errno));
    if (file) fclose(file);
    if (status) return status;
    g_autofree char *shown_path = g_utf8_make_valid(path, -1);
    json_object_set_new(answer, "path", json_string(shown_path));
    json_array_append_new(answers, answer);
    return *hf_field_text(answer, "build_id") ? HF_OK
                                              : hf_fail(error, HF_ERR_MISMATCH, "the answer is not heapfleet's");
}

static void tell(const json_t *answer, bool prints_json) {
    const char *path = hf_field_text(answer, "path");
    if (!prints_json) hf_print_line("%s  %s: %s", hf_field_text(answer, "build_id"), path, outcome(answer));
    fflush(stdout);
    if (*hf_field_text(answer, "note")) hf_say("warning: %s: %s", path, hf_field_text(answer, "note"));
    if (*hf_field_text(answer, "awaits"))
        hf_say("warning: %s gives lines only once its dwz file, with build id %s, is uploaded too", path,
               hf_field_text(answer, "awaits"));
}

/* One bad file does not hold up the rest, as a server that cannot be used does. */
static void send_all(plan *p, hf_client *client, const GPtrArray *paths, bool prints_json) {
    json_auto_t *answers = json_array();
    for (guint i = 0; i < paths->len; i++) {
        hf_error error;
        const hf_status status = send_file(answers, client, paths->pdata[i], &error);
        if (status)
            report_failure(p, paths->pdata[i], error.message);
        else
            tell(json_array_get(answers, json_array_size(answers) - 1), prints_json);
        if (!status || status == HF_ERR_MALFORMED) continue;
        if (i + 1 < paths->len) hf_say("%s not sent", hf_count_of(paths->len - i - 1, "further file").text);
        break;
    }
    json_auto_t *result = json_pack("{sO sI}", "files", answers, "skipped", (json_int_t)p->skipped);
    if (prints_json) hf_print_json(result);
}

int hf_symbols_upload(const hf_arguments *arguments) {
    g_autoptr(hf_client) client = NULL;
    hf_error error;
    if (hf_client_open(&client, arguments, &error)) return hf_refuse("%s", error.message);
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    plan p = {.supplements = paths, .others = g_ptr_array_new_with_free_func(g_free), .seen = seen};
    for (char **operand = arguments->operands; *operand; operand++) {
        if (g_file_test(*operand, G_FILE_TEST_IS_DIR))
            add_tree(&p, *operand);
        else
            add_file(&p, *operand, true);
    }
    g_ptr_array_extend_and_steal(paths, p.others);
    send_all(&p, client, paths, hf_argument(arguments, "json"));
    if (p.skipped)
        hf_say("skipped %s: only ELF executables, libraries and debug files with a build id are of use",
               hf_count_of((double)p.skipped, "file").text);
    if (!paths->len && !p.has_failed) return hf_refuse("found nothing to upload");
    return p.has_failed ? HF_EXIT_ERROR : 0;
}
