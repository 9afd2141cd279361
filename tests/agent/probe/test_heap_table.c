#include "unit.h"

#include <glib.h>

#include "probe/heap_table.h"

enum { HEAPS = 2, NAMES = 3000, ARENAS = 40, STEPS = 200000 };

/* The model. Blocks and arenas have the same names, from 0. */
static struct {
    uint64_t birth; /* 0 if it is not live. */
    uintptr_t arena;
} blocks[1 + HEAPS][NAMES];

static hf_heap_table table;

static uint32_t find(unsigned heap, uintptr_t name) {
    const hf_heap_key key = hf_block_key(heap, (void *)name);
    const uint32_t number = hf_heap_table_find(&table, key);
    assert_int_equal(number ? table.entries[number].block.birth_ns : 0, blocks[heap][name].birth);
    assert_true(!number || hf_heap_table_may_hold(&table, key));
    return number;
}

static void free_arena(unsigned heap, uintptr_t arena) {
    uint64_t last_birth = 0;
    for (uint32_t number; (number = hf_heap_table_oldest(&table, hf_arena_key(heap, (void *)arena)));) {
        const uintptr_t name = table.entries[number].name;
        assert_int_equal(find(heap, name), number);
        assert_true(blocks[heap][name].arena == arena && blocks[heap][name].birth > last_birth);
        last_birth = hf_heap_table_remove(&table, number).birth_ns;
        blocks[heap][name].birth = 0;
    }
    for (uintptr_t name = 0; name < NAMES; name++)
        assert_false(blocks[heap][name].birth && blocks[heap][name].arena == arena);
}

static void test_it_holds_what_a_plain_array_does(void **state) {
    (void)state;
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (uint64_t step = 1; step <= STEPS; step++) {
        const unsigned heap = 1 + g_rand_int(random) % HEAPS;
        const uintptr_t name = g_rand_int(random) % NAMES, other = g_rand_int(random) % NAMES, arena = other % ARENAS;
        const uint32_t number = find(heap, name);
        if (step % 200 == 0) {
            free_arena(heap, arena);
        } else if (!number) {
            assert_true(hf_heap_table_add(&table, hf_arena_key(heap, (void *)arena), hf_block_key(heap, (void *)name),
                                          &(hf_heap_block){.birth_ns = step}));
            blocks[heap][name].birth = step;
            blocks[heap][name].arena = arena;
        } else {
            if (find(heap, other)) {
                hf_heap_table_remove(&table, number);
            } else {
                hf_heap_table_rename(&table, number, other);
                blocks[heap][other] = blocks[heap][name];
            }
            blocks[heap][name].birth = 0;
        }
    }
    for (unsigned i = 0; i < HEAPS * ARENAS; i++) free_arena(1 + i / ARENAS, i % ARENAS);
    assert_int_equal(table.count, 0);
    assert_in_range(table.capacity, 2048, 8192);
    for (uintptr_t name = 0; name < NAMES; name++)
        assert_false(hf_heap_table_may_hold(&table, hf_block_key(1, (void *)name)));
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_it_holds_what_a_plain_array_does)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
