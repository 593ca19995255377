#include "broker/bpf/program.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "broker/call_trial.h"

static int make_any_call(void)
{
    return syscall(SYS_bpf, -1, NULL, 0) < 0 ? errno : 0;
}

struct bpf_object *program_open(const unsigned char *bytes, size_t size, struct error *err)
{
    if (prctl(PR_GET_SECCOMP) == SECCOMP_MODE_FILTER && call_trial(make_any_call) == CALL_KILLED) {
        error_set(err, ERROR_DENIED, 0, "allow the system call bpf",
                  "a seccomp filter keeps pcd from loading BPF programs");
        return NULL;
    }
    /* Its messages would fill the log at each recording on a host with no BPF. */
    if (!g_getenv("PCD_BPF_DEBUG"))
        libbpf_set_print(NULL);
    LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = "pcd");
    struct bpf_object *object = bpf_object__open_mem(bytes, size, &options);
    if (!object)
        error_set(err, ERROR_FAILED, errno, NULL, "pcd's BPF program cannot be read");
    return object;
}

void program_leave_out(struct bpf_object *object, const char *name)
{
    bpf_program__set_autoload(bpf_object__find_program_by_name(object, name), false);
}

void program_share_map(const struct bpf_object *owner, struct bpf_object *other, const char *name)
{
    bpf_map__reuse_fd(bpf_object__find_map_by_name(other, name), program_map_fd(owner, name));
}

bool program_load(struct bpf_object *object, struct error *err)
{
    int failure = -bpf_object__load(object);
    if (!failure)
        return true;
    if (failure == EPERM || failure == ENOSYS)
        return error_set(err, ERROR_DENIED, 0,
                         "run pcd as root, or grant it CAP_BPF and CAP_PERFMON; a seccomp filter "
                         "must allow the system call bpf",
                         "pcd may not load BPF programs");
    if (failure == ENOMEM || failure == EMFILE)
        return error_set(err, ERROR_LIMIT, failure, "raise pcd's limits, or use --capture copy",
                         "pcd's BPF program cannot be loaded");
    return error_set(err, ERROR_UNSUPPORTED, failure,
                     "it needs Linux 5.19, and no lockdown; with PCD_BPF_DEBUG=1 pcd logs why",
                     "the kernel refused pcd's BPF program");
}

int program_map_fd(const struct bpf_object *object, const char *name)
{
    return bpf_object__find_map_fd_by_name(object, name);
}

int program_fd(const struct bpf_object *object)
{
    struct bpf_program *program = bpf_object__next_program(object, NULL);
    while (program && !bpf_program__autoload(program))
        program = bpf_object__next_program(object, program);
    return program ? bpf_program__fd(program) : -1;
}
