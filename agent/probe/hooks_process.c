/* Calls that allocate nothing, but change what the probe can do or what it knows. */
#include <dlfcn.h>
#include <unistd.h>

#include "probe/hook.h"

static struct {
    int (*dlclose)(void *);
    int (*chroot)(const char *);
    int (*setuid)(uid_t);
    int (*seteuid)(uid_t);
    int (*setreuid)(uid_t, uid_t);
    int (*setresuid)(uid_t, uid_t, uid_t);
} next;

static _Atomic bool is_resolved;

void hf_hooks_resolve_process(void) {
    if (is_resolved) return;
    next.dlclose = hf_next_find("dlclose");
    next.chroot = hf_next_find("chroot");
    next.setuid = hf_next_find("setuid");
    next.seteuid = hf_next_find("seteuid");
    next.setreuid = hf_next_find("setreuid");
    next.setresuid = hf_next_find("setresuid");
    is_resolved = true;
}

/* dlopen is not wrapped, because it takes its search path from its caller. */
HF_EXPORT int dlclose(void *handle) {
    hf_hooks_resolve_process();
    hf_instance *self = hf_self;
    if (self) hf_sites_begin_unload(&self->sites);
    const int result = next.dlclose(handle);
    if (self) {
        hf_unwind_forget();
        hf_sites_end_unload(&self->sites);
    }
    return result;
}

/* A worker's first sample may come when it can no longer reach the spool. The pid differs in a child of vfork, which is
 * about to exec. */
static void prepare(bool loses_spool) {
    hf_hooks_resolve_process();
    if (loses_spool && hf_self && (!hf_self->pid || hf_self->pid == (uint32_t)getpid())) hf_record_open(NULL);
}

static bool changes_user(uid_t effective) { return effective != (uid_t)-1 && effective != geteuid(); }

HF_EXPORT int chroot(const char *path) {
    prepare(true);
    return next.chroot(path);
}

HF_EXPORT int setuid(uid_t user) {
    prepare(changes_user(user));
    return next.setuid(user);
}

HF_EXPORT int seteuid(uid_t effective) {
    prepare(changes_user(effective));
    return next.seteuid(effective);
}

HF_EXPORT int setreuid(uid_t real, uid_t effective) {
    prepare(changes_user(effective));
    return next.setreuid(real, effective);
}

HF_EXPORT int setresuid(uid_t real, uid_t effective, uid_t saved) {
    prepare(changes_user(effective));
    return next.setresuid(real, effective, saved);
}
