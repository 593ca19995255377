#include "broker/events/tracepoint.h"

#include <fcntl.h>
#include <linux/mount.h>
#include <stdlib.h>
#include <sys/syscall.h>

#include "base/io.h"
#include "broker/events/nearest.h"

/* Where nobody has mounted tracefs, as in a container, root can have it as a descriptor that is in
 * no mount namespace. */
static int open_unmounted(void)
{
    OWNED_FD context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);
    if (context < 0 || syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) < 0)
        return -1;
    OWNED_FD root = (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY);
    return openat(root, "events", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

static int open_events(void)
{
    static const char *const folders[] = {"/sys/kernel/tracing/events",
                                          "/sys/kernel/debug/tracing/events"};
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        int fd = open(folders[i], O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (fd >= 0)
            return fd;
    }
    return open_unmounted();
}

static GPtrArray *list_in(int events, const char *pattern)
{
    GPtrArray *found = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) systems = io_list_folders_at(events, ".");
    for (guint i = 0; i < systems->len; i++) {
        g_autoptr(GPtrArray) names = io_list_folders_at(events, systems->pdata[i]);
        for (guint j = 0; j < names->len; j++) {
            g_autofree char *whole = g_strconcat(systems->pdata[i], ":", names->pdata[j], NULL);
            if (g_pattern_match_simple(pattern, whole))
                g_ptr_array_add(found, MOVE(whole));
        }
    }
    return found;
}

GPtrArray *tracepoint_list(const char *pattern)
{
    /* GLib's patterns must be valid UTF-8. */
    OWNED_FD events = g_str_is_ascii(pattern) ? open_events() : -1;
    return list_in(events, pattern);
}

bool tracepoint_find(const char *system, const char *name, struct event_spec *spec,
                     struct error *err)
{
    spec->type = PERF_TYPE_TRACEPOINT;
    OWNED_FD events = open_events();
    spec->is_absent = events < 0;
    if (spec->is_absent)
        return true;
    g_autofree char *path = g_strdup_printf("%s/%s/id", system, name);
    g_autofree char *id = io_read_text_at(events, path);
    if (id) {
        spec->config[0] = strtoull(id, NULL, 10);
        return true;
    }
    g_autofree char *typed = g_strconcat(system, ":", name, NULL);
    g_autoptr(GPtrArray) all = list_in(events, "*");
    error_set(err, ERROR_USAGE, 0,
              "/sys/kernel/tracing/available_events lists them, where tracefs is mounted",
              "unknown tracepoint \"%s\"", typed);
    return nearest_suggest(typed, all, err);
}
