#include "probe/instance.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "ledger/spool_host.h"
#include "probe/complain.h"
#include "probe/launch.h"
#include "probe/sampler.h"
#include "probe/settings.h"

#define MAX_UPLINK_PAUSE_NS (60 * (uint64_t)HF_NS_PER_S)

enum { HAND_OVER_MS = 1000 };

hf_instance *hf_self;

/* It outlasts a fork. */
static uint8_t latest_instance_id[HF_INSTANCE_ID_BYTES];

/* A hook must not change errno, nor act on a cancellation as open and close would. */
typedef struct {
    int error_number, cancel_state;
} host_state;

static host_state save_host_state(void) {
    host_state state = {.error_number = errno};
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state.cancel_state);
    return state;
}

static void restore_host_state(host_state state) {
    pthread_setcancelstate(state.cancel_state, NULL);
    errno = state.error_number;
}

uint64_t hf_random_word(void) {
    const int host_errno = errno;
    uint64_t word = 0;
    if (syscall(SYS_getrandom, &word, sizeof word, GRND_NONBLOCK) != sizeof word)
        word = hf_scramble(hf_scramble((uint64_t)hf_clock_unix_ns()) + (uintptr_t)&word + ((uint64_t)getpid() << 40));
    errno = host_errno;
    return word;
}

hf_status hf_instance_create(hf_error *error) {
    hf_instance *instance = hf_pages_new(sizeof *instance);
    if (!instance || madvise(instance, sizeof *instance, MADV_WIPEONFORK) != 0)
        return hf_fail(error, HF_ERR_IO, "cannot map memory with MADV_WIPEONFORK: %s", hf_errno_text(errno));
    hf_self = instance;
    hf_instance_begin();
    return HF_OK;
}

void hf_instance_begin(void) {
    hf_self->pid = (uint32_t)getpid();
    hf_self->start_mono_ns = hf_clock_mono_ns();
}

uint64_t hf_instance_age_ns(void) { return (uint64_t)(hf_clock_mono_ns() - hf_self->start_mono_ns); }

static bool has_ancestor(void) {
    return memcmp(latest_instance_id, (uint8_t[HF_INSTANCE_ID_BYTES]){0}, HF_INSTANCE_ID_BYTES) != 0;
}

void hf_instance_confirm(void) {
    memcpy(latest_instance_id, hf_self->ledger.file->identity.instance_id, HF_INSTANCE_ID_BYTES);
    hf_self->is_confirmed = true;
}

bool hf_instance_open_ledger(const char *warning) {
    /* Too large for a small thread's stack; the lock guards them. */
    static hf_ledger_identity identity;
    static hf_error error;

    hf_instance *self = hf_self;
    const host_state host = save_host_state();
    if (!self->pid) hf_instance_begin();
    identity.pid = self->pid;
    identity.start_mono_ns = self->start_mono_ns;
    identity.start_unix_ns = hf_clock_unix_ns() - (int64_t)hf_instance_age_ns();
    memcpy(&identity.description, &hf_settings.description, hf_ledger_description_bytes(&hf_settings.description));
    memcpy(identity.instance_id, (uint64_t[]){hf_random_word(), hf_random_word()}, HF_INSTANCE_ID_BYTES);
    memcpy(identity.parent_id, latest_instance_id, HF_INSTANCE_ID_BYTES);
    identity.is_on_demand = !hf_settings.is_eager || has_ancestor();
    if (*hf_settings.spool)
        memcpy(self->spool, hf_settings.spool, sizeof self->spool);
    else
        hf_spool_default_path(self->spool, hf_settings.destination);

    self->has_failed = hf_spool_publish(&self->ledger, self->spool, &identity, warning, &error) != HF_OK;
    if (self->has_failed) {
        hf_complain_once(error.message, "this process is not profiled");
    } else {
        if (!identity.is_on_demand) hf_instance_confirm();
        hf_ledger_add_module(&self->ledger, &hf_settings.executable);
        self->uplink_check_age_ns = *hf_settings.uplink ? 0 : UINT64_MAX;
        self->file = self->ledger.file;
    }
    restore_host_state(host);
    return !self->has_failed;
}

/* True if it tried to start one. */
static bool ensure_uplink(void) {
    if (!hf_spool_needs_uplink(hf_self->spool)) return false;
    hf_error error;
    if (hf_launch_uplink(hf_self->spool, &error)) hf_complain_once(error.message, "the profile waits in the spool");
    return true;
}

void hf_instance_check_uplink(uint64_t age_ns) {
    hf_instance *self = hf_self;
    uint64_t due_ns = self->uplink_check_age_ns;
    if (age_ns < due_ns || !atomic_compare_exchange_strong(&self->uplink_check_age_ns, &due_ns, UINT64_MAX)) return;
    const uint64_t patience_ns = 2 * hf_settings.description.push_interval_ns;
    const uint64_t heartbeat_ns = hf_ledger_heartbeat_age_ns(self->file);
    if (heartbeat_ns && heartbeat_ns + patience_ns > age_ns) {
        self->uplink_pause_ns = 0;
        self->uplink_check_age_ns = heartbeat_ns + patience_ns;
        return;
    }
    /* The pause doubles while uplinks die before their first heartbeat. */
    const host_state host = save_host_state();
    const bool doubles = ensure_uplink() && self->uplink_pause_ns < MAX_UPLINK_PAUSE_NS;
    restore_host_state(host);
    self->uplink_pause_ns = !self->uplink_pause_ns ? patience_ns : self->uplink_pause_ns << doubles;
    self->uplink_check_age_ns = age_ns + self->uplink_pause_ns;
}

void hf_instance_end(void) {
    hf_instance *self = hf_self;
    if (!self || !self->file || self->pid != (uint32_t)getpid()) return;
    hf_ledger_stamp_exit(self->file, hf_instance_age_ns());
    if (!*hf_settings.uplink) return;
    const host_state host = save_host_state();
    ensure_uplink();
    if (self->pid == 1 && hf_lock_take(&self->lock)) {
        self->uplink_check_age_ns = UINT64_MAX;
        hf_spool_hand_over(self->file, self->spool, HAND_OVER_MS);
        hf_lock_release(&self->lock);
    }
    restore_host_state(host);
}
