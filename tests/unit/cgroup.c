#include "unit.h"

#include "broker/cgroup.h"

#include <fcntl.h>

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define INNER_ID "fedcba9876543210fedcba9876543210fedcba9876543210fedcba9876543210"

/* Stands in for /proc/PID. */
struct fake_task {
    char *folder;
    int proc_fd;
};

static void fake_task_free(struct fake_task *task)
{
    unlinkat(task->proc_fd, "cgroup", 0);
    rmdir(task->folder);
    close(task->proc_fd);
    g_free(task->folder);
    g_free(task);
}
DEFINE_OWNED(fake_task);

static struct fake_task *fake_task_in(const char *text)
{
    struct fake_task *task = g_new0(struct fake_task, 1);
    task->folder = g_dir_make_tmp("pcd-test-XXXXXX", NULL);
    assert_non_null(task->folder);
    task->proc_fd = open(task->folder, O_RDONLY | O_DIRECTORY);
    OWNED_FD fd = openat(task->proc_fd, "cgroup", O_WRONLY | O_CREAT, 0600);
    assert_true(io_write_all(fd, text, strlen(text)));
    return task;
}

static char *id_in(const char *text)
{
    OWNED(fake_task) task = fake_task_in(text);
    return cgroup_container_id(task->proc_fd);
}

static char *root_in(const char *text, const char *id)
{
    OWNED(fake_task) task = fake_task_in(text);
    OWNED(cgroup) cgroup = cgroup_of_container(task->proc_fd, id);
    return cgroup ? g_strdup(cgroup_path(cgroup)) : NULL;
}

TEST(each_hierarchy_is_found_by_its_whole_controller_name)
{
    const char *text = "5:cpuset:/set\n4:cpu,cpuacct:/cpu\n1:name=systemd:/unit\n0::/a:b:c\n";
    assert_new_text(hierarchy_path_in(HIERARCHY_CPU_V1, text), "/cpu");
    assert_new_text(hierarchy_path_in(HIERARCHY_CPUACCT_V1, text), "/cpu");
    assert_new_text(hierarchy_path_in(HIERARCHY_SYSTEMD_V1, text), "/unit");
    assert_new_text(hierarchy_path_in(HIERARCHY_V2, text), "/a:b:c");
    assert_new_text(hierarchy_path_in(HIERARCHY_PERF_V1, text), NULL);
    assert_new_text(hierarchy_path_in(HIERARCHY_V2, NULL), NULL);
}

TEST(path_is_below_another_only_by_whole_components)
{
    assert_text(path_below("/web", "/web"), "");
    assert_text(path_below("/web", "/web/init"), "/init");
    assert_text(path_below("/", "/web"), "/web");
    assert_text(path_below("/web", "/web2"), NULL);
    assert_text(path_below("/web/init", "/web"), NULL);
}

TEST(container_and_its_root_are_found_under_every_engine_and_driver)
{
    static const char *const roots[] = {
        "/docker/" ID,
        "/system.slice/docker-" ID ".scope",
        "/user.slice/user-1000.slice/user@1000.service/user.slice/docker-" ID ".scope",
        "/machine.slice/libpod-" ID ".scope",
        "/libpod_parent/libpod-" ID,
        "/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod1a_2b.slice/"
        "cri-containerd-" ID ".scope",
        "/kubepods/besteffort/pod1a-2b/crio-" ID,
        "/system.slice/containerd.service/kubepods-pod1a_2b.slice:cri-containerd:" ID,
        "/../" ID,
    };
    static const char *const depths[] = {"", "/container", "/system.slice/cron.service"};
    for (size_t i = 0; i < COUNT_OF(roots); i++) {
        for (size_t j = 0; j < COUNT_OF(depths); j++) {
            g_autofree char *text = g_strconcat("0::", roots[i], depths[j], "\n", NULL);
            assert_new_text(id_in(text), ID);
            assert_new_text(root_in(text, ID), roots[i]);
        }
    }
}

TEST(task_under_nested_engines_is_in_both_containers_and_known_by_the_inner)
{
    const char *text = "0::/docker/" ID "/docker/" INNER_ID "\n";
    assert_new_text(id_in(text), INNER_ID);
    assert_new_text(root_in(text, ID), "/docker/" ID);
    assert_new_text(root_in(text, INNER_ID), "/docker/" ID "/docker/" INNER_ID);
}

TEST(v1_perf_hierarchy_is_trusted_before_v2)
{
    const char *text = "0::/v2/" ID "\n7:perf_event:/v1/" ID "\n";
    assert_new_text(root_in(text, ID), "/v1/" ID);
}

TEST(host_tasks_and_monitors_are_in_no_container)
{
    assert_new_text(id_in("0::/system.slice/cron.service\n"), NULL);
    assert_new_text(id_in("0::/machine.slice/libpod-conmon-" ID ".scope\n"), NULL);
    assert_new_text(id_in("0::/docker/" ID "0\n"), NULL);
}

TEST(task_of_another_container_does_not_lead_to_this_one)
{
    assert_new_text(root_in("0::/docker/" INNER_ID "\n", ID), NULL);
}
