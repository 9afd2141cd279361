/* The limits that the agent and the server must agree on. The agent stays within them; the server refuses a push that
 * does not. */
#pragma once

enum {
    HF_INSTANCE_ID_BYTES = 16,
    HF_MAX_BUILD_ID_BYTES = 64,
    HF_MAX_PUSH_BYTES = 32 << 20,
    HF_MAX_PUSH_ROWS = 1 << 18, /* In each of a push's tables of rows, stacks and locations. */
    HF_MAX_STACK_DEPTH = 256,   /* Return addresses in a stack. */
    HF_MAX_INLINE_DEPTH = 64,   /* Source frames at one return address. */
    HF_MAX_SYMBOL_BYTES = 4096, /* A function's name, or a path. */
    HF_MAX_SKETCH_ITEMS = 1024,
    HF_MAX_LABELS = 32,    /* With `host` and `exe`. */
    HF_MAX_ROW_LABELS = 8, /* A thread's labels, with `heap`. */
    HF_MAX_LABEL_NAME_BYTES = 64,
    HF_MAX_LABEL_VALUE_BYTES = 256, /* Also a service's name and its version. */
    HF_MAX_WORK_UNITS = 16,
    HF_MAX_WORK_UNIT_BYTES = 63,
    HF_MAX_WARNING_BYTES = 512,
    HF_MAX_CURSOR_WORDS = 128,
};
