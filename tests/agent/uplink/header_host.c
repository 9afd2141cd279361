/* Calls heapfleet.h as it is told by lines on standard input, and answers each with "ok". A word of "-" is NULL, and
 * for a figure HF_UNKNOWN. It fails if a call changes errno. */
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "heapfleet.h"

#define SITE __attribute__((noinline)) static void

enum { MAX_FRAMES = 300, THREADS = 4 };

static char *rest;
static hf_heap *heap;
static hf_saved_labels saved;
static void *volatile passing;

static char *word(void) {
    char *found = strsep(&rest, " \n");
    return found && strcmp(found, "-") != 0 ? found : NULL;
}

static uint64_t figure(void) {
    const char *text = word();
    return text && *text ? strtoull(text, NULL, 0) : HF_UNKNOWN;
}

static void *name(void) {
    const uint64_t number = figure();
    return number == HF_UNKNOWN ? NULL : (void *)number;
}

SITE hold_blocks(size_t count, size_t size_bytes) {
    for (size_t i = 0; i < count; i++) passing = malloc(size_bytes);
}

SITE carve_blocks(void *arena, char *first, size_t count, size_t size_bytes) {
    for (size_t i = 0; i < count; i++) hf_heap_alloc(heap, arena, (void *)((uintptr_t)first + i), size_bytes);
}

/* From 2^depth stacks. */
SITE tree(size_t depth) {
    if (!depth) {
        free(passing = malloc(100));
        return;
    }
    tree(depth - 1);
    passing = NULL;
    tree(depth - 1);
}

/* BLOCK SIZE WEIGHT, then FUNCTION FILE LINE for each frame. */
SITE record_block(void) {
    static hf_named_frame frames[MAX_FRAMES];
    void *block = name();
    const size_t size_bytes = figure();
    const char *weight = word();
    size_t depth = 0;
    for (; rest && *rest && depth < MAX_FRAMES; depth++) {
        frames[depth].function = word();
        frames[depth].file = word();
        frames[depth].line = (uint32_t)figure();
    }
    hf_heap_record(heap, NULL, block, size_bytes, weight ? strtod(weight, NULL) : 0, depth ? frames : NULL, depth);
}

/* Each block has a row of its own: a function has one in each of 128 size classes. */
static void record_rows(size_t count) {
    for (size_t i = 1; i <= count; i++) {
        char function[32];
        snprintf(function, sizeof function, "f%zu", i / 128);
        const size_t size_bytes = (4 + i % 4) << (3 + i % 128 / 4);
        hf_heap_record(heap, NULL, (void *)i, size_bytes, 1, &(hf_named_frame){.function = function}, 1);
    }
}

static void hold_under_values(const char *label, size_t count) {
    for (size_t i = 0; i < count; i++) {
        char value[32];
        snprintf(value, sizeof value, "v%zu", i);
        hf_set_label(label, value);
        hold_blocks(1, 100);
    }
}

/* The fields in their order. */
static void report_collection(void) {
    hf_collection collection = HF_COLLECTION_INIT;
    collection.kind = (uint32_t)figure();
    collection.overflowed = (uint32_t)figure();
    collection.pause_ns = figure();
    collection.bridge_ns = figure();
    collection.promoted_bytes = figure();
    collection.major_before_bytes = figure();
    collection.major_after_bytes = figure();
    collection.large_before_bytes = figure();
    collection.large_after_bytes = figure();
    hf_report_collection(&collection);
}

static void report_scan(size_t count) {
    hf_scan_progress progress = HF_SCAN_PROGRESS_INIT;
    progress.copied_slots = figure();
    progress.scanned_slots = figure();
    progress.waits = figure();
    progress.threads = figure();
    progress.scan_lists = figure();
    progress.queued_caches = figure();
    for (size_t i = 0; i < count; i++) hf_scan_report(&progress);
}

/* As a host that was built with a later header would. */
static void report_longer_collection(void) {
    struct {
        hf_collection known;
        uint64_t later;
    } longer = {HF_COLLECTION_INIT, 7};
    longer.known.struct_bytes = sizeof longer;
    longer.known.kind = HF_GC_MAJOR;
    longer.known.pause_ns = 1000;
    hf_report_collection(&longer.known);
}

/* Eight bad calls. */
static void pass_bad_pointers(void) {
    hf_report_collection(NULL);
    hf_report_collection(&(hf_collection){.kind = HF_GC_MINOR, .pause_ns = 1});
    hf_scan_begin();
    hf_scan_report(NULL);
    hf_scan_report(&(hf_scan_progress){.scanned_slots = 1});
    hf_scan_end();
    hf_save_labels(NULL);
    hf_restore_labels(NULL);
    hf_restore_labels(&(hf_saved_labels){{1, UINT64_MAX, 3, 4}});
    hf_heap_record((hf_heap *)&saved, NULL, &saved, 1, 1, NULL, 0);
}

/* Takes the saved labels, and adds one of its own. */
static void *serve(void *number) {
    hf_restore_labels(&saved);
    hf_set_label("worker", (char[]){(char)('a' + (uintptr_t)number), '\0'});
    hold_blocks(100 * ((uintptr_t)number + 1), 1000);
    return NULL;
}

static void run_threads(void) {
    pthread_t threads[THREADS];
    for (uintptr_t i = 0; i < THREADS; i++) pthread_create(&threads[i], NULL, serve, (void *)i);
    for (size_t i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    errno = EDOM;
}

/* The child takes over the conversation. */
static void hand_over_to_child(void) {
    int status = 1;
    if (fork() == 0) return;
    wait(&status);
    exit(status != 0);
}

#define IS(command) (strcmp(verb, command) == 0)

SITE obey(const char *verb) {
    if (IS("label")) {
        const char *label = word();
        hf_set_label(label, word());
    } else if (IS("values")) {
        const char *label = word();
        hold_under_values(label, figure());
    } else if (IS("hold")) {
        const size_t count = figure();
        hold_blocks(count, figure());
    } else if (IS("carve")) {
        void *arena = name(), *first = name();
        const size_t count = figure();
        carve_blocks(arena, first, count, figure());
    } else if (IS("free")) {
        const uintptr_t first = figure();
        for (size_t i = 0, count = figure(); i < count; i++) hf_heap_free(heap, (void *)(first + i));
    } else if (IS("move")) {
        void *from = name();
        hf_heap_move(heap, from, name());
    }
    if (IS("clear")) hf_clear_labels();
    if (IS("save")) hf_save_labels(&saved);
    if (IS("restore")) hf_restore_labels(&saved);
    if (IS("threads")) run_threads();
    if (IS("fork")) hand_over_to_child();
    if (IS("tree")) tree(figure());
    if (IS("heap")) heap = hf_heap_named(word());
    if (IS("free_arena")) hf_heap_free_arena(heap, name());
    if (IS("record")) record_block();
    if (IS("rows")) record_rows(figure());
    if (IS("collection")) report_collection();
    if (IS("longer_collection")) report_longer_collection();
    if (IS("begin")) hf_scan_begin();
    if (IS("scan")) report_scan(figure());
    if (IS("end")) hf_scan_end();
    if (IS("bad_pointers")) pass_bad_pointers();
}

int main(void) {
    static char line[1 << 14], input[BUFSIZ];
    setvbuf(stdin, input, _IOFBF, sizeof input);
    setvbuf(stdout, NULL, _IONBF, 0);
    while ((rest = fgets(line, sizeof line, stdin))) {
        const char *verb = word();
        errno = EDOM;
        if (verb) obey(verb);
        if (errno != EDOM) return 1;
        puts("ok");
    }
}
