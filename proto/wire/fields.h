/* The plain counts of some structures, each listed once for the code that copies them to and from the wire and the
 * store. A field has the same name in heapfleet.proto. The store keeps them in this order, so new ones go at the end.
 */
#pragma once

// clang-format off
#define HF_EACH_LOSS(X) \
    X(dropped_samples) X(untracked_samples) X(dropped_frees) X(truncated_stacks) X(overflow_samples) X(dropped_work) \
    X(bad_calls)

#define HF_EACH_GAUGE(X) \
    X(rss_bytes) X(memory_limit_bytes) X(memory_used_bytes) X(rss_anonymous_bytes) X(traffic_bytes) \
    X(allocator_age_ns) X(allocator_used_bytes) X(allocator_hole_bytes) X(allocator_unreturned_bytes) \
    X(allocator_other_free_bytes) X(allocator_metadata_bytes) X(allocator_live_bytes) X(allocator_cost_ns)

#define HF_EACH_FREE_BIN_FIELD(X) X(min_bytes) X(max_bytes) X(count) X(bytes)

#define HF_EACH_COLLECTIONS_FIELD(X) \
    X(count) X(overflows) X(pause_total_ns) X(pause_max_ns) X(bridge_count) X(bridge_total_ns) X(bridge_max_ns) \
    X(promoted_count) X(promoted_bytes)

#define HF_EACH_SCAN_FIELD(X) \
    X(end_ns) X(copied_slots) X(scanned_slots) X(waits) X(updates) X(threads) X(scan_lists) X(queued_caches)
// clang-format on
