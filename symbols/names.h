/* One spelling for a function, whichever compiler built it and whatever the optimiser did to it, because functions are
 * matched across builds by name. Results are the caller's to g_free. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

bool hf_name_is_mangled(const char *symbol);

/* Demangled and qualified, with template arguments; without parameters, return type, symbol version, ABI tag, Rust's
 * hash or the optimiser's suffixes. */
char *hf_name_of_symbol(const char *symbol);

/* Brings a C++ name to that spelling. Every lambda is `{lambda}`: compilers number them differently, and the numbers
 * shift when one is added. */
char *hf_name_tidy(const char *name);

/* Valid UTF-8 of at most `max_bytes`, from text that ends at a NUL or after `size_bytes`. */
char *hf_text_within(const char *text, size_t size_bytes, size_t max_bytes);
