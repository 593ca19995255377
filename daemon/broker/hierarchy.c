#include "broker/hierarchy.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/io.h"

static const char *const controllers[HIERARCHY_COUNT] = {
    [HIERARCHY_PERF_V1] = "perf_event",
    [HIERARCHY_V2] = "",
    [HIERARCHY_SYSTEMD_V1] = "name=systemd",
    [HIERARCHY_CPUACCT_V1] = "cpuacct",
    [HIERARCHY_CPU_V1] = "cpu",
    [HIERARCHY_MEMORY_V1] = "memory",
};

bool hierarchy_is_in_pod(void)
{
    g_autofree char *own = io_read_text_at(AT_FDCWD, "/proc/self/cgroup");
    return own && strstr(own, "kubepods");
}

static bool lists_controller(const char *list, enum hierarchy hierarchy)
{
    g_auto(GStrv) names = g_strsplit(list, ",", -1);
    return hierarchy == HIERARCHY_V2
               ? !*list
               : g_strv_contains((const char *const *)names, controllers[hierarchy]);
}

char *hierarchy_path_in(enum hierarchy hierarchy, const char *text)
{
    g_auto(GStrv) lines = g_strsplit(text ? text : "", "\n", -1);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, ":", 3); /* the path may hold colons */
        if (g_strv_length(fields) == 3 && lists_controller(fields[1], hierarchy))
            return g_strdup(fields[2]);
    }
    return NULL;
}

enum hierarchy hierarchy_of_perf(void)
{
    g_autofree char *own = io_read_text_at(AT_FDCWD, "/proc/self/cgroup");
    g_autofree char *path = hierarchy_path_in(HIERARCHY_PERF_V1, own);
    return path ? HIERARCHY_PERF_V1 : HIERARCHY_V2;
}

/* "ID PARENT DEVICE ROOT POINT OPTIONS... - TYPE SOURCE CONTROLLERS" */
static void add_mount(GArray *mounts, const char *line)
{
    const char *tail = strstr(line, " - cgroup");
    if (!tail)
        return;
    g_auto(GStrv) before = g_strsplit(line, " ", 6);
    g_auto(GStrv) after = g_strsplit(tail + strlen(" - "), " ", 3);
    if (g_strv_length(before) < 6 || g_strv_length(after) < 3 ||
        g_str_has_suffix(before[3], "\\") || g_str_has_suffix(before[4], "\\"))
        return;
    const char *list = strcmp(after[0], "cgroup2") == 0 ? "" : after[2];
    for (enum hierarchy hierarchy = 0; hierarchy < HIERARCHY_COUNT; hierarchy++) {
        if (lists_controller(list, hierarchy)) {
            struct hierarchy_mount mount = {hierarchy, g_strcompress(before[3]),
                                            g_strcompress(before[4])};
            g_array_append_val(mounts, mount);
        }
    }
}

static void clear_mount(void *element)
{
    struct hierarchy_mount *mount = element;
    g_free(mount->root);
    g_free(mount->point);
}

GArray *hierarchy_parse_mounts(const char *text)
{
    GArray *mounts = g_array_new(false, false, sizeof(struct hierarchy_mount));
    g_array_set_clear_func(mounts, clear_mount);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++)
        add_mount(mounts, *line);
    return mounts;
}

/* Read once: a busy host has thousands of mounts, and a broker serves one request. */
static const GArray *cgroup_mounts(void)
{
    static GArray *mounts;
    if (!mounts) {
        g_autofree char *text = io_read_text_at(AT_FDCWD, "/proc/self/mountinfo");
        mounts = hierarchy_parse_mounts(text ? text : "");
    }
    return mounts;
}

const char *path_below(const char *top, const char *path)
{
    size_t length = strcmp(top, "/") == 0 ? 0 : strlen(top);
    bool below = strncmp(top, path, length) == 0 && (path[length] == '/' || !path[length]);
    return below ? path + length : NULL;
}

int hierarchy_open(enum hierarchy hierarchy, const char *path)
{
    const GArray *mounts = cgroup_mounts();
    for (guint i = 0; i < mounts->len; i++) {
        const struct hierarchy_mount *mount = &g_array_index(mounts, struct hierarchy_mount, i);
        const char *rest = mount->hierarchy == hierarchy ? path_below(mount->root, path) : NULL;
        if (!rest || path_below("/..", rest)) /* outside our cgroup namespace */
            continue;
        g_autofree char *folder = g_strconcat(mount->point, rest, NULL);
        OWNED_FD fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        struct statfs fs;
        if (fd >= 0 && fstatfs(fd, &fs) == 0 &&
            (fs.f_type == CGROUP_SUPER_MAGIC || fs.f_type == CGROUP2_SUPER_MAGIC))
            return MOVE_FD(fd);
    }
    return -1;
}

char *hierarchy_locate(const char *folder, enum hierarchy *hierarchy)
{
    const GArray *mounts = cgroup_mounts();
    for (guint i = 0; i < mounts->len; i++) {
        const struct hierarchy_mount *mount = &g_array_index(mounts, struct hierarchy_mount, i);
        const char *rest = path_below(mount->point, folder);
        if (rest) {
            *hierarchy = mount->hierarchy;
            return g_build_path("/", mount->root, rest, NULL);
        }
    }
    return NULL;
}

void hierarchy_climb(int *folder)
{
    OWNED_FD child = MOVE_FD(*folder);
    OWNED_FD parent = openat(child, "..", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct stat below;
    struct stat above;
    if (fstat(child, &below) == 0 && fstat(parent, &above) == 0 && above.st_dev == below.st_dev &&
        above.st_ino != below.st_ino)
        *folder = MOVE_FD(parent);
}
