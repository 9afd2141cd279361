#include "formats/mistaken.h"

#include "formats/text.h"

#define STARTS(bytes, what)                                                                                            \
    { bytes, sizeof(bytes) - 1, what }

static const struct {
    const char *bytes;
    size_t size_bytes;
    const char *what;
} BINARIES[] = {
    STARTS("\0\0\0\0\0\0\0\0\3\0\0\0\0\0\0\0", "a CPU profile of gperftools, not a heap profile"),
    STARTS("\0\0\0\0\3\0\0\0\0\0\0\0", "a CPU profile of gperftools, not a heap profile"),
    STARTS("PERFILE2", "a recording of perf, not a heap profile"),
    STARTS("\177ELF", "a program or a core dump, not a heap profile"),
    STARTS("JAVA PROFILE 1.0", "a Java heap dump, which has objects but not where they were allocated"),
    STARTS("FLR\0", "a Java Flight Recorder file; convert it to pprof or folded stacks"),
    STARTS("PK\3\4", "a zip archive; unpack it first"),
    STARTS("\xfd"
           "7zXZ\0",
           "packed with xz; unpack it first, or use gzip or zstd"),
    STARTS("BZh91AY&SY", "packed with bzip2; unpack it first, or use gzip or zstd"),
};

static const char *const LINES[][2] = {
    {"--- contention", "a profile of lock contention, not a heap profile"},
    {"--- mutex:", "a profile of lock contention, not a heap profile"},
    {"--- threadz", "a profile of threads, not a heap profile"},
    {"goroutine profile: total", "a profile of goroutines, not a heap profile"},
    {"threadcreate profile: total", "a profile of threads, not a heap profile"},
    {"# callgrind format", "a CPU profile of Callgrind, not a heap profile"},
    {"{\"snapshot\":{\"meta\"", "a heap snapshot of V8, which has objects but not where they were allocated"},
    {"Massif arguments:", "a report of ms_print; import the massif.out file that it was made from"},
    {"MOST CALLS TO ALLOCATION", "a report of heaptrack_print; import the recording that it was made from"},
    {"<!DOCTYPE html", "a web page, not a heap profile"},
};

const char *hf_mistaken_for(const hf_input *input) {
    enum { TAR_MAGIC_AT = 257 };
    for (size_t i = 0; i < G_N_ELEMENTS(BINARIES); i++)
        if (input->size_bytes >= BINARIES[i].size_bytes &&
            memcmp(input->data, BINARIES[i].bytes, BINARIES[i].size_bytes) == 0)
            return BINARIES[i].what;
    if (input->size_bytes >= 512 && memcmp(input->data + TAR_MAGIC_AT, "ustar", 5) == 0 && !input->data[99])
        return "a tar archive; unpack it first";
    for (size_t i = 0; i < G_N_ELEMENTS(LINES); i++)
        if (hf_input_find_line(input, LINES[i][0])) return LINES[i][1];
    return NULL;
}

bool hf_is_utf16(const hf_input *input) {
    return input->size_bytes >= 2 &&
           (memcmp(input->data, "\xff\xfe", 2) == 0 || memcmp(input->data, "\xfe\xff", 2) == 0);
}
