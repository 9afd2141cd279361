/* Whether addresses from a profile fit an ELF file, where no build id can say so. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct hf_call_sites hf_call_sites;

/* NULL if it is not an ELF file. Keeps a duplicate of `fd`. */
hf_call_sites *hf_call_sites_open(int fd);
void hf_call_sites_free(hf_call_sites *sites);

/* True if the address lies in code and, on x86-64, just after a call instruction. */
bool hf_call_sites_may_return_to(const hf_call_sites *sites, uint64_t address);
/* The address of the code at this offset in the file, or zero. */
uint64_t hf_call_sites_address_of(const hf_call_sites *sites, uint64_t file_offset);
