/* Reads the ledger of another process, running or ended. The file is untrusted: it is copied with pread and checked, so
 * nothing in it can crash the caller, and every number handed out is finite and not negative. The host never waits for
 * a reader. A reader holds one descriptor, and is not thread safe. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "wire/push.h"

typedef struct hf_ledger_reader hf_ledger_reader;

/* HF_ERR_NOT_FOUND: the file is gone. HF_ERR_MISMATCH: a ledger of another version. HF_ERR_MALFORMED: not a ledger, or
 * a corrupt one. HF_ERR_IO: it cannot be opened just now. */
hf_status hf_ledger_reader_new(hf_ledger_reader **out, const char *path, hf_error *error);
void hf_ledger_reader_free(hf_ledger_reader *reader);

/* Ready for the wire, with the labels `host` and `exe`. It lasts as long as the reader. Only `warning` and `lacks` ever
 * change, in hf_ledger_read. */
const hf_identity *hf_ledger_peek_identity(const hf_ledger_reader *reader);

/* The host's age on the monotonic clock, counting on after its end. Never less than an age that was handed out. */
uint64_t hf_ledger_age_ns(hf_ledger_reader *reader);

/* False, for good, once the host has exited, been killed or called exec. Costs about two system calls. */
bool hf_ledger_is_alive(hf_ledger_reader *reader);

/* The host's pid as /proc knows it here, or 0 if the host is in another pid namespace. */
uint32_t hf_ledger_local_pid(const hf_ledger_reader *reader);

/* Whether the ledger was made for a first sample, or in case one came, and not at the host's start-up. */
bool hf_ledger_is_on_demand(const hf_ledger_reader *reader);

/* Tells a host that was just found alive, as by a reading, that an uplink is serving it. Call it at least once per push
 * interval; see spool.h. */
void hf_ledger_stamp_heartbeat(hf_ledger_reader *reader);

/* Everything since the instance began. All zeros is an empty reading. */
typedef struct {
    bool ended;      /* The host was gone before this reading began, so it is the last state. */
    bool exited;     /* The host stamped its exit: it did not crash, call _exit or exec, or get killed. */
    uint64_t age_ns; /* Now, or once ended, at the exit stamp or else the last sign of life. Never runs backwards. */

    /* A row's `stack` is an index for hf_ledger_read_stack. Empty rows are left out. Each field of an `allocated` row
     * only grows. The rows of a running host are read one after another, not at one instant. */
    hf_profile allocated, live, peak;
    hf_tally malloc_live; /* The sum of `live` without other heaps, which `peak` leaves out too. */
    uint64_t peak_number; /* Changes whenever `peak` may have; 0 before the first sample. */
    uint64_t peak_age_ns;
    hf_profile freed;                           /* By lifetime class. It only grows, too. */
    uint64_t traffic_bytes, peak_traffic_bytes; /* Allocated plus freed. */

    hf_work work[HF_MAX_WORK_UNITS]; /* A unit keeps its position. The names last as long as the reader. */
    size_t work_count;
    hf_loss loss;
    hf_tally inherited; /* What a forked child still holds of its ancestors' heap: the first four fields. */
} hf_ledger_reading;

/* Replaces `reading`, and reuses its storage. HF_ERR_MALFORMED: the ledger is corrupt. HF_ERR_IO: it cannot be read.
 * After either, `reading` is fit only for another read or hf_ledger_reading_fini. */
hf_status hf_ledger_read(hf_ledger_reading *reading, hf_ledger_reader *reader, hf_error *error);
/* The same without the rows, which it leaves as they are. That is enough for reading modules and stacks. */
hf_status hf_ledger_skim(hf_ledger_reading *reading, hf_ledger_reader *reader, hf_error *error);
void hf_ledger_reading_fini(hf_ledger_reading *reading);

/* An executable or library, as it was when the host loaded it. It lasts as long as the reader. */
typedef struct {
    const char *path; /* As the host saw it; not always UTF-8. Absolute, but for the likes of "linux-vdso.so.1". */
    uint8_t build_id[HF_MAX_BUILD_ID_BYTES];
    size_t build_id_bytes; /* 0 if it has none. */
} hf_ledger_module;

typedef struct {
    const hf_ledger_module *module; /* NULL, with address 0, for code outside any module, such as a JIT's. */
    uint64_t address; /* A return address, as an address in the module's ELF file: look it up minus one. */
    hf_frame named;   /* In place of both, if it has a function: what a runtime called the frame. */
} hf_ledger_frame;

typedef struct {
    uint32_t flags;                             /* HF_STACK_TRUNCATED, HF_STACK_OVERFLOW. */
    size_t depth;                               /* 0 for the overflow stack. */
    hf_ledger_frame frames[HF_MAX_STACK_DEPTH]; /* The allocating one first, without the probe's own. */
    hf_label labels[HF_MAX_ROW_LABELS];         /* Like the names of frames, they last as long as the reader. */
    size_t label_count;
} hf_ledger_stack;

/* Reads a stack that the latest reading names. An index always means the same stack. Fails as hf_ledger_read does. */
hf_status hf_ledger_read_stack(hf_ledger_stack *out, hf_ledger_reader *reader, uint64_t index, hf_error *error);

/* Reads many stacks with few system calls, if their indices rise. It is good until the reader's next reading. */
typedef struct hf_ledger_stack_cursor hf_ledger_stack_cursor;

hf_ledger_stack_cursor *hf_ledger_stack_cursor_new(hf_ledger_reader *reader);
void hf_ledger_stack_cursor_free(hf_ledger_stack_cursor *cursor);
hf_status hf_ledger_stack_cursor_read(hf_ledger_stack *out, hf_ledger_stack_cursor *cursor, uint64_t index,
                                      hf_error *error);

/* The modules that the latest reading's stacks may use, so that they can be opened before their files are replaced. */
size_t hf_ledger_module_count(const hf_ledger_reader *reader);
const hf_ledger_module *hf_ledger_peek_module(const hf_ledger_reader *reader, size_t index);

/* Adds to the two sums the sizes allocated since the last take, and hands the host an empty pair of sketches.
 *
 * `turn` counts the takes: start it at 0, and save it with the results. If an uplink died between a take and saving it,
 * the older `turn` makes the next take deliver those sizes again. Fails as hf_ledger_read does, adding nothing. */
hf_status hf_ledger_take_sketches(hf_sketch_sum *sizes, hf_sketch_sum *large_sizes, uint64_t *turn,
                                  hf_ledger_reader *reader, hf_error *error);
