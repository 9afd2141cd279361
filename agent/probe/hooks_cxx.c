/* The twenty forms of C++'s operator new and operator delete.
 *
 * Each is forwarded to the same form, so new_handler and bad_alloc stay the runtime's business; nothing is held across
 * the call, since an exception may pass through it. libstdc++'s forms end in malloc and free, where they are counted,
 * and need no hook. An allocator's own forms mostly do not, and are counted here. */
#include "probe/dormant.h"
#include "probe/hook.h"

enum { TRIAL_ALIGNMENT = 64 };

/* Every form takes up to three words, and ignores those that it has no use for. */
typedef void *(*new_function)(size_t, uintptr_t, uintptr_t);
typedef void (*delete_function)(void *, uintptr_t, uintptr_t);

/* A form of new, with the delete that matches it. `new[]` has `a` where `new` has `w`, and `delete` has `l`. */
#define EACH_NEW(X)                                                                                                    \
    X(_Znwm, _ZdlPv)                                                                                                   \
    X(_Znam, _ZdaPv)                                                                                                   \
    X(_ZnwmRKSt9nothrow_t, _ZdlPv)                                                                                     \
    X(_ZnamRKSt9nothrow_t, _ZdaPv)                                                                                     \
    X(_ZnwmSt11align_val_t, _ZdlPvSt11align_val_t)                                                                     \
    X(_ZnamSt11align_val_t, _ZdaPvSt11align_val_t)                                                                     \
    X(_ZnwmSt11align_val_tRKSt9nothrow_t, _ZdlPvSt11align_val_t)                                                       \
    X(_ZnamSt11align_val_tRKSt9nothrow_t, _ZdaPvSt11align_val_t)

#define EACH_DELETE(X)                                                                                                 \
    X(_ZdlPv)                                                                                                          \
    X(_ZdaPv)                                                                                                          \
    X(_ZdlPvm)                                                                                                         \
    X(_ZdaPvm)                                                                                                         \
    X(_ZdlPvRKSt9nothrow_t)                                                                                            \
    X(_ZdaPvRKSt9nothrow_t)                                                                                            \
    X(_ZdlPvSt11align_val_t)                                                                                           \
    X(_ZdaPvSt11align_val_t)                                                                                           \
    X(_ZdlPvmSt11align_val_t)                                                                                          \
    X(_ZdaPvmSt11align_val_t)                                                                                          \
    X(_ZdlPvSt11align_val_tRKSt9nothrow_t)                                                                             \
    X(_ZdaPvSt11align_val_tRKSt9nothrow_t)

/* A form of new jumps to its route: the allocator's form or, once that is known to bypass malloc, one that counts. */
#define DEFINE_NEW(name, matching_delete)                                                                              \
    HF_DORMANT(void *, name, size_t size, uintptr_t second, uintptr_t third);                                          \
    static _Atomic new_function route##name;                                                                           \
    static HF_NOINLINE void *slow##name(size_t size, uintptr_t second, uintptr_t third) {                              \
        HF_RETURN_SAMPLED(size, ((new_function)hook_##name.next)(size, second, third));                                \
    }                                                                                                                  \
    static void *count##name(size_t size, uintptr_t second, uintptr_t third) {                                         \
        if (hf_countdown_ends(size)) return slow##name(size, second, third);                                           \
        return ((new_function)hook_##name.next)(size, second, third);                                                  \
    }                                                                                                                  \
    void *dormant_##name(size_t size, uintptr_t second, uintptr_t third) { return route##name(size, second, third); }

#define DEFINE_DELETE(name)                                                                                            \
    HF_DORMANT(void, name, void *block, uintptr_t second, uintptr_t third);                                            \
    static HF_NOINLINE void slow##name(void *block, uintptr_t second, uintptr_t third) {                               \
        hf_note_free(block);                                                                                           \
        ((delete_function)hook_##name.next)(block, second, third);                                                     \
    }                                                                                                                  \
    void dormant_##name(void *block, uintptr_t second, uintptr_t third) {                                              \
        if (HF_UNLIKELY(hf_filter_may_hold(block)))                                                                    \
            slow##name(block, second, third);                                                                          \
        else                                                                                                           \
            ((delete_function)hook_##name.next)(block, second, third);                                                 \
    }

EACH_NEW(DEFINE_NEW)
EACH_DELETE(DEFINE_DELETE)

/* Only trying tells: jemalloc's aligned forms call aligned_alloc, and its others do not call malloc. */
static bool bypasses_hooks(new_function next, delete_function matching_delete) {
    if (!next || !matching_delete) return false;
    const hf_pause pause = hf_pause_sampling();
    void *block = next(TRIAL_ALIGNMENT, TRIAL_ALIGNMENT, TRIAL_ALIGNMENT);
    const bool was_hooked = hf_resume_sampling(pause);
    matching_delete(block, TRIAL_ALIGNMENT, 0);
    return !was_hooked;
}

#define LIST_DELETE(name) &hook_##name,
#define LIST_NEW(name, matching_delete) &hook_##name,
#define FORWARD(name, matching_delete) route##name = hook_##name.next;
#define TRY(name, matching_delete)                                                                                     \
    if (bypasses_hooks(hook_##name.next, hook_##matching_delete.next)) route##name = count##name;

bool hf_hooks_wake_cxx(void) {
    static hf_dormant_hook *const HOOKS[] = {EACH_NEW(LIST_NEW) EACH_DELETE(LIST_DELETE)};
    enum { COUNT = sizeof HOOKS / sizeof *HOOKS };
    if (!hf_dormant_find(HOOKS, COUNT)) return true;
    EACH_NEW(FORWARD)
    if (!hf_dormant_wake(HOOKS, COUNT)) return false;
    EACH_NEW(TRY)
    return true;
}
