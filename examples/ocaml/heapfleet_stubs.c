/* The C side of heapfleet.ml. It also reports the minor collections. */
#include <time.h>

#include <caml/misc.h>
#include <caml/mlvalues.h>
#include <heapfleet.h>

enum { MAX_FRAMES = 257 };

static hf_heap *heap;
static uint64_t minor_start_ns;
static double promoted_words_before;

static uint64_t now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static void begin_minor(void) {
    minor_start_ns = now_ns();
    promoted_words_before = Caml_state_field(stat_promoted_words);
}

static void end_minor(void) {
    hf_collection collection = HF_COLLECTION_INIT;
    collection.kind = HF_GC_MINOR;
    collection.pause_ns = now_ns() - minor_start_ns;
    collection.promoted_bytes =
        (uint64_t)(Caml_state_field(stat_promoted_words) - promoted_words_before) * sizeof(value);
    hf_report_collection(&collection);
}

/* Gives the gap between samples. */
value heapfleet_connect(value unit) {
    (void)unit;
    heap = hf_heap_named("ocaml");
    if (!heap) return Val_long(0);
    caml_minor_gc_begin_hook = begin_minor;
    caml_minor_gc_end_hook = end_minor;
    return Val_long(hf_sample_gap_bytes());
}

value heapfleet_record(value number, value size_bytes, value weight, value stack) {
    hf_named_frame frames[MAX_FRAMES];
    size_t depth = 0;
    for (; depth < Wosize_val(stack) && depth < MAX_FRAMES; depth++) {
        const value frame = Field(stack, depth);
        frames[depth] =
            (hf_named_frame){String_val(Field(frame, 0)), String_val(Field(frame, 1)), Int_val(Field(frame, 2))};
    }
    hf_heap_record(heap, NULL, (void *)Long_val(number), Long_val(size_bytes), Double_val(weight), frames, depth);
    return Val_unit;
}

value heapfleet_free(value number) {
    hf_heap_free(heap, (void *)Long_val(number));
    return Val_unit;
}
