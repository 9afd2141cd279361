#include "uplink/gauges.h"

#include <ftw.h>
#include <glib.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "unit.h"

static int remove_entry(const char *path, const struct stat *file, int kind, struct FTW *walk) {
    (void)file, (void)kind, (void)walk;
    return remove(path);
}

/* Reads pid 7 in a made-up tree. `files` alternates paths and contents. */
static hf_gauges read_tree(const char *const *files) {
    g_autofree char *root = g_dir_make_tmp("gauges-XXXXXX", NULL);
    for (; *files; files += 2) {
        g_autofree char *path = g_build_filename(root, files[0], NULL);
        g_autofree char *parent = g_path_get_dirname(path);
        g_mkdir_with_parents(parent, 0700);
        assert_true(g_file_set_contents_full(path, files[1], -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
    }
    hf_gauge_files held = HF_GAUGE_FILES_INIT;
    const hf_gauges gauges = hf_gauges_read(&held, root, 7, 0);
    hf_gauge_files_close(&held);
    nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    return gauges;
}

#define READ_TREE(...) read_tree((const char *const[]){__VA_ARGS__, NULL})

// clang-format off
static void test_gauges_take_the_lowest_limit_with_its_own_use(void **state) {
    (void)state;
    const hf_gauges gauges = READ_TREE(
        "proc/7/statm", "900 250 3 1 0 80 0\n",
        "proc/7/cgroup", "0::/pods/pod/app\n",
        "sys/fs/cgroup/pods/memory.max", "9000\n",
        "sys/fs/cgroup/pods/memory.current", "8000\n",
        "sys/fs/cgroup/pods/pod/memory.max", "4000\n",
        "sys/fs/cgroup/pods/pod/memory.current", "3000\n",
        "sys/fs/cgroup/pods/pod/memory.stat", "anon 1\nactive_file 7\ninactive_file 500\n",
        "sys/fs/cgroup/pods/pod/app/memory.max", "max\n",
        "sys/fs/cgroup/pods/pod/app/memory.current", "1000\n");
    assert_int_equal(gauges.rss_bytes, 250 * getpagesize());
    assert_int_equal(gauges.rss_anonymous_bytes, 247 * getpagesize());
    assert_int_equal(gauges.memory_limit_bytes, 4000);
    assert_int_equal(gauges.memory_used_bytes, 2500);
}

static void test_gauges_without_a_limit_give_the_own_cgroups_use(void **state) {
    (void)state;
    const hf_gauges gauges = READ_TREE(
        "proc/7/cgroup", "5:cpu:/\n4:memory:/app\n0::/\n",
        "sys/fs/cgroup/memory/memory.usage_in_bytes", "9000\n",
        "sys/fs/cgroup/memory/app/memory.limit_in_bytes", "9223372036854771712\n",
        "sys/fs/cgroup/memory/app/memory.usage_in_bytes", "700\n");
    assert_int_equal(gauges.memory_limit_bytes, 0);
    assert_int_equal(gauges.memory_used_bytes, 700);
}

static void test_gauges_in_a_container_that_mounts_only_its_own_cgroup(void **state) {
    (void)state;
    const hf_gauges gauges = READ_TREE(
        "proc/7/cgroup", "4:memory:/docker/abc\n",
        "sys/fs/cgroup/memory/memory.limit_in_bytes", "2000\n",
        "sys/fs/cgroup/memory/memory.usage_in_bytes", "900\n",
        "sys/fs/cgroup/memory/memory.stat", "cache 1\ninactive_file 2\ntotal_inactive_file 300\n");
    assert_int_equal(gauges.memory_limit_bytes, 2000);
    assert_int_equal(gauges.memory_used_bytes, 600);
}

static void test_gauges_of_a_sidecar_are_not_passed_off_as_the_hosts(void **state) {
    (void)state;
    const hf_gauges gauges = READ_TREE(
        "proc/7/cgroup", "0::/../app\n",
        "sys/fs/cgroup/memory.max", "2000\n",
        "sys/fs/cgroup/memory.current", "900\n");
    assert_int_equal(gauges.memory_limit_bytes + gauges.memory_used_bytes + gauges.rss_bytes, 0);
}
// clang-format on

static void test_gauges_stay_fresh_in_files_that_are_held_open(void **state) {
    (void)state;
    enum { GROWTH_BYTES = 32 << 20 };
    hf_gauge_files held = HF_GAUGE_FILES_INIT;
    const uint64_t before_bytes = hf_gauges_read(&held, "", getpid(), 0).rss_bytes;
    assert_true(held.statm_fd >= 0);
    void *pages = mmap(NULL, GROWTH_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    assert_true(hf_gauges_read(&held, "", getpid(), 0).rss_bytes > before_bytes + GROWTH_BYTES / 2);
    munmap(pages, GROWTH_BYTES);
    hf_gauge_files_close(&held);
}

static void test_gauges_hold_no_descriptor_where_they_are_scarce(void **state) {
    (void)state;
    struct rlimit usual;
    getrlimit(RLIMIT_NOFILE, &usual);
    const int lowest_free = dup(STDERR_FILENO);
    close(lowest_free);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){lowest_free + 1, usual.rlim_max});
    hf_gauge_files held = HF_GAUGE_FILES_INIT;
    const hf_gauges gauges = hf_gauges_read(&held, "", getpid(), 0);
    setrlimit(RLIMIT_NOFILE, &usual);
    assert_true(gauges.rss_bytes > 0 && held.statm_fd < 0 && held.cgroup_fd < 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_gauges_take_the_lowest_limit_with_its_own_use),
        cmocka_unit_test(test_gauges_without_a_limit_give_the_own_cgroups_use),
        cmocka_unit_test(test_gauges_in_a_container_that_mounts_only_its_own_cgroup),
        cmocka_unit_test(test_gauges_of_a_sidecar_are_not_passed_off_as_the_hosts),
        cmocka_unit_test(test_gauges_stay_fresh_in_files_that_are_held_open),
        cmocka_unit_test(test_gauges_hold_no_descriptor_where_they_are_scarce),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
