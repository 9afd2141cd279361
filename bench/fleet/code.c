/* The stacks form a call tree, narrow at the root. Releases have the same functions in a binary of their own. */
#include "fleet.h"

#include <math.h>
#include <stdio.h>

#include "wire/codec.h"

enum { STACKS_PER_LOCATION = 4, LOCATIONS_PER_FUNCTION = 3, FUNCTIONS_PER_FILE = 12, MIN_LOCATIONS = 256 };

static void make_locations(fleet_code *code, uint64_t *out_keys, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const size_t function = i / LOCATIONS_PER_FUNCTION, file = function / FUNCTIONS_PER_FILE;
        g_autofree char *name = g_strdup_printf("shop::Component%zu::handle_step_%zu", file, function);
        g_autofree char *path = g_strdup_printf("src/shop/component_%zu.cc", file);
        code->frames[i] = (hf_frame){g_string_chunk_insert_const(code->names, name),
                                     g_string_chunk_insert_const(code->names, path), (uint32_t)(10 + i % 36 * 7)};
        code->locations[i] = (hf_location){.module_path = "/usr/bin/shop",
                                           .build_id = code->build_id,
                                           .build_id_bytes = sizeof code->build_id,
                                           .offset = 0x10000 + 96 * i,
                                           .frames = &code->frames[i],
                                           .frame_count = 1};
        out_keys[i] = hf_location_key(&code->locations[i]);
    }
}

fleet_code *fleet_code_new(const fleet_options *options, int release) {
    const size_t count = (size_t)options->stacks, location_count = MAX(count / STACKS_PER_LOCATION, MIN_LOCATIONS);
    fleet_code *code = g_new(fleet_code, 1);
    *code = (fleet_code){.locations = g_new(hf_location, location_count),
                         .frames = g_new(hf_frame, location_count),
                         .paths = g_new(const hf_location *, count *FLEET_DEPTH),
                         .stacks = g_new(hf_stack, count),
                         .names = g_string_chunk_new(1 << 16),
                         .acknowledged = g_new0(atomic_bool, count * (size_t)options->services)};
    snprintf(code->version, sizeof code->version, "v%d", release);
    for (size_t i = 0; i < sizeof code->build_id; i++) code->build_id[i] = (uint8_t)fleet_mix(32 * (size_t)release + i);
    g_autofree uint64_t *location_keys = g_new(uint64_t, location_count);
    make_locations(code, location_keys, location_count);

    uint64_t widths[FLEET_DEPTH], keys[FLEET_DEPTH];
    for (size_t d = 0; d < FLEET_DEPTH; d++)
        widths[d] = d < 4 ? count : (uint64_t)pow((double)count, (double)(FLEET_DEPTH - 1 - d) / (FLEET_DEPTH - 4));
    for (size_t i = 0; i < count; i++) {
        const hf_location **path = &code->paths[i * FLEET_DEPTH];
        const uint64_t leaf = i * UINT64_C(2654435761) % count; /* Scatters the busy ones over the tree. */
        for (size_t d = 0; d < FLEET_DEPTH; d++) {
            const size_t location = fleet_mix(leaf * widths[d] / count * FLEET_DEPTH + d) % location_count;
            path[d] = &code->locations[location];
            keys[d] = location_keys[location];
        }
        code->stacks[i] = (hf_stack){hf_stack_key(keys, FLEET_DEPTH, 0), .locations = path, .depth = FLEET_DEPTH};
    }
    return code;
}

void fleet_code_free(void *data) {
    fleet_code *code = data;
    g_free(code->locations);
    g_free(code->frames);
    g_free(code->paths);
    g_free(code->stacks);
    g_free(code->acknowledged);
    g_string_chunk_free(code->names);
    g_free(code);
}
