/* proc_text.c: the small texts of /proc and /sys. The input stands for each. */
#include "fuzz.h"

#include "broker/bpf/kernel_release.h"
#include "broker/cgroup.h"
#include "broker/perf.h"
#include "broker/procfs.h"
#include "broker/thread_watch.h"

#include <fcntl.h>

static char *folder;
static int proc_fd;
static int text_fd;

static void remove_folder(void)
{
    unlinkat(proc_fd, "cgroup", 0);
    unlinkat(proc_fd, "status", 0);
    rmdir(folder);
}

static void make_folder(void)
{
    folder = g_dir_make_tmp("pcd-fuzz-XXXXXX", NULL);
    REQUIRE(folder);
    proc_fd = open(folder, O_RDONLY | O_DIRECTORY);
    text_fd = openat(proc_fd, "cgroup", O_WRONLY | O_CREAT, 0600);
    REQUIRE(text_fd >= 0 && symlinkat("cgroup", proc_fd, "status") == 0);
    atexit(remove_folder);
}

static void read_as_facts_of_the_host(const char *text)
{
    g_autoptr(GArray) cpus = perf_parse_cpus(text);
    REQUIRE(!cpus->len || (g_ascii_isdigit(*text) && g_array_index(cpus, int, 0) >= 0));
    g_autoptr(GArray) mounts = hierarchy_parse_mounts(text);
    REQUIRE(!mounts->len || strstr(text, " - cgroup"));
    struct utsname system = {0};
    g_strlcpy(system.release, text, sizeof system.release);
    g_strlcpy(system.version, text, sizeof system.version);
    REQUIRE(!kernel_release_can_deadlock(&system) || strpbrk(text, "0123456789"));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!folder)
        make_folder();
    REQUIRE(pwrite(text_fd, data, size, 0) == (ssize_t)size &&
            ftruncate(text_fd, (off_t)size) == 0);

    g_autofree char *id = cgroup_container_id(proc_fd);
    if (id) {
        OWNED(cgroup) cgroup = cgroup_of_container(proc_fd, id);
        REQUIRE(strlen(id) == 64 && cgroup && cgroup_holds(cgroup, proc_fd));
    }
    struct task_status status;
    if (procfs_status(proc_fd, &status))
        REQUIRE(status.pid > 0);
    g_autofree char *text = fuzz_text(data, size);
    struct task_stat stat;
    if (procfs_parse_stat(text, &stat))
        REQUIRE(strchr(text, ')'));
    if (procfs_socket_inode(text))
        REQUIRE(strchr(text, ' '));
    uint64_t value;
    if (procfs_field(text, "usage_usec", &value))
        REQUIRE(strstr(text, "usage_usec"));
    if (thread_watch_is_lock_wait(text, &value))
        REQUIRE(strpbrk(text, "0123456789"));
    read_as_facts_of_the_host(text);
    return 0;
}
