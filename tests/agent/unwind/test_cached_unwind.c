/* What only the x86-64 walk promises: wrong unwind data does no harm, and nothing remembered gives a wrong stack. */
#include "frames.h"
#include "reference.h"
#include "unit.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <ucontext.h>

enum { PAGE_BYTES = 4096, SIDE_STACK_BYTES = 64 << 10 };

void __register_frame(void *section);
void __deregister_frame(void *section);

static __attribute__((noinline)) void take_walk(void *argument) {
    walk *out = argument;
    const hf_unwind_start start = HF_UNWIND_CALLER();
    out->result = hf_unwind(out->pcs, HF_MAX_STACK_DEPTH, &start);
}

static __attribute__((noinline)) void count_if_wrong(void *wrong) {
    walk ours, reference;
    const hf_unwind_start start = HF_UNWIND_CALLER();
    ours.result = hf_unwind(ours.pcs, HF_MAX_STACK_DEPTH, &start);
    reference.result = reference_unwind(reference.pcs, HF_MAX_STACK_DEPTH, &start);
    *(volatile unsigned *)wrong += !same_walks(&ours, &reference);
}

static void *map_pages(size_t size_bytes) {
    void *pages = mmap(NULL, size_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_ptr_not_equal(pages, MAP_FAILED);
    return pages;
}

/* Runs `body` on a fiber whose stack has an unreadable page on either side. */
static void run_on_fiber(void (*body)(void)) {
    char *pages = map_pages(SIDE_STACK_BYTES + 2 * PAGE_BYTES);
    mprotect(pages, PAGE_BYTES, PROT_NONE);
    mprotect(pages + PAGE_BYTES + SIDE_STACK_BYTES, PAGE_BYTES, PROT_NONE);
    ucontext_t home, fiber;
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = pages + PAGE_BYTES, .ss_size = SIDE_STACK_BYTES};
    fiber.uc_link = &home;
    makecontext(&fiber, body, 0);
    swapcontext(&home, &fiber);
    munmap(pages, SIDE_STACK_BYTES + 2 * PAGE_BYTES);
}

static void assert_cut_at_first_frame(const walk *taken) {
    assert_int_equal(taken->result.depth, 1);
    assert_true(taken->result.cut);
}

static void walk_from_wrong_frames(void) {
    frame_maker *const makers[] = {undescribed_frame, oversized_frame, null_expression_frame, motionless_frame};
    char *unreadable = map_pages(PAGE_BYTES);
    mprotect(unreadable, PAGE_BYTES, PROT_NONE);
    const uintptr_t wild_fps[] = {0, 1, (uintptr_t)unreadable, UINTPTR_MAX - 7, UINTPTR_MAX - 15, UINT64_C(1) << 63};
    walk taken;
    for (int cached = 0; cached < 2; cached++) {
        for (size_t i = 0; i < sizeof makers / sizeof makers[0]; i++) {
            makers[i](take_walk, &taken);
            assert_cut_at_first_frame(&taken);
        }
        for (size_t i = 0; i < sizeof wild_fps / sizeof wild_fps[0]; i++) {
            wild_fp_frame(take_walk, &taken, wild_fps[i]);
            assert_cut_at_first_frame(&taken);
        }
    }
    munmap(unreadable, PAGE_BYTES);
}

static void *walk_from_wrong_frames_on_thread(void *unused) {
    walk_from_wrong_frames();
    return unused;
}

static void test_wrong_unwind_data_cuts_the_stack_on_any_stack(void **state) {
    (void)state;
    walk_from_wrong_frames();
    run_on_fiber(walk_from_wrong_frames);
    pthread_t thread;
    pthread_create(&thread, NULL, walk_from_wrong_frames_on_thread, NULL);
    pthread_join(thread, NULL);
}

static void test_a_null_return_address_ends_a_whole_stack(void **state) {
    (void)state;
    unsigned wrong = 0;
    walk taken;
    for (int cached = 0; cached < 2; cached++) {
        last_frame(count_if_wrong, &wrong);
        last_frame(take_walk, &taken);
        assert_int_equal(taken.result.depth, 1);
        assert_false(taken.result.cut);
    }
    assert_int_equal(wrong, 0);
}

static void test_a_walk_does_not_follow_a_frame_pointer_into_the_heap(void **state) {
    (void)state;
    uintptr_t *fake_frame = map_pages(PAGE_BYTES);
    fake_frame[1] = (uintptr_t)__builtin_return_address(0);
    walk taken;
    wild_fp_frame(take_walk, &taken, (uintptr_t)fake_frame);
    assert_cut_at_first_frame(&taken);
    munmap(fake_frame, PAGE_BYTES);
}

static void test_damaged_unwind_tables_never_fault(void **state) {
    (void)state;
    enum { ROUNDS = 20000, TABLE_BYTES = 160 };
    void *library = dlopen(SMALL_PLUGIN, RTLD_NOW);
    frame_maker *plugin_frame = (frame_maker *)dlsym(library, "plugin_frame");
    struct dl_find_object module;
    assert_int_equal(_dl_find_object((void *)plugin_frame, &module), 0);
    uint8_t *table = module.dlfo_eh_frame, intact[TABLE_BYTES];
    assert_int_equal(mprotect(table - (uintptr_t)table % PAGE_BYTES, PAGE_BYTES, PROT_READ | PROT_WRITE), 0);
    memcpy(intact, table, sizeof intact);

    unsigned seed = 1, cut_count = 0;
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i <= round % 4; i++) table[rand_r(&seed) % TABLE_BYTES] = (uint8_t)rand_r(&seed);
        hf_unwind_forget();
        walk taken;
        plugin_frame(take_walk, &taken);
        assert_in_range(taken.result.depth, 1, HF_MAX_STACK_DEPTH);
        cut_count += taken.result.cut;
        memcpy(table, intact, sizeof intact);
    }
    assert_in_range(cut_count, ROUNDS / 10, ROUNDS - ROUNDS / 10); /* Some damage mattered, and some did not. */
    dlclose(library);
    hf_unwind_forget();
}

static void test_generated_code_cuts_the_stack_even_when_registered(void **state) {
    (void)state;
    /* push %rbx; mov %rdi, %rax; mov %rsi, %rdi; call *%rax; pop %rbx; ret */
    static const uint8_t code[] = {0x53, 0x48, 0x89, 0xf8, 0x48, 0x89, 0xf7, 0xff, 0xd0, 0x5b, 0xc3};
    uint8_t *page = map_pages(PAGE_BYTES);
    memcpy(page, code, sizeof code);
    assert_int_equal(mprotect(page, PAGE_BYTES, PROT_READ | PROT_EXEC), 0);
    struct {
        uint8_t common[24];
        uint32_t size_bytes, common_offset;
        uint64_t first_address, code_bytes;
        uint32_t end;
    } section = {
        {20, 0, 0, 0, 0, 0, 0, 0, 1, 0, 1, 0x78, 16, 0x0c, 7, 16, 0x90, 1}, 20, 28, (uintptr_t)page, sizeof code, 0};
    __register_frame(&section);
    walk taken;
    ((frame_maker *)page)(take_walk, &taken);
    __deregister_frame(&section);
    assert_cut_at_first_frame(&taken);
    assert_int_equal(taken.pcs[0], page + sizeof code - 2);
    munmap(page, PAGE_BYTES);
}

static void save_rbx_then_compare(void *wrong) { expression_frame(count_if_wrong, wrong); }

static void test_a_frame_based_on_another_register_is_followed(void **state) {
    (void)state;
    unsigned wrong = 0;
    rbx_based_frame(save_rbx_then_compare, &wrong);
    assert_int_equal(wrong, 0);
}

/* Two stacks that differ in the middle and end at the same address, as two dynamic frames swap sizes. The second one's
 * outer buffer is never written, so it still holds the return addresses of the first. */
typedef struct {
    unsigned wrong;
    unsigned long inner_bytes;
    frame_maker *middle;
    callback *innermost;
} decoy;

static void clobber_fp_then_compare(void *wrong) { fp_clobbering_frame(count_if_wrong, wrong); }

static void enter_inner(void *argument) {
    decoy *d = argument;
    dynamic_frame(d->innermost, &d->wrong, d->inner_bytes);
}

static void enter_middle(void *argument) { ((decoy *)argument)->middle(enter_inner, argument); }

static void test_stale_return_addresses_do_not_pass_for_the_last_stack(void **state) {
    (void)state;
    enum { SMALL_BYTES = 16, LARGE_BYTES = 1024 };
    decoy d = {0};
    for (volatile unsigned round = 0; round < 4; round++) {
        const bool first = round % 2 == 0;
        d.innermost = round < 2 ? count_if_wrong : clobber_fp_then_compare;
        d.middle = first ? plain_frame : twin_frame;
        d.inner_bytes = first ? LARGE_BYTES : SMALL_BYTES;
        dynamic_frame(enter_middle, &d, SMALL_BYTES + LARGE_BYTES - d.inner_bytes);
    }
    assert_int_equal(d.wrong, 0);
}

static volatile unsigned ticks, wrong_ticks;

static void compare_on_tick(int signal_number) {
    (void)signal_number;
    count_if_wrong((void *)&wrong_ticks);
    ticks++;
}

static void test_a_signal_may_walk_at_any_instruction_of_a_walk(void **state) {
    (void)state;
    enum { TICKS = 2000, TICK_US = 200 };
    unsigned wrong = 0;
    count_if_wrong(&wrong); /* libgcc sets itself up under pthread_once, which a handler must not interrupt. */
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = compare_on_tick}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, TICK_US}, {0, TICK_US}}, NULL);
    for (unsigned round = 0; ticks < TICKS; round++) {
        walk taken;
        if (round % 64 == 0) hf_unwind_forget();
        dynamic_frame(take_walk, &taken, 16 + round % 64);
        wrong += taken.result.cut;
    }
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    assert_int_equal(wrong, 0);
    assert_int_equal(wrong_ticks, 0);
}

static size_t used_stack_bytes;

static __attribute__((noinline, no_sanitize("address"))) void measure_walk(void *unused) {
    enum { PAINT = 0xa5, PAINTED_BYTES = 16 << 10 };
    (void)unused;
    static walk taken;
    volatile uint8_t *sp;
    __asm__ volatile("mov %%rsp, %0" : "=r"(sp));
    for (int i = 1; i <= PAINTED_BYTES; i++) sp[-i] = PAINT;
    take_walk(&taken);
    for (used_stack_bytes = PAINTED_BYTES; sp[-used_stack_bytes] == PAINT;) used_stack_bytes--;
}

static void measure_cold_walk(void) {
    hf_unwind_forget();
    realigned_frame(measure_walk, NULL);
}

static void test_a_cold_walk_uses_under_two_kib_of_stack(void **state) {
    (void)state;
    run_on_fiber(measure_cold_walk);
    assert_in_range(used_stack_bytes, 1, 2047);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_wrong_unwind_data_cuts_the_stack_on_any_stack),
        cmocka_unit_test(test_a_null_return_address_ends_a_whole_stack),
        cmocka_unit_test(test_a_walk_does_not_follow_a_frame_pointer_into_the_heap),
        cmocka_unit_test(test_damaged_unwind_tables_never_fault),
        cmocka_unit_test(test_generated_code_cuts_the_stack_even_when_registered),
        cmocka_unit_test(test_a_frame_based_on_another_register_is_followed),
        cmocka_unit_test(test_stale_return_addresses_do_not_pass_for_the_last_stack),
        cmocka_unit_test(test_a_signal_may_walk_at_any_instruction_of_a_walk),
        cmocka_unit_test(test_a_cold_walk_uses_under_two_kib_of_stack),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
