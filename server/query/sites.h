/* Stored stacks as people read them: inlined calls spelled out, the allocator's entry points left out, and
 * allocation wrappers charged to their callers. */
#pragma once

#include <stdbool.h>

#include "query/query.h"
#include "wire/push.h"

typedef struct {
    bool keep_wrappers;
    const char *const *more_wrappers; /* NULL, or patterns with `*` and `?` that end with NULL. */
    /* Name a frame without a symbol after its module alone, "[libfoo.so]", since offsets differ between builds.
     * Otherwise it reads "libfoo.so+0x1a2b". */
    bool fold_unnamed;
} hf_site_options;

/* Where in its module a frame's code is; see hf_location. */
typedef struct {
    const uint8_t *build_id;
    size_t build_id_bytes;
    uint64_t offset;
    bool is_file_offset;
} hf_site_address;

typedef struct {
    uint32_t function; /* Dense from 0, and equal just when `name` is. */
    const char *name;
    const char *file;               /* Or "". */
    uint32_t line;                  /* Or 0. */
    const char *module;             /* The path of its executable or library, or "". */
    bool named;                     /* False for a frame without a symbol. */
    const hf_site_address *address; /* Or NULL. Frames that were inlined into one another share it. */
} hf_site_frame;

typedef struct {
    const hf_site_frame *const *frames; /* The allocating function first. At least one, if only "[other]". */
    size_t depth;
    bool truncated;
    const hf_label *labels; /* Its thread's, and `heap` unless that is malloc's. */
    size_t label_count;
} hf_site;

/* Whether the frame at `depth`, which is not the outermost, was inlined into the next. */
static inline bool hf_site_is_inlined(const hf_site *site, size_t depth) {
    const hf_site_frame *inner = site->frames[depth], *outer = site->frames[depth + 1];
    /* One address's frames lie in order in one array. Recursion meets it again, but from its start. */
    return inner->address && inner->address == outer->address && inner < outer;
}

/* Stands for the heap that forked children still hold of an ancestor that has exited. Its site is "[inherited]". */
#define HF_STACK_INHERITED UINT64_C(0)

typedef struct hf_sites hf_sites;

/* The query owns the result, which copies what it needs of `options`. */
hf_sites *hf_sites_new(hf_query *query, const hf_site_options *options);
/* Cached: asking again costs one look-up. */
hf_status hf_sites_get(const hf_site **out, hf_sites *sites, uint64_t stack, hf_error *error);
/* For a stack that is read once. The site lasts until the next call of either function, and each frame for good. */
hf_status hf_sites_peek(const hf_site **out, hf_sites *sites, uint64_t stack, hf_error *error);

/* Of the functions met so far. */
uint32_t hf_sites_function_count(const hf_sites *sites);
const char *hf_sites_function_name(const hf_sites *sites, uint32_t function);
