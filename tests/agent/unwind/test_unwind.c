/* What both walks promise. Expected stacks come from glibc's backtrace, which uses the shared libgcc. */
#include "frames.h"
#include "reference.h"
#include "unit.h"

#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define KEEP_FRAME() __asm__ volatile("" ::: "memory")

enum { SIDE_STACK_BYTES = 256 << 10, BACKTRACE_ROOM = HF_MAX_STACK_DEPTH + 8 };

typedef struct {
    uint32_t limit; /* 0 for the most. */
    walk got;
    unsigned expected_depth;
    uintptr_t expected[BACKTRACE_ROOM];
} observation;

static __attribute__((noinline)) void observe(void *argument) {
    observation *seen = argument;
    const hf_unwind_start start = HF_UNWIND_CALLER();
    seen->got.result = hf_unwind(seen->got.pcs, seen->limit ? seen->limit : HF_MAX_STACK_DEPTH, &start);
    void *pcs[BACKTRACE_ROOM];
    const int count = backtrace(pcs, BACKTRACE_ROOM);
    seen->expected_depth = 0;
    for (int i = 0; i < count; i++)
        if (seen->expected_depth || (uintptr_t)pcs[i] == start.pc)
            seen->expected[seen->expected_depth++] = (uintptr_t)pcs[i];
}

static bool as_expected(const observation *seen) {
    return seen->got.result.depth == seen->expected_depth &&
           memcmp(seen->got.pcs, seen->expected, seen->expected_depth * sizeof(uintptr_t)) == 0;
}

static void assert_whole(const observation *seen) {
    assert_true(as_expected(seen));
    assert_false(seen->got.result.cut);
}

static __attribute__((noinline)) void recurse(unsigned depth, observation *seen) {
    if (depth == 0)
        observe(seen);
    else
        recurse(depth - 1, seen);
    KEEP_FRAME();
}

static void test_walk_reaches_the_outermost_frame_and_keeps_errno(void **state) {
    (void)state;
    observation seen = {0};
    plain_frame(observe, &seen);
    assert_whole(&seen);
    errno = EDOM;
    hf_unwind_forget();
    const hf_unwind_start start = HF_UNWIND_CALLER();
    hf_unwind(seen.got.pcs, HF_MAX_STACK_DEPTH, &start);
    assert_int_equal(errno, EDOM);
}

static void test_a_stack_is_cut_only_past_the_limit(void **state) {
    (void)state;
    observation seen = {0};
    recurse(5, &seen);
    const uint32_t depth = seen.got.result.depth;
    for (uint32_t limit = depth + 1; limit > 0; limit--) {
        seen = (observation){.limit = limit};
        recurse(5, &seen);
        assert_int_equal(seen.got.result.depth, limit < depth ? limit : depth);
        assert_int_equal(seen.got.result.cut, limit < depth);
        assert_memory_equal(seen.got.pcs, seen.expected, seen.got.result.depth * sizeof(uintptr_t));
        assert_int_equal(seen.got.pcs[limit], 0);
    }
}

static void run_on_thread(void *(*body)(void *), void *argument, size_t stack_bytes) {
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    assert_int_equal(pthread_attr_setstacksize(&attributes, stack_bytes), 0);
    assert_int_equal(pthread_create(&thread, &attributes, body, argument), 0);
    pthread_join(thread, NULL);
    pthread_attr_destroy(&attributes);
}

static void *recurse_deeply(void *seen) {
    recurse(1000000, seen);
    return NULL;
}

static void test_very_deep_recursion_keeps_its_inner_frames(void **state) {
    (void)state;
    observation seen = {0};
    run_on_thread(recurse_deeply, &seen, 128 << 20);
    assert_int_equal(seen.got.result.depth, HF_MAX_STACK_DEPTH);
    assert_true(seen.got.result.cut);
    assert_memory_equal(seen.got.pcs, seen.expected, sizeof seen.got.pcs);
}

static void test_the_hash_tells_stacks_apart_and_only_them(void **state) {
    (void)state;
    frame_maker *const makers[] = {plain_frame, twin_frame, plain_frame};
    uint64_t hashes[3] = {0};
    for (volatile int i = 0; i < 3; i++) {
        observation seen = {0};
        makers[i](observe, &seen);
        hashes[i] = seen.got.result.hash;
    }
    assert_int_not_equal(hashes[0], hashes[1]);
    assert_int_equal(hashes[0], hashes[2]);
}

/* A random tree of calls through frames of every shape, so that each stack shares some outer frames with the last. */
typedef struct {
    unsigned seed, depth, walks_left, wrong;
    bool has_huge_frame;
    observation seen;
} tree;

static void grow(void *argument);

static void grow_branch(tree *t) {
    enum { RARELY = 64 };
    const int choice = rand_r(&t->seed) % RARELY;
    if (choice == 0 && !t->has_huge_frame) {
        t->has_huge_frame = true;
        huge_frame(grow, t);
        t->has_huge_frame = false;
    } else if (choice == 1) {
        realigned_frame(grow, t);
#if defined(__x86_64__)
    } else if (choice == 2) {
        expression_frame(grow, t);
    } else if (choice % 4 == 3) {
        fp_clobbering_frame(grow, t);
#endif
    } else if (choice % 4 == 2) {
        dynamic_frame(grow, t, 16UL * (unsigned)(1 + rand_r(&t->seed) % 8));
    } else {
        (choice % 2 ? plain_frame : twin_frame)(grow, t);
    }
}

static void grow(void *argument) {
    enum { MAX_TREE_DEPTH = 10 };
    tree *t = argument;
    t->depth++;
    while (t->walks_left > 0 && (t->depth == 1 || rand_r(&t->seed) % 3 != 0)) {
        if (t->depth < MAX_TREE_DEPTH && rand_r(&t->seed) % 2) {
            grow_branch(t);
        } else {
            observe(&t->seen);
            t->wrong += !as_expected(&t->seen) || t->seen.got.result.cut;
            t->walks_left--;
        }
    }
    t->depth--;
}

static void test_random_call_trees_match_frame_for_frame(void **state) {
    (void)state;
    tree t = {.seed = 1, .walks_left = 20000};
    grow(&t);
    assert_int_equal(t.wrong, 0);
}

static void *grow_on_thread(void *t) {
    grow(t);
    return NULL;
}

static void assert_forked_child_walks(unsigned seed) {
    const pid_t child = fork();
    if (child == 0) {
        tree t = {.seed = seed, .walks_left = 50};
        grow(&t);
        _exit(t.wrong != 0);
    }
    int status = -1;
    waitpid(child, &status, 0);
    assert_int_equal(status, 0);
}

static void test_threads_walk_while_another_forks_and_forgets(void **state) {
    (void)state;
    enum { THREADS = 80, FORKS = 5 }; /* More threads than there are trails. */
    static tree trees[THREADS];
    pthread_t threads[THREADS];
    for (unsigned i = 0; i < THREADS; i++) {
        trees[i] = (tree){.seed = i, .walks_left = 200};
        assert_int_equal(pthread_create(&threads[i], NULL, grow_on_thread, &trees[i]), 0);
    }
    for (unsigned i = 0; i < FORKS; i++) {
        hf_unwind_forget();
        assert_forked_child_walks(i);
    }
    for (unsigned i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
        assert_int_equal(trees[i].wrong, 0);
    }
}

static observation side_seen;

static void observe_in_handler(int signal_number) {
    (void)signal_number;
    recurse(2, &side_seen);
    KEEP_FRAME();
}

/* backtrace gives the interrupted instruction's own address, and we give one more. */
static void assert_whole_but_for_one_interruption(observation *seen) {
    unsigned interruptions = 0;
    for (unsigned i = 0; i < seen->expected_depth; i++) {
        if (seen->got.pcs[i] != seen->expected[i] + 1) continue;
        seen->expected[i]++;
        interruptions++;
    }
    assert_int_equal(interruptions, 1);
    assert_whole(seen);
}

static void test_walk_crosses_signal_frames_on_any_stack(void **state) {
    (void)state;
    char within_own_stack[SIDE_STACK_BYTES];
    void *elsewhere = malloc(SIDE_STACK_BYTES);
    const stack_t stacks[] = {{.ss_flags = SS_DISABLE},
                              {.ss_sp = elsewhere, .ss_size = SIDE_STACK_BYTES},
                              {.ss_sp = within_own_stack, .ss_size = SIDE_STACK_BYTES}};
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = observe_in_handler, .sa_flags = SA_ONSTACK}, NULL);
    for (size_t i = 0; i < sizeof stacks / sizeof stacks[0]; i++) {
        stack_t previous;
        assert_int_equal(sigaltstack(&stacks[i], &previous), 0);
        raise(SIGUSR1);
        sigaltstack(&previous, NULL);
        assert_whole_but_for_one_interruption(&side_seen);
    }
    free(elsewhere);
}

static void observe_across_pages(void) {
    dynamic_frame(observe, &side_seen, 20000);
    KEEP_FRAME();
}

static void test_fibers_are_walked_to_their_start(void **state) {
    (void)state;
    for (volatile int round = 0; round < 3; round++) {
        void *stack = mmap(NULL, SIDE_STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        ucontext_t home, fiber;
        getcontext(&fiber);
        fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = SIDE_STACK_BYTES >> round};
        fiber.uc_link = &home;
        makecontext(&fiber, observe_across_pages, 0);
        swapcontext(&home, &fiber);
        munmap(stack, SIDE_STACK_BYTES);
        assert_true(as_expected(&side_seen));
        assert_true(side_seen.got.result.depth >= 3);

        recurse(1, &side_seen);
        assert_whole(&side_seen);
    }
}

static void test_an_address_reused_by_another_library_gets_its_rule(void **state) {
    (void)state;
    const char *const paths[] = {SMALL_PLUGIN, LARGE_PLUGIN};
    uintptr_t pcs[2] = {0};
    for (volatile int i = 0; i < 2; i++) {
        void *library = dlopen(paths[i], RTLD_NOW);
        assert_non_null(library);
        observation seen = {0};
        ((frame_maker *)dlsym(library, "plugin_frame"))(observe, &seen);
        assert_whole(&seen);
        pcs[i] = seen.got.pcs[0];
        dlclose(library);
        hf_unwind_forget();
    }
    if (pcs[0] != pcs[1]) skip(); /* The loader chose another address, so this showed nothing. */
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_walk_reaches_the_outermost_frame_and_keeps_errno),
        cmocka_unit_test(test_an_address_reused_by_another_library_gets_its_rule),
        cmocka_unit_test(test_a_stack_is_cut_only_past_the_limit),
        cmocka_unit_test(test_very_deep_recursion_keeps_its_inner_frames),
        cmocka_unit_test(test_the_hash_tells_stacks_apart_and_only_them),
        cmocka_unit_test(test_random_call_trees_match_frame_for_frame),
        cmocka_unit_test(test_threads_walk_while_another_forks_and_forgets),
        cmocka_unit_test(test_walk_crosses_signal_frames_on_any_stack),
        cmocka_unit_test(test_fibers_are_walked_to_their_start),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
