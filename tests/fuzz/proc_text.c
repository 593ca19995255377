/* proc_text.c: the text of cgroup, status, stat and net/unix in /proc/PID. The input stands for
 * each. */
#include "fuzz.h"

#include "broker/cgroup.h"
#include "broker/procfs.h"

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
    return 0;
}
