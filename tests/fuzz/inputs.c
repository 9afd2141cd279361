#include "fuzz/inputs.h"

#include <ftw.h>
#include <glib.h>
#include <stdio.h>

static char *scratch;

static int remove_below(const char *path, const struct stat *file, int kind, struct FTW *walk) {
    (void)file, (void)kind;
    return walk->level ? remove(path) : 0;
}

static void remove_scratch(void) { remove(hf_fuzz_scratch()); }

const char *hf_fuzz_scratch(void) {
    if (!scratch) {
        scratch = g_strdup("/dev/shm/heapfleet-fuzz-XXXXXX"); /* Where a commit waits for no disk. */
        if (!g_mkdtemp(scratch) || atexit(remove_scratch)) g_error("cannot make %s", scratch);
    }
    nftw(scratch, remove_below, 8, FTW_DEPTH | FTW_PHYS);
    return scratch;
}

hf_fuzz_fn hf_fuzz_find(const char *name) {
    if (!g_strcmp0(name, "push")) return hf_fuzz_push;
    if (!g_strcmp0(name, "selector")) return hf_fuzz_selector;
    if (g_strcmp0(name, "ledger") != 0) g_error("the input must be push, selector or ledger");
    return hf_fuzz_ledger;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size_bytes) {
    hf_fuzz_find(getenv("FUZZ_INPUT"))(data, size_bytes);
    return 0;
}
