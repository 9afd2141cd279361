/* The memory map that ends a heap profile, as /proc/PID/maps has it or in Google's shorter form. No path is opened. */
#pragma once

#include "formats/reader.h"

enum { HF_MAX_MAPPINGS = 1 << 18, HF_MAX_MAP_VARIABLES = 16 };

typedef struct hf_memory_map hf_memory_map;

hf_memory_map *hf_memory_map_new(void);
void hf_memory_map_free(hf_memory_map *map);

/* Takes a mapping or a variable, and cuts `line` up. HF_ERR_NOT_FOUND, with no message: it is neither. HF_ERR_LIMIT. */
hf_status hf_memory_map_add(hf_memory_map *map, char *line, hf_error *error);
/* Where the highest mapping ends, with or without a file. */
uint64_t hf_memory_map_end(const hf_memory_map *map);

/* Gives a module to each nameless location whose offset is an address in the map, and notes the modules' inodes. */
void hf_memory_map_apply(hf_memory_map *map, hf_reading *reading);
