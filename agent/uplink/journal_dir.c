#include "uplink/journal_dir.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "uplink/log.h"

static char *path_of(const hf_spool *spool, const char *name) { return hf_spool_path(spool, "journals/", name); }

void hf_journal_dir_prepare(const hf_spool *spool) {
    g_autofree char *path = path_of(spool, "");
    mkdir(path, 0700);
    g_autoptr(GDir) directory = g_dir_open(path, 0, NULL);
    for (const char *id; directory && (id = g_dir_read_name(directory));) {
        g_autofree char *ledger = hf_spool_path(spool, id, HF_SPOOL_LEDGER_SUFFIX);
        if (access(ledger, F_OK) != 0) hf_journal_dir_remove(spool, id);
    }
}

hf_status hf_journal_dir_load(hf_journal **out, hf_journal_file *file, const hf_spool *spool, const char *id,
                              uint64_t answered_sequence, hf_error *error) {
    g_autofree char *path = path_of(spool, id);
    return hf_journal_load(out, file, path, answered_sequence, error);
}

bool hf_journal_dir_save(const hf_journal *journal, hf_journal_file *file, const hf_spool *spool, const char *id) {
    g_autofree char *path = path_of(spool, id);
    g_autofree char *draft = path_of(spool, "draft");
    hf_error error;
    if (!hf_journal_save(journal, file, path, draft, &error)) return true;
    hf_log("cannot save a journal, so killing this uplink would lose data: %s", error.message);
    const int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (fd >= 0) close(fd);
    return false;
}

void hf_journal_dir_remove(const hf_spool *spool, const char *id) {
    g_autofree char *path = path_of(spool, id);
    unlink(path);
}
