// Limits from cgroups, read from made-up trees of files.
#include "base/capacity.h"
#include "base/file.h"
#include "base/path.h"
#include "tests/support/check.h"

#define OTHER_MOUNT "21 1 8:1 / / rw,relatime shared:1 - ext4 /dev/sda1 rw\n"
#define V2_MOUNT "30 21 0:26 / /sys/fs/cgroup rw,nosuid shared:9 - cgroup2 cgroup2 rw,nsdelegate\n"
#define V1_MOUNT(top, controllers) \
    "31 21 0:27 " top " /sys/fs/cgroup/" controllers " rw - cgroup cgroup rw," controllers "\n"
#define V1_NO_LIMIT "9223372036854771712\n"

struct file {
    const char *path, *contents;
};

#define TREE(...) make_tree(__func__, (const struct file[]){__VA_ARGS__, {0}})
static const char *make_tree(const char *name, const struct file *files) {
    const char *root = scratch_path(name);
    SCOPED(arena) arena = {0};
    for (; files->path; files++) {
        const char *path = path_join(&arena, root, files->path);
        assert_ok(folder_create(path_folder(&arena, path), 0700));
        assert_ok(file_write(path, bytes_of(files->contents)));
    }
    return root;
}

static void version_2_takes_the_least_of_a_job_and_its_parents(void **state) {
    (void)state;
    const char *root =
        TREE({"proc/self/cgroup", "0::/slurm/job:7/step\n"}, {"proc/self/mountinfo", OTHER_MOUNT V2_MOUNT},
             {"sys/fs/cgroup/slurm/memory.max", "9000\n"}, {"sys/fs/cgroup/slurm/job:7/memory.max", "4000\n"},
             {"sys/fs/cgroup/slurm/job:7/step/memory.max", "max\n"}, {"sys/fs/cgroup/slurm/job:8/memory.max", "1000\n"},
             {"sys/fs/cgroup/slurm/cpu.max", "250000 100000\n"}, {"sys/fs/cgroup/slurm/job:7/cpu.max", "max 100000\n"},
             {"sys/fs/cgroup/slurm/job:7/step/cpu.max", "400000 50000\n"});
    assert_int_equal(cgroup_memory(root), 4000);
    assert_int_equal(cgroup_cpus(root), 3);
}

static void a_container_with_its_own_namespace_is_at_the_top(void **state) {
    (void)state;
    const char *root = TREE({"proc/self/cgroup", "0::/\n"}, {"proc/self/mountinfo", V2_MOUNT},
                            {"sys/fs/cgroup/memory.max", "17179869184\n"}, {"sys/fs/cgroup/cpu.max", "50000 100000\n"});
    assert_int_equal(cgroup_memory(root), 17179869184);
    assert_int_equal(cgroup_cpus(root), 1);
}

static void version_1_has_a_hierarchy_for_each_controller(void **state) {
    (void)state;
    const char *root = TREE(
        {"proc/self/cgroup", "5:cpuset:/pinned\n4:memory:/job/step\n3:cpu,cpuacct:/user/own\n0::/unified\n"},
        {"proc/self/mountinfo", V2_MOUNT V1_MOUNT("/", "cpuset") V1_MOUNT("/", "memory") V1_MOUNT("/", "cpu,cpuacct")},
        {"sys/fs/cgroup/memory/memory.limit_in_bytes", V1_NO_LIMIT},
        {"sys/fs/cgroup/memory/job/memory.limit_in_bytes", "4096\n"},
        {"sys/fs/cgroup/memory/job/step/memory.limit_in_bytes", V1_NO_LIMIT},
        {"sys/fs/cgroup/cpu,cpuacct/user/cpu.cfs_quota_us", "200000\n"},
        {"sys/fs/cgroup/cpu,cpuacct/user/cpu.cfs_period_us", "100000\n"},
        {"sys/fs/cgroup/cpu,cpuacct/user/own/cpu.cfs_quota_us", "-1\n"},
        {"sys/fs/cgroup/cpu,cpuacct/user/own/cpu.cfs_period_us", "100000\n"});
    assert_int_equal(cgroup_memory(root), 4096);
    assert_int_equal(cgroup_cpus(root), 2);
}

static void a_mount_may_show_only_a_part_of_its_hierarchy(void **state) {
    (void)state;
    const char *root =
        TREE({"proc/self/cgroup", "4:memory:/box\\x2d1/inner\n3:cpu:/box10\n"},
             {"proc/self/mountinfo", V1_MOUNT("/box\\134x2d1", "memory") V1_MOUNT("/box1", "cpu")},
             {"sys/fs/cgroup/memory/memory.limit_in_bytes", "8192\n"},
             {"sys/fs/cgroup/memory/inner/memory.limit_in_bytes", "4096\n"},
             {"sys/fs/cgroup/cpu/cpu.cfs_quota_us", "100000\n"}, {"sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n"});
    assert_int_equal(cgroup_memory(root), 4096);
    assert_int_equal(cgroup_cpus(root), UINT64_MAX); // what is mounted is another cgroup
}

static void missing_and_broken_files_set_no_limit(void **state) {
    (void)state;
    assert_int_equal(cgroup_memory(scratch_path("nothing")), UINT64_MAX);
    const char *root =
        TREE({"proc/self/cgroup", "\nodd\n1:\n0::/\n"}, {"proc/self/mountinfo", " - cgroup2 \n\n" V2_MOUNT},
             {"sys/fs/cgroup/memory.max", ""}, {"sys/fs/cgroup/cpu.max", "100000 0\n"});
    assert_int_equal(cgroup_memory(root), UINT64_MAX);
    assert_int_equal(cgroup_cpus(root), UINT64_MAX);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(version_2_takes_the_least_of_a_job_and_its_parents),
        cmocka_unit_test(a_container_with_its_own_namespace_is_at_the_top),
        cmocka_unit_test(version_1_has_a_hierarchy_for_each_controller),
        cmocka_unit_test(a_mount_may_show_only_a_part_of_its_hierarchy),
        cmocka_unit_test(missing_and_broken_files_set_no_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
