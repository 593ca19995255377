#include "broker/doctor/standing.h"

#include <fcntl.h>
#include <string.h>

#include "base/io.h"
#include "broker/cgroup.h"
#include "broker/procfs.h"

static enum place find_place(int proc_fd, bool in_cgroup_namespace)
{
    g_autofree char *cgroups = io_read_text_at(proc_fd, "cgroup");
    if (cgroups && strstr(cgroups, "/pcd.service\n"))
        return PLACE_SERVICE;
    g_autofree char *id = cgroup_container_id(proc_fd);
    /* A marker alone proves nothing: a machine's disk may have been made from an image. */
    bool is_marked = access("/.dockerenv", F_OK) == 0 || access("/run/.containerenv", F_OK) == 0;
    bool is_apart = in_cgroup_namespace || procfs_has_left("ns/pid", INITIAL_PID_NAMESPACE);
    return id || (is_marked && is_apart) ? PLACE_CONTAINER : PLACE_HOST;
}

static uint64_t effective_capabilities(void)
{
    uint64_t held = 0;
    cap_t own = cap_get_proc();
    for (cap_value_t number = 0; own && number < cap_max_bits(); number++) {
        cap_flag_value_t value;
        if (cap_get_flag(own, number, CAP_EFFECTIVE, &value) == 0 && value == CAP_SET)
            held |= CAPABILITY(number);
    }
    cap_free(own);
    return held;
}

struct standing standing_read(void)
{
    OWNED_FD proc_fd = open("/proc/self", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    g_autofree char *status = io_read_text_at(proc_fd, "status");
    uint64_t seccomp_mode = 0;
    struct standing standing = {
        .is_root = geteuid() == 0,
        .has_filter = procfs_field(status, "Seccomp:", &seccomp_mode) && seccomp_mode,
        .in_user_namespace = procfs_has_left("ns/user", INITIAL_USER_NAMESPACE),
        .in_cgroup_namespace = procfs_has_left("ns/cgroup", INITIAL_CGROUP_NAMESPACE),
    };
    standing.place = find_place(proc_fd, standing.in_cgroup_namespace);
    standing.capabilities = standing.in_user_namespace ? 0 : effective_capabilities();
    return standing;
}

uint64_t standing_lacks(const struct standing *standing, uint64_t capabilities)
{
    uint64_t held = standing->capabilities;
    if (held & CAPABILITY(CAP_SYS_ADMIN))
        held |= CAPABILITY(CAP_PERFMON) | CAPABILITY(CAP_BPF);
    if (held & CAPABILITY(CAP_DAC_OVERRIDE))
        held |= CAPABILITY(CAP_DAC_READ_SEARCH);
    return capabilities & ~held;
}

char *standing_spell(uint64_t capabilities, const char *prefix, const char *separator)
{
    GString *list = g_string_new(NULL);
    for (cap_value_t number = 0; capabilities; number++, capabilities >>= 1) {
        char *name = capabilities & 1 ? cap_to_name(number) : NULL;
        if (!name)
            continue;
        g_autofree char *upper = g_ascii_strup(name, -1);
        g_string_append_printf(list, "%s%s%s", list->len ? separator : "", prefix,
                               upper + (g_str_has_prefix(upper, "CAP_") ? strlen("CAP_") : 0));
        cap_free(name);
    }
    return g_string_free(list, false);
}

static char *cure_in_container(const struct standing *standing, uint64_t capabilities)
{
    if (hierarchy_is_in_pod()) {
        g_autofree char *names = standing_spell(capabilities, "", ", ");
        return g_strdup_printf("give pcd's container `runAsUser: 0`, and %s under capabilities.add",
                               names);
    }
    /* Older engines know neither that capability nor a seccomp rule for it. */
    if (capabilities & CAPABILITY(CAP_PERFMON))
        capabilities = (capabilities & ~CAPABILITY(CAP_PERFMON)) | CAPABILITY(CAP_SYS_ADMIN);
    g_autofree char *flags = standing_spell(capabilities, "--cap-add ", " ");
    return g_strdup_printf("start pcd's container with `%s%s%s`%s",
                           standing->in_user_namespace ? "--userns host " : "",
                           standing->is_root ? "" : "--user 0 ", flags,
                           standing->in_user_namespace ? ", on an engine that runs as root" : "");
}

char *standing_cure(const struct standing *standing, uint64_t capabilities)
{
    if (standing->place == PLACE_CONTAINER)
        return cure_in_container(standing, capabilities);
    if (standing->in_user_namespace)
        return g_strdup("run pcd as the host's root, outside this user namespace");
    if (!standing->is_root)
        return g_strdup(
            "run pcd as root: for a private one, use `sudo pcctl`, or --sudo with ssh://");
    g_autofree char *names = standing_spell(capabilities, "CAP_", " ");
    if (standing->place == PLACE_SERVICE)
        return g_strdup_printf("add `CapabilityBoundingSet=%s` under [Service] with "
                               "`systemctl edit pcd`, and restart pcd",
                               names);
    return g_strdup_printf("start pcd without dropping %s", names);
}
