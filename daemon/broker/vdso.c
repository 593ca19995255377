#include "broker/vdso.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "base/io.h"
#include "broker/errand.h"
#include "broker/procfs.h"

enum {
    MAX_VDSO_BYTES = 64 << 10
};

static int file_of(const void *bytes, size_t size, struct error *err)
{
    OWNED_FD fd = memfd_create("vdso", MFD_CLOEXEC);
    if (fd >= 0 && io_write_all(fd, bytes, size))
        return MOVE_FD(fd);
    error_set(err, ERROR_FAILED, errno, NULL, "pcd cannot copy the vDSO");
    return -1;
}

int vdso_copy_own(struct error *err)
{
    const Elf64_Ehdr *image = GSIZE_TO_POINTER(getauxval(AT_SYSINFO_EHDR));
    if (image) /* its section headers come last */
        return file_of(image, image->e_shoff + (size_t)image->e_shnum * image->e_shentsize, err);
    error_set(err, ERROR_NOT_FOUND, 0, NULL, "pcd has no vDSO");
    return -1;
}

/* A file cannot pass for it, since a file's name begins with a slash. */
static bool find_range(int proc_fd, uint64_t *start, uint64_t *end)
{
    g_autoptr(FILE) maps = fdopen(procfs_open_private(proc_fd, "maps", O_RDONLY), "r");
    g_autofree char *line = NULL;
    for (size_t room = 0; maps && getline(&line, &room, maps) > 0;) {
        if (g_strcmp0(strpbrk(line, "[/"), "[vdso]\n") != 0)
            continue;
        char *dash = NULL;
        *start = strtoull(line, &dash, 16);
        *end = strtoull(dash + 1, NULL, 16);
        return *end - *start <= MAX_VDSO_BYTES;
    }
    return false;
}

static bool copy_from_memory(const void *context, int *fds, struct error *err)
{
    int proc_fd = *(const int *)context;
    uint64_t start = 0;
    uint64_t end = 0;
    if (!find_range(proc_fd, &start, &end))
        return error_set(err, ERROR_NOT_FOUND, 0, NULL, "its process had already exited");
    OWNED_FD memory = procfs_open_private(proc_fd, "mem", O_RDONLY);
    g_autofree char *bytes = g_malloc(end - start);
    if (memory < 0 || pread(memory, bytes, end - start, (off_t)start) != (ssize_t)(end - start))
        return error_set(err, ERROR_DENIED, errno, NULL, "pcd cannot read it from the process");
    fds[0] = file_of(bytes, end - start, err);
    return fds[0] >= 0;
}

int vdso_copy_of(int proc_fd, struct error *err)
{
    int fd = -1;
    struct errand errand = {copy_from_memory, &proc_fd, .keep = {proc_fd, -1}};
    return errand_run(&errand, &fd, 1, err) ? fd : -1;
}
