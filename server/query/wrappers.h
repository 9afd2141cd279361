/* Private to the module: which functions only pass an allocation on. */
#pragma once

typedef enum {
    HF_ROLE_SITE,
    HF_ROLE_WRAPPER,  /* Its caller is charged, unless the query says otherwise. */
    HF_ROLE_ALLOCATOR /* An entry point of the allocator, which is never a site. */
} hf_role;

/* `more_wrappers` is NULL, or patterns with `*` and `?` that end with NULL. */
hf_role hf_role_of(const char *function, const char *const *more_wrappers);
