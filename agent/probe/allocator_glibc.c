/* glibc's statistics and free chunks, from the XML of malloc_info. Like mallinfo2, that walks every free list of an
 * arena with the arena locked. It has these lines for each arena, and then the totals of all:
 *
 *     <heap nr="0">
 *       <size from="1041" to="1073" total="2114" count="2"/>    or <unsorted ...>
 *     <total type="fast" count="0" size="0"/>
 *     <total type="rest" count="3" size="135000"/>              the bins above, and the top chunk
 *     <system type="current" size="270336"/>
 *     </heap>
 *     <total type="mmap" count="1" size="1052672"/> */
#include <malloc.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "probe/allocators.h"
#include "probe/free_bins.h"

enum { LINE_BYTES = 160, CHUNK_ALIGNMENT = 16, FREE_CHUNK_HEADER_BYTES = 48 };

typedef struct {
    uint64_t listed_bytes, flag_bytes, free_bytes, system_bytes;
} arena;

typedef struct {
    hf_ledger_statistics *out;
    hf_free_blocks *blocks;
    arena arena;
    bool is_whole;
    size_t line_bytes;
    char line[LINE_BYTES];
} parser;

static FILE *stream;
static parser parsing; /* Guarded by the stream's lock, as any thread's fflush(NULL) may come here. */

static uint64_t attribute(const char *line, const char *opening) {
    const char *at = strstr(line, opening);
    return at ? strtoull(at + strlen(opening), NULL, 10) : 0;
}

/* On average a chunk has one page's worth outside its whole pages, which are what malloc_trim would give back. */
static void add_chunks(parser *p, hf_free_bin bin) {
    if (!hf_free_bin_is_possible(&bin)) return;
    const uint64_t page_bytes =
        hf_bytes_beyond(bin.bytes, bin.count * ((uint64_t)getpagesize() + FREE_CHUNK_HEADER_BYTES));
    p->out->unreturned_bytes += page_bytes;
    p->out->hole_bytes += bin.bytes - page_bytes;
    p->arena.listed_bytes += bin.bytes;
    hf_free_bins_add(p->blocks, &bin);
}

/* The sizes come with the chunks' flags in their low bits, and a fast bin's `from` is not a chunk's size at all. */
static void take_bin(parser *p, const char *line) {
    const uint64_t from = attribute(line, " from=\""), to = attribute(line, " to=\"");
    hf_free_bin bin = {from - from % CHUNK_ALIGNMENT, to - to % CHUNK_ALIGNMENT, attribute(line, " count=\""),
                       attribute(line, " total=\"")};
    const uint64_t flag_bytes = bin.count * (to % CHUNK_ALIGNMENT);
    bin.bytes -= flag_bytes;
    p->arena.flag_bytes += flag_bytes;
    if (bin.bytes == bin.count * bin.max_bytes) bin.min_bytes = bin.max_bytes;
    add_chunks(p, bin);
}

static void end_arena(parser *p) {
    const uint64_t free_bytes = hf_bytes_beyond(p->arena.free_bytes, p->arena.flag_bytes);
    const uint64_t top_bytes = hf_bytes_beyond(free_bytes, p->arena.listed_bytes);
    add_chunks(p, (hf_free_bin){top_bytes, top_bytes, 1, top_bytes});
    p->out->used_bytes += hf_bytes_beyond(p->arena.system_bytes, free_bytes);
}

static bool begins(const char *line, const char *start) { return strncmp(line, start, strlen(start)) == 0; }

static void take_line(parser *p, const char *line) {
    const uint64_t size_bytes = attribute(line, " size=\"");
    if (begins(line, "<size ") || begins(line, "<unsorted "))
        take_bin(p, line);
    else if (begins(line, "<heap "))
        p->arena = (arena){0};
    else if (begins(line, "<total type=\"fast\"") || begins(line, "<total type=\"rest\""))
        p->arena.free_bytes += size_bytes;
    else if (begins(line, "<system type=\"current\""))
        p->arena.system_bytes = size_bytes;
    else if (begins(line, "</heap>"))
        end_arena(p);
    else if (begins(line, "<total type=\"mmap\""))
        p->out->used_bytes += size_bytes;
    else if (begins(line, "</malloc>"))
        p->is_whole = true;
}

static ssize_t take_text(void *cookie, const char *text, size_t size_bytes) {
    parser *p = cookie;
    for (size_t i = 0; p->out && i < size_bytes; i++) {
        if (text[i] != '\n') {
            if (p->line_bytes < LINE_BYTES - 1) p->line[p->line_bytes++] = text[i];
            continue;
        }
        p->line[p->line_bytes] = '\0';
        p->line_bytes = 0;
        take_line(p, p->line + strspn(p->line, " "));
    }
    return (ssize_t)size_bytes;
}

static bool prepare(void) {
    static char buffer[1024];
    stream = fopencookie(&parsing, "w", (cookie_io_functions_t){.write = take_text});
    return stream && setvbuf(stream, buffer, _IOFBF, sizeof buffer) == 0;
}

static bool read_statistics(hf_ledger_statistics *out, hf_free_blocks *blocks) {
    if (ftrylockfile(stream) != 0) return false;
    __fpurge(stream); /* Another thread may have been here when this process was forked. */
    parsing = (parser){.out = out, .blocks = blocks};
    hf_free_bins_begin(blocks);
    const bool is_whole = malloc_info(0, stream) == 0 && fflush(stream) == 0 && parsing.is_whole;
    hf_free_bins_end(blocks);
    parsing.out = NULL;
    funlockfile(stream);
    return is_whole;
}

const hf_allocator_reader hf_glibc_reader = {prepare, read_statistics, .walks = true};
