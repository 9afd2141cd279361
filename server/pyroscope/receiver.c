#include "pyroscope/receiver.h"

#include "pyroscope/keeper.h"
#include "pyroscope/pusher.h"

struct hf_receiver {
    hf_keeper *keeper;
    _Atomic uint64_t counts[HF_FATE_COUNT];
};

hf_receiver *hf_receiver_new(const hf_intake *intake) {
    hf_receiver *receiver = g_new0(hf_receiver, 1);
    receiver->keeper = hf_keeper_new(intake);
    return receiver;
}

void hf_receiver_free(hf_receiver *receiver) {
    hf_keeper_free(receiver->keeper);
    g_free(receiver);
}

const _Atomic uint64_t *hf_receiver_peek_counts(const hf_receiver *receiver) { return receiver->counts; }

typedef struct {
    hf_receiver *receiver;
    const char *peer;
    size_t budget_bytes;
    bool has_profiles;
} visit;

/* Most of what Alloy sends is of these kinds, which need not be unpacked to be dropped. */
static bool is_named_other_type(const hf_upload *upload) {
    static const char *const NAMES[] = {"process_cpu", "wall", "goroutine", "goroutines", "mutex", "block", NULL};
    return g_strv_contains(NAMES, hf_label_value(upload->labels, upload->label_count, "__name__"));
}

static hf_status take_upload(void *context, hf_upload *upload, hf_error *error) {
    visit *v = context;
    v->has_profiles = true;
    upload->peer = v->peer;
    /* The label says whether the server is to take the difference. */
    const char *delta = hf_label_value(upload->labels, upload->label_count, "__delta__");
    if (*delta) upload->counts = strcmp(delta, "false") == 0 ? HF_COUNTS_SPAN : HF_COUNTS_LIFE;
    hf_fate fate = HF_FATE_OTHER_TYPE;
    const hf_status status = is_named_other_type(upload)
                                 ? HF_OK
                                 : hf_keeper_take(&fate, v->receiver->keeper, upload, &v->budget_bytes, error);
    v->receiver->counts[status ? HF_FATE_REFUSED : fate]++;
    return status;
}

hf_status hf_receiver_take(hf_receiver *receiver, const hf_delivery *delivery, hf_error *error) {
    visit v = {receiver, delivery->peer, .budget_bytes = HF_PYROSCOPE_MAX_UNPACKED_BYTES};
    g_autoptr(GString) unpacked = g_string_new(NULL);
    hf_slice body = delivery->body;
    hf_status status = delivery->is_packed ? hf_upload_unpack(unpacked, &v.budget_bytes, body, error) : HF_OK;
    if (delivery->is_packed) body = (hf_slice){(const uint8_t *)unpacked->str, unpacked->len};
    if (!status && delivery->protocol == HF_VIA_FORM)
        status = hf_form_read(&delivery->head, body, take_upload, &v, error);
    else if (!status)
        status = hf_pusher_read(body, delivery->protocol == HF_VIA_PUSHER_JSON, take_upload, &v, error);
    if (status && !v.has_profiles)
        receiver->counts[status == HF_ERR_NOT_FOUND ? HF_FATE_OTHER_FORMAT : HF_FATE_REFUSED]++;
    return status == HF_ERR_NOT_FOUND ? HF_OK : status;
}
