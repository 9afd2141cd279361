#include "uplink/journal_file.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "unit.h"
#include "uplink/journal_image.h"

enum { STACKS = 12 };

static char *directory, *path, *draft;
static hf_journal_file file;

static hf_status load(hf_journal **out) {
    hf_journal_file_close(&file);
    return hf_journal_load(out, &file, path, 0, NULL);
}

static hf_journal *reload(hf_journal *journal) {
    assert_int_equal(hf_journal_save(journal, &file, path, draft, NULL), HF_OK);
    hf_journal_free(journal);
    hf_journal *loaded = NULL;
    assert_int_equal(load(&loaded), HF_OK);
    return loaded;
}

/* A host, and what a server makes of its records, as plain arrays. */
typedef struct {
    double allocated[STACKS], live[STACKS];
    uint64_t work, sequence;
} heap;

static void change(heap *host, GRand *random) {
    for (int i = g_rand_int_range(random, 0, 5); i > 0; i--) {
        const int stack = g_rand_int_range(random, 0, STACKS), bytes = g_rand_int_range(random, 1, 1000);
        host->allocated[stack] += bytes;
        host->live[stack] = g_rand_boolean(random) ? host->live[stack] + bytes : 0;
        host->work++;
    }
}

static void read_host(hf_journal *journal, heap *host) {
    hf_ledger_reading reading = {.age_ns = ++host->sequence, .work = {{"request", host->work}}, .work_count = 1};
    for (size_t i = 0; i < STACKS; i++) {
        if (host->allocated[i]) hf_profile_at(&reading.allocated, i, 0)->bytes = host->allocated[i];
        if (host->live[i]) hf_profile_at(&reading.live, i, 0)->bytes = host->live[i];
    }
    hf_journal_add_reading(journal, &reading, (hf_record){0});
    hf_ledger_reading_fini(&reading);
}

static void deliver(heap *server, hf_journal *journal) {
    const hf_record *sent = &journal->sent;
    assert_int_equal(sent->head.first_sequence, server->sequence + 1);
    server->sequence = sent->head.last_sequence;
    server->work += sent->head.work[0];
    for (size_t i = 0; i < STACKS; i++) {
        const hf_tally *allocated = hf_profile_peek(&sent->allocated, i, 0), *live = hf_profile_peek(&sent->live, i, 0);
        const hf_tally *whole = hf_profile_peek(&journal->sent_live, i, 0);
        if (allocated) server->allocated[i] += allocated->bytes;
        if (live) server->live[i] = live->bytes;
        assert_near(whole ? whole->bytes : 0, server->live[i], 0); /* What a complete push would say. */
    }
    hf_journal_settle(journal);
}

static void test_journal_loses_nothing_through_outages_and_restarts(void **state) {
    (void)state;
    for (guint32 seed = 1; seed <= 20; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        heap host = {0}, server = {0};
        hf_journal *journal = hf_journal_new();
        bool is_up = true;
        for (int step = 0; step < 400; step++) {
            change(&host, random);
            read_host(journal, &host);
            is_up ^= g_rand_int_range(random, 0, 80) == 0;
            for (int i = 0; hf_journal_advance(journal) && is_up && i < 3; i++) deliver(&server, journal);
            if (g_rand_int_range(random, 0, 8) == 0) journal = reload(journal);
        }
        while (hf_journal_advance(journal)) deliver(&server, journal);
        print_message("seed %u\n", seed);
        assert_memory_equal(&server, &host, sizeof host);
        hf_journal_free(journal);
    }
}

static void test_journal_records_only_what_changed(void **state) {
    (void)state;
    heap host = {.allocated = {10, 20, 30}, .live = {10, 20, 30}};
    hf_journal *journal = hf_journal_new();
    read_host(journal, &host);
    host.allocated[0] += 5;
    host.live[1] = 0;
    read_host(journal, &host);
    read_host(journal, &host);
    const hf_record *records = journal->backlog.records;
    assert_int_equal(records[1].allocated.count, 1);
    assert_int_equal(records[1].live.count, 1);
    assert_int_equal(records[1].live.rows[0].stack, 1);
    assert_int_equal(records[2].allocated.count + records[2].live.count, 0);
    hf_journal_free(journal);
}

static void test_journal_keeps_sent_snapshots_only_if_no_reading_can_follow(void **state) {
    (void)state;
    for (int ended = 0; ended <= 1; ended++) {
        hf_journal *journal = hf_journal_new();
        hf_journal_add_reading(journal, &(hf_ledger_reading){.ended = ended}, (hf_record){0});
        hf_snapshots_add(&journal->snapshots[HF_SNAPSHOTS_BY_TIME]);
        hf_journal_advance(journal);
        hf_journal_note_snapshots_sent(journal);
        hf_journal_forget_base(journal);
        assert_int_equal(journal->snapshots[HF_SNAPSHOTS_BY_TIME].count, ended);
        hf_journal_free(journal);
    }
}

static void fill_body(hf_journal *journal, guint size_bytes, uint8_t value) {
    hf_journal_advance(journal);
    memset(g_byte_array_set_size(journal->body, size_bytes)->data, value, size_bytes);
}

static void assert_body(const hf_journal *journal, guint size_bytes, uint8_t value) {
    g_autofree char *expected = g_strnfill(size_bytes, (char)value);
    assert_int_equal(journal->body->len, size_bytes);
    assert_memory_equal(journal->body->data, expected, size_bytes);
}

/* A limit on the size of files stops a write part of the way, as a signal would. */
static void test_journal_outlasts_a_save_that_stops_anywhere(void **state) {
    (void)state;
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    hf_journal *journal = hf_journal_new();
    read_host(journal, &(heap){.allocated = {1}});
    guint saved_bytes = 1, stopped = 0;
    uint8_t saved_value = 0;
    fill_body(journal, saved_bytes, saved_value);
    journal = reload(journal);
    for (uint8_t value = 1; value <= 200; value++) {
        const guint size_bytes = g_rand_int_range(random, 1, 400000);
        fill_body(journal, size_bytes, value);
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){g_rand_int_range(random, 100, 900000), usual.rlim_max});
        const hf_status status = hf_journal_save(journal, &file, path, draft, NULL);
        setrlimit(RLIMIT_FSIZE, &usual);
        stopped += status != HF_OK;
        if (!status) saved_bytes = size_bytes, saved_value = value;
        hf_journal_free(journal);
        assert_int_equal(load(&journal), HF_OK);
        assert_body(journal, saved_bytes, saved_value);
    }
    assert_in_range(stopped, 20, 180);
    hf_journal_free(journal);
}

static void test_journal_gives_back_the_room_of_a_large_push(void **state) {
    (void)state;
    hf_journal *journal = hf_journal_new();
    read_host(journal, &(heap){.allocated = {1}});
    fill_body(journal, 8 << 20, 1);
    journal = reload(journal);
    fill_body(journal, 100, 2);
    hf_journal_free(reload(journal));
    struct stat found;
    assert_int_equal(stat(path, &found), 0);
    assert_in_range(found.st_blocks * 512, 0, 100000);
}

static void test_journal_loads_a_file_that_is_one_image(void **state) {
    (void)state;
    hf_journal *journal = hf_journal_new();
    read_host(journal, &(heap){.allocated = {7}});
    g_autoptr(GByteArray) image = hf_journal_encode(journal);
    hf_journal_free(journal);
    g_file_set_contents_full(path, (const char *)image->data, image->len, G_FILE_SET_CONTENTS_NONE, 0600, NULL);
    assert_int_equal(load(&journal), HF_OK);
    journal = reload(journal);
    assert_near(hf_profile_total(&journal->allocated).bytes, 7, 0);
    hf_journal_free(journal);
}

static void test_journal_refuses_a_file_that_is_cut_or_changed(void **state) {
    (void)state;
    hf_journal *journal = hf_journal_new(), *loaded = NULL;
    read_host(journal, &(heap){.allocated = {1}});
    fill_body(journal, 200, 1);
    hf_journal_file_close(&file);
    hf_journal_free(reload(journal));
    g_autofree char *bytes = NULL;
    gsize size_bytes;
    assert_true(g_file_get_contents(path, &bytes, &size_bytes, NULL));
    for (gsize at = 0; at < size_bytes; at += 37) {
        bytes[at] ^= 1;
        g_file_set_contents_full(path, bytes, (gssize)size_bytes, G_FILE_SET_CONTENTS_NONE, 0600, NULL);
        assert_int_equal(load(&loaded), HF_ERR_MALFORMED);
        bytes[at] ^= 1;
        assert_int_equal(truncate(path, (off_t)at), 0);
        assert_int_equal(load(&loaded), HF_ERR_MALFORMED);
    }
    unlink(path);
    assert_int_equal(load(&loaded), HF_ERR_NOT_FOUND);
}

int main(void) {
    directory = g_dir_make_tmp("journal-XXXXXX", NULL);
    path = g_build_filename(directory, "journal", NULL);
    draft = g_build_filename(directory, "draft", NULL);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_journal_loses_nothing_through_outages_and_restarts),
        cmocka_unit_test(test_journal_records_only_what_changed),
        cmocka_unit_test(test_journal_keeps_sent_snapshots_only_if_no_reading_can_follow),
        cmocka_unit_test(test_journal_outlasts_a_save_that_stops_anywhere),
        cmocka_unit_test(test_journal_gives_back_the_room_of_a_large_push),
        cmocka_unit_test(test_journal_loads_a_file_that_is_one_image),
        cmocka_unit_test(test_journal_refuses_a_file_that_is_cut_or_changed),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    unlink(path);
    rmdir(directory);
    return failures;
}
