#include "uplink/journal_dir.h"

#include <sys/stat.h>
#include <unistd.h>

char *hf_journal_path(const hf_spool *spool, const char *id) { return hf_spool_path(spool, "journals/", id); }

char *hf_journal_draft_path(const hf_spool *spool) { return hf_journal_path(spool, "draft"); }

void hf_journal_dir_prepare(const hf_spool *spool) {
    g_autofree char *path = hf_journal_path(spool, "");
    mkdir(path, 0700);
    g_autoptr(GDir) directory = g_dir_open(path, 0, NULL);
    for (const char *id; directory && (id = g_dir_read_name(directory));) {
        g_autofree char *ledger = hf_spool_path(spool, id, HF_SPOOL_LEDGER_SUFFIX);
        g_autofree char *journal = hf_journal_path(spool, id);
        if (access(ledger, F_OK) != 0) unlink(journal);
    }
}
