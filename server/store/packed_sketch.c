/* An item is its size and a number of samples, or else zero and its bounds. */
#include "store/packed.h"

#include "base/memory.h"

enum { MAX_ITEM_BYTES = 4 * HF_MAX_CODE_BYTES };

/* Zero for a size that is never plain. */
HF_BITS_INLINE uint64_t bytes_of_sample(uint64_t size, double gap) {
    const double real = (double)(int64_t)size;
    return real < 1 || real > (gap > 1 ? gap : HF_MAX_PLAIN)
               ? 0
               : (uint64_t)(int64_t)hf_round(real * hf_plain_objects(real, gap));
}

/* Zero unless they tell the item exactly. */
HF_BITS_INLINE uint64_t count_samples(const hf_sketch_item *item, double gap) {
    const uint64_t each = bytes_of_sample(item->size_bytes, gap);
    if (!each || item->error_bytes || item->bytes >> 52) return 0;
    const uint64_t samples = (uint64_t)(int64_t)((double)(int64_t)item->bytes / (double)(int64_t)each);
    return samples * each == item->bytes ? samples : 0;
}

static bool is_in_order(const hf_sketch_list *list) {
    bool is = true;
    for (size_t i = 1; i < list->count; i++) is &= list->items[i - 1].size_bytes <= list->items[i].size_bytes;
    return is;
}

HF_FOR_EACH_CPU void hf_packed_put_sketch(GByteArray *out, const hf_sketch_list *list, uint64_t sample_gap) {
    const size_t count = list->count;
    const uint64_t gap = count ? MAX(sample_gap, 1) : 1;
    g_autofree hf_sketch_item *copy = is_in_order(list) ? NULL : hf_sketch_list_by_size(list);
    const hf_sketch_item *items = copy ? copy : list->items;
    g_autofree uint64_t *samples = g_new(uint64_t, count);
    /* In a loop of their own, the divisions of many items overlap. */
    for (size_t i = 0; i < count; i++) samples[i] = count_samples(&items[i], (double)gap);
    hf_put_varint(out, list->floor_bytes);
    hf_put_varint(out, count);
    hf_put_varint(out, gap);
    hf_bit_writer bits = hf_bits_begin(out, (count + 1) * MAX_ITEM_BYTES);
    hf_climb sizes = {0};
    for (size_t i = 0; i < count; i++) {
        hf_put_climb(&bits, &sizes, items[i].size_bytes);
        hf_put_small(&bits, samples[i], 1);
        if (samples[i]) continue;
        hf_put_wide(&bits, items[i].bytes);
        hf_put_wide(&bits, items[i].error_bytes);
    }
    hf_bits_end(out, &bits);
}

HF_FOR_EACH_CPU void hf_packed_take_sketch(hf_sketch_list *out, hf_bytes *in) {
    out->floor_bytes = hf_take_varint(in);
    const uint64_t count = hf_take_varint(in), gap = hf_take_varint(in);
    in->damaged |= count > HF_MAX_SKETCH_ITEMS || (double)gap > HF_MAX_PLAIN;
    out->count = in->damaged ? 0 : count;
    out->items = hf_resize(out->items, out->count, sizeof *out->items);
    hf_bit_reader bits = {in->next, in->left_bytes, 0};
    hf_climb sizes = {0};
    for (hf_sketch_item *item = out->items, *end = item + out->count; item < end; item++) {
        item->size_bytes = hf_take_climb(&bits, &sizes);
        const uint64_t samples = hf_take_small(&bits, 1);
        item->bytes = samples ? samples * bytes_of_sample(item->size_bytes, (double)gap) : hf_take_wide(&bits);
        item->error_bytes = samples ? 0 : hf_take_wide(&bits);
    }
    hf_bits_finish(&bits, in);
}
