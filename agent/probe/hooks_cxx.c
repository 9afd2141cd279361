/* The twenty forms of C++'s operator new and operator delete.
 *
 * Each is forwarded to the same form, so new_handler and bad_alloc stay the runtime's business; nothing is held across
 * the call, since an exception may pass through it. libstdc++'s forms end in malloc and free, where they are counted.
 * An allocator's own forms mostly do not, and are counted here. */
#include <stdlib.h>

#include "probe/complain.h"
#include "probe/hook.h"
#include "probe/modules.h"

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

/* An exported form jumps to its `route`: at first a function that resolves it, and then `next` or one that counts. */
typedef struct {
    const char *name;
    void *_Atomic route, *_Atomic next;
    void *counter;
} form;

/* In a C host, the C++ runtime may have come privately with a plugin, or be linked into that, and the plugin may have
 * operators of its own. All forms must agree, so they follow the plain one; a runtime's other forms call that. */
static void *find(const char *name, bool is_needed) {
    void *next = hf_next_find(name);
    if (next || !is_needed) return next;
    static void *_Atomic plain_new;
    if (!plain_new) plain_new = hf_next_find_earliest("_Znwm");
    next = hf_next_find_for(hf_module_name_at(plain_new), name);
    if (!next) next = hf_next_find_for("libstdc++.so.6", name);
    if (!next) next = hf_next_find_for("libc++.so.1", name);
    return next ? next : hf_next_find_earliest(name);
}

/* Only trying tells: jemalloc's aligned forms call aligned_alloc, and its others do not call malloc. */
static bool bypasses_hooks(new_function next, delete_function matching_delete) {
    const hf_pause pause = hf_pause_sampling();
    void *block = next(TRIAL_ALIGNMENT, TRIAL_ALIGNMENT, TRIAL_ALIGNMENT);
    const bool was_hooked = hf_resume_sampling(pause);
    matching_delete(block, TRIAL_ALIGNMENT, 0);
    return !was_hooked;
}

/* `matching_delete` is NULL for a form of delete. A form that is absent and not yet needed is left for later. */
static bool resolve(form *target, const char *matching_delete, bool is_needed) {
    const hf_pause pause = hf_pause_sampling();
    void *next = find(target->name, is_needed);
    bool counts = next && hf_in_same_module(next, hf_next.malloc);
    if (counts && matching_delete) counts = bypasses_hooks(next, find(matching_delete, is_needed));
    hf_resume_sampling(pause);
    if (next) {
        target->next = next;
        target->route = counts ? target->counter : next;
    } else if (is_needed) {
        /* Without the probe, the loader would have ended the host here or sooner. */
        hf_complain_once(target->name, "no library defines this symbol");
        abort();
    }
    return next != NULL;
}

#define ROUTE(name) atomic_load_explicit(&form##name.route, memory_order_acquire)
#define NEXT(name) atomic_load_explicit(&form##name.next, memory_order_relaxed)

#define DEFINE_NEW(name, matching_delete)                                                                              \
    static form form##name;                                                                                            \
    static HF_NOINLINE void *slow##name(size_t size, uintptr_t second, uintptr_t third) {                              \
        HF_RETURN_SAMPLED(size, ((new_function)NEXT(name))(size, second, third));                                      \
    }                                                                                                                  \
    static void *count##name(size_t size, uintptr_t second, uintptr_t third) {                                         \
        if (hf_countdown_ends(size)) return slow##name(size, second, third);                                           \
        return ((new_function)NEXT(name))(size, second, third);                                                        \
    }                                                                                                                  \
    static void *first##name(size_t size, uintptr_t second, uintptr_t third) {                                         \
        resolve(&form##name, #matching_delete, true);                                                                  \
        return ((new_function)ROUTE(name))(size, second, third);                                                       \
    }                                                                                                                  \
    static form form##name = {#name, (void *)first##name, .counter = count##name};                                     \
    HF_EXPORT void *name(size_t size, uintptr_t second, uintptr_t third) {                                             \
        return ((new_function)ROUTE(name))(size, second, third);                                                       \
    }

#define DEFINE_DELETE(name)                                                                                            \
    static form form##name;                                                                                            \
    static HF_NOINLINE void slow##name(void *block, uintptr_t second, uintptr_t third) {                               \
        hf_note_free(block);                                                                                           \
        ((delete_function)NEXT(name))(block, second, third);                                                           \
    }                                                                                                                  \
    static void count##name(void *block, uintptr_t second, uintptr_t third) {                                          \
        if (HF_UNLIKELY(hf_filter_may_hold(block)))                                                                    \
            slow##name(block, second, third);                                                                          \
        else                                                                                                           \
            ((delete_function)NEXT(name))(block, second, third);                                                       \
    }                                                                                                                  \
    static void first##name(void *block, uintptr_t second, uintptr_t third) {                                          \
        resolve(&form##name, NULL, true);                                                                              \
        ((delete_function)ROUTE(name))(block, second, third);                                                          \
    }                                                                                                                  \
    static form form##name = {#name, (void *)first##name, .counter = count##name};                                     \
    HF_EXPORT void name(void *block, uintptr_t second, uintptr_t third) {                                              \
        ((delete_function)ROUTE(name))(block, second, third);                                                          \
    }

EACH_NEW(DEFINE_NEW)
EACH_DELETE(DEFINE_DELETE)

#define RESOLVE_NEW(name, matching_delete) resolve(&form##name, #matching_delete, false);
#define RESOLVE_DELETE(name) resolve(&form##name, NULL, false);

void hf_hooks_resolve_cxx(void) {
    if (!resolve(&form_ZdlPv, NULL, false)) return;
    EACH_DELETE(RESOLVE_DELETE)
    EACH_NEW(RESOLVE_NEW)
}
