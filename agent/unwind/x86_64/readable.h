/* Finds out whether memory can be read before reading it, for unwind data may be wrong and a fault would be the host's
 * death. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum { HF_WORD_BYTES = sizeof(uintptr_t) };

static inline uintptr_t hf_load_word(uintptr_t address) {
    uintptr_t word;
    memcpy(&word, (const void *)address, sizeof word);
    return word;
}

/* The part of a stack that a walk knows to be readable, [low, high). */
typedef struct {
    uintptr_t low, high;
} hf_window;

/* The part of the thread's own stack that has been seen so far. It stays readable while the thread lives. */
extern _Thread_local hf_window hf_own_stack __attribute__((tls_model("initial-exec")));

static inline bool hf_window_holds(hf_window window, uintptr_t address) {
    return address >= window.low && address < window.high;
}

/* The window around an address that the caller knows to be readable: the thread's own stack or, on a fiber or a signal
 * stack, whose bounds nobody records and which may be gone by the next walk, a single page. */
hf_window hf_window_find(uintptr_t address);

static inline hf_window hf_window_around(uintptr_t address) {
    return hf_window_holds(hf_own_stack, address) ? hf_own_stack : hf_window_find(address);
}

/* Reads a word of stack, moving the window to it if need be. False if it is unreadable, or if it is off the thread's
 * own stack when the window is on it: nothing calls into a thread's stack from another one. */
bool hf_window_read(uintptr_t *out, hf_window *window, uintptr_t address);

/* Whether these bytes of a loaded module are readable. Pages that are, are remembered until hf_module_pages_forget. */
bool hf_module_bytes_readable(const void *start, size_t size_bytes);
void hf_module_pages_forget(void);
