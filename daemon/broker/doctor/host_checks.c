/* host_checks.c: what pcd uses of the host besides perf events. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>

#include "base/io.h"
#include "broker/bpf/live_sampler.h"
#include "broker/doctor/checks.h"
#include "broker/procfs.h"
#include "symbols/kernel_symbols.h"

enum {
    CONNECT_TIMEOUT_S = 2,
    KPTR_HIDDEN_FROM_ALL = 2,
};

const char *cure_cgroup_mount(const struct exam *exam)
{
    if (hierarchy_is_in_pod())
        return "give pcd's pod `hostPID: true`, and the hostPath /sys/fs/cgroup at that same path";
    if (exam->standing.place == PLACE_CONTAINER)
        return "start pcd's container with `--cgroupns host -v /sys/fs/cgroup:/sys/fs/cgroup:ro`";
    if (exam->standing.in_cgroup_namespace)
        return "start pcd in the host's cgroup namespace";
    return hierarchy_of_perf() == HIERARCHY_V2
               ? "run `mkdir /run/cgroup2 && mount -t cgroup2 none /run/cgroup2` as root"
               : "run `mkdir /run/perf_event && mount -t cgroup -o perf_event none "
                 "/run/perf_event` as root";
}

struct verdict check_cgroups(const struct exam *exam)
{
    enum hierarchy hierarchy = hierarchy_of_perf();
    const char *name = hierarchy == HIERARCHY_V2 ? "cgroup v2" : "cgroup v1 perf_event";
    OWNED_FD top = hierarchy_open(hierarchy, "/");
    if (top >= 0 && !exam->standing.in_cgroup_namespace)
        return verdict(OK, NULL, "pcd sees the whole %s tree", name);
    return verdict(WARN, cure_cgroup_mount(exam),
                   "pcd does not see the host's %s tree, where it finds containers and units",
                   name);
}

struct verdict check_kernel_symbols(const struct exam *exam)
{
    static const char loss[] = "kernel functions go unnamed";
    OWNED_FD fd = open("/proc/kallsyms", O_RDONLY | O_CLOEXEC);
    if (fd < 0 && errno == ENOENT)
        return verdict(WARN, "use a kernel built with CONFIG_KALLSYMS, and mount all of /proc",
                       "%s: there is no /proc/kallsyms", loss);
    char first;
    if (fd < 0 || pread(fd, &first, 1, 0) < 1)
        return verdict(WARN,
                       exam->standing.place == PLACE_SERVICE
                           ? "set `ProtectKernelTunables=no` and `ProtectKernelLogs=no` under "
                             "[Service] with `systemctl edit pcd`, and restart pcd"
                           : "start pcd where nothing is mounted over /proc/kallsyms",
                       "%s: /proc/kallsyms is masked", loss);
    OWNED(kernel_symbols) symbols = kernel_symbols_new(fd, &(struct error){0});
    if (symbols)
        return verdict(OK, NULL, "kernel functions can be named");
    if (procfs_sysctl("kptr_restrict", 0) >= KPTR_HIDDEN_FROM_ALL)
        return verdict(WARN, "run `sysctl kernel.kptr_restrict=1` as the host's root",
                       "%s: kernel.kptr_restrict hides their addresses from everyone", loss);
    if (!standing_lacks(&exam->standing, CAPABILITY(CAP_SYSLOG)))
        return verdict(WARN, NULL, "%s: %s", loss, KERNEL_SYMBOLS_HIDDEN);
    g_autofree char *hint = standing_cure(&exam->standing, CAPABILITY(CAP_SYSLOG));
    return verdict(WARN, hint, "%s: pcd lacks CAP_SYSLOG", loss);
}

struct verdict check_bpf(const struct exam *exam)
{
    struct error err;
    OWNED(live_sampler) sampler =
        live_sampler_new(live_sampler_settings(1, 1, 0), mode_by_name("cpu"), &err);
    if (sampler)
        return verdict(OK, NULL, "the back end bpf loads");
    const uint64_t needed = CAPABILITY(CAP_BPF) | CAPABILITY(CAP_PERFMON);
    bool lacks_rights = err.kind == ERROR_DENIED && standing_lacks(&exam->standing, needed);
    g_autofree char *cure = lacks_rights ? standing_cure(&exam->standing, needed) : NULL;
    return verdict(WARN, cure ? cure : err.hint,
                   "stacks are taken by `copy`, which costs more and cuts deep ones: %s",
                   err.cause);
}

/* The first of the addresses that answers. The engine's PID is 0 if we cannot see it. */
static const char *locate_engine(char **urls, struct ucred *engine)
{
    for (; *urls; urls++) {
        struct sockaddr_un address;
        OWNED_FD fd = io_unix_address(*urls, &address, &(struct error){0})
                          ? io_unix_connect(&address, CONNECT_TIMEOUT_S)
                          : -1;
        if (fd >= 0 &&
            getsockopt(fd, SOL_SOCKET, SO_PEERCRED, engine, &(socklen_t){sizeof *engine}) == 0)
            return *urls;
    }
    return NULL;
}

static struct verdict explain_no_engine(const struct exam *exam, bool was_named,
                                        const struct error *err)
{
    if (!scope_is_everything(exam->brief->scope)) /* the cause holds paths of the host */
        return verdict(FAIL, "ask pcd's operator to run `pcctl doctor` on its host",
                       "pcd cannot use the container engine");
    if (err->kind != ERROR_NOT_FOUND)
        return verdict(FAIL, err->hint, "%s", err->cause);
    if (hierarchy_is_in_pod())
        return verdict(FAIL,
                       "give pcd's pod `hostPID: true`, and set its DOCKER_HOST to "
                       "unix:///proc/1/root and the path of the runtime's socket on the node",
                       "%s", err->cause);
    const char *hint = exam->standing.place == PLACE_CONTAINER
                           ? "start pcd's container with `--pid host -v "
                             "/var/run/docker.sock:/var/run/docker.sock:ro`; --pid needs no engine"
                           : "start Docker or Podman, or name its socket, or a Kubernetes "
                             "runtime's, in pcd's DOCKER_HOST or in "
                             "docker-host of pcd.conf; --pid, --cgroup and --unit need no engine";
    /* A host may well have no containers, and a sidecar has no use for the engine. */
    return verdict(was_named ? FAIL : WARN, hint, "%s", err->cause);
}

struct verdict check_engine(const struct exam *exam)
{
    const struct brief *brief = exam->brief;
    g_auto(GStrv) urls = g_strsplit(brief->engine_addresses, "\n", -1);
    struct error err;
    OWNED(engine) engine = scope_engine(brief->scope, brief->engine_addresses, &err);
    g_autoptr(GPtrArray) running = engine ? engine_list(engine, false, &err) : NULL;
    if (!running)
        return explain_no_engine(exam, g_strv_length(urls) == 1, &err);

    struct ucred peer = {0};
    const char *url = locate_engine(urls, &peer);
    if (url && !peer.pid)
        return verdict(FAIL,
                       exam->standing.place == PLACE_CONTAINER
                           ? "start pcd's container with `--pid host`"
                           : "start pcd in the engine's PID namespace",
                       "the engine answers, but its containers are outside pcd's PID namespace");
    bool shows_url = url && scope_is_everything(brief->scope);
    return verdict(OK, NULL, "the engine answers%s%s, and lists %u running container%s",
                   shows_url ? " at " : "", shows_url ? url : "", running->len,
                   running->len == 1 ? "" : "s");
}
