#include "broker/cgroup.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/stat.h>

#include "base/io.h"
#include "base/text.h"
#include "broker/procfs.h"

enum {
    ID_LENGTH = 64,
    MAX_CGROUPS = 65536, /* a container may make as many as it likes */
};

struct cgroup {
    enum hierarchy primary; /* the one that says who belongs */
    char *path;             /* in that one */
    int folders[HIERARCHY_COUNT];
    int events_fd;
    bool is_container; /* so it has the same tasks in each hierarchy */
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(DIR, closedir)

static struct cgroup *cgroup_new(void)
{
    struct cgroup *cgroup = g_new0(struct cgroup, 1);
    cgroup->events_fd = -1;
    for (size_t i = 0; i < HIERARCHY_COUNT; i++)
        cgroup->folders[i] = -1;
    return cgroup;
}

void cgroup_free(struct cgroup *cgroup)
{
    if (!cgroup)
        return;
    for (size_t i = 0; i < HIERARCHY_COUNT; i++)
        fd_close(&cgroup->folders[i]);
    fd_close(&cgroup->events_fd);
    g_free(cgroup->path);
    g_free(cgroup);
}

/* The first hierarchy added is the primary. */
static void add_hierarchy(struct cgroup *cgroup, enum hierarchy hierarchy, const char *path)
{
    if (!cgroup->path) {
        cgroup->primary = hierarchy;
        cgroup->path = g_strdup(path);
    }
    cgroup->folders[hierarchy] = hierarchy_open(hierarchy, path);
    if (hierarchy == HIERARCHY_V2)
        cgroup->events_fd =
            openat(cgroup->folders[hierarchy], "cgroup.events", O_RDONLY | O_CLOEXEC);
}

struct cgroup *cgroup_of_container(int proc_fd, const char *id)
{
    g_autofree char *text = io_read_text_at(proc_fd, "cgroup");
    OWNED(cgroup) cgroup = cgroup_new();
    cgroup->is_container = true;
    for (enum hierarchy hierarchy = 0; hierarchy < HIERARCHY_COUNT; hierarchy++) {
        g_autofree char *path = hierarchy_path_in(hierarchy, text);
        char *in_path = path ? strstr(path, id) : NULL;
        if (in_path) {
            /* The task may sit deeper than the container's root, beside others that also belong. */
            *strchrnul(in_path, '/') = '\0';
            add_hierarchy(cgroup, hierarchy, path);
        }
    }
    return cgroup->path ? MOVE(cgroup) : NULL;
}

char *cgroup_id_in_path(const char *path)
{
    const char *last = NULL;
    for (const char *at = path; *at;) {
        size_t run = strspn(at, "0123456789abcdef");
        /* conmon's scope is named after the container that it watches from outside. */
        bool monitor = at - path >= 7 && strncmp(at - 7, "conmon-", 7) == 0;
        /* One that recurs is a nested container naming a cgroup after the container around it. */
        if (run == ID_LENGTH && !monitor && !memmem(path, (size_t)(at - path), at, ID_LENGTH))
            last = at;
        at += MAX(run, 1);
    }
    return last ? g_strndup(last, ID_LENGTH) : NULL;
}

char *cgroup_container_id(int proc_fd)
{
    g_autofree char *text = io_read_text_at(proc_fd, "cgroup");
    char *id = NULL;
    for (enum hierarchy hierarchy = 0; hierarchy < HIERARCHY_COUNT && !id; hierarchy++) {
        g_autofree char *path = hierarchy_path_in(hierarchy, text);
        id = path ? cgroup_id_in_path(path) : NULL;
    }
    return id;
}

static bool exists_in(enum hierarchy hierarchy, const char *path)
{
    OWNED_FD fd = hierarchy_open(hierarchy, path);
    return fd >= 0;
}

static struct cgroup *cgroup_in(enum hierarchy primary, const char *path)
{
    struct cgroup *cgroup = cgroup_new();
    add_hierarchy(cgroup, primary, path);
    for (enum hierarchy hierarchy = 0; hierarchy < HIERARCHY_COUNT; hierarchy++)
        if (hierarchy != primary)
            add_hierarchy(cgroup, hierarchy, path);
    return cgroup;
}

struct cgroup *cgroup_of_newborn(const char *path, const char *id)
{
    g_autofree char *parent = g_path_get_dirname(path);
    g_autofree char *around = cgroup_id_in_path(parent);
    g_autofree char *own = cgroup_id_in_path(path);
    if (around || g_strcmp0(own, id) != 0)
        return NULL;
    OWNED(cgroup) cgroup = cgroup_in(hierarchy_of_perf(), path);
    cgroup->is_container = true;
    struct stat folder;
    bool is_roots = fstat(cgroup_perf_folder(cgroup), &folder) == 0 && folder.st_uid == 0;
    return is_roots ? MOVE(cgroup) : NULL;
}

struct cgroup *cgroup_at(const char *path, struct error *err)
{
    g_autofree char *clean = g_canonicalize_filename(path, "/");
    enum hierarchy hierarchy;
    g_autofree char *inside = hierarchy_locate(clean, &hierarchy);
    if (inside && exists_in(hierarchy, inside))
        return cgroup_in(hierarchy, inside);
    for (hierarchy = 0; hierarchy < HIERARCHY_COUNT; hierarchy++)
        if (exists_in(hierarchy, clean))
            return cgroup_in(hierarchy, clean);
    error_set(err, ERROR_NOT_FOUND, 0, "/proc/PID/cgroup shows the cgroup of a process",
              "there is no cgroup at \"%s\"", path);
    return NULL;
}

/* Appends the paths of the cgroups just below `path`, which is relative to `top`. */
static void add_children(int top, const char *path, GPtrArray *paths)
{
    g_autoptr(DIR) dir = fdopendir(openat(top, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    for (const struct dirent *entry; dir && paths->len < MAX_CGROUPS && (entry = readdir(dir));)
        if (entry->d_type == DT_DIR && strcmp(entry->d_name, ".") != 0 &&
            strcmp(entry->d_name, "..") != 0)
            g_ptr_array_add(paths, g_strconcat(path, "/", entry->d_name, NULL));
}

static GPtrArray *only_the_top(void)
{
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(paths, g_strdup("."));
    return paths;
}

/* systemd keeps each running unit in a cgroup of the unit's name, directly below a slice. Looking
 * no deeper leaves out the units of containers and of users' own managers. */
static struct cgroup *find_unit(enum hierarchy hierarchy, const char *unit, struct error *err)
{
    OWNED_FD top = hierarchy_open(hierarchy, "/");
    g_autoptr(GPtrArray) paths = only_the_top();
    struct text_guess guess = {.typed = unit};
    add_children(top, ".", paths);
    for (guint i = 1; i < paths->len; i++) {
        const char *path = paths->pdata[i];
        const char *name = strrchr(path, '/') + 1;
        name += *name == '_'; /* systemd's escape for a name that the kernel might use */
        if (strcmp(name, unit) == 0)
            return cgroup_in(hierarchy, path + 1);
        if (g_str_has_suffix(name, ".slice"))
            add_children(top, path, paths);
        text_guess_consider(&guess, name);
    }
    if (guess.best)
        error_hint(err, "did you mean \"%s\"? `systemctl list-units` lists them", guess.best);
    return NULL;
}

struct cgroup *cgroup_of_unit(const char *unit, struct error *err)
{
    static const char *const suffixes[] = {".service", ".scope", ".slice", ".socket", ".mount"};
    const char *dot = strrchr(unit, '.');
    bool has_suffix = false;
    for (size_t i = 0; dot && i < COUNT_OF(suffixes); i++)
        has_suffix |= strcmp(dot, suffixes[i]) == 0;
    g_autofree char *name = g_strconcat(unit, has_suffix ? "" : ".service", NULL);

    error_set(err, ERROR_NOT_FOUND, 0, "`systemctl list-units` lists the running ones",
              "no running systemd unit is named \"%s\"", name);
    struct cgroup *cgroup = find_unit(HIERARCHY_V2, name, err);
    return cgroup ? cgroup : find_unit(HIERARCHY_SYSTEMD_V1, name, err);
}

const char *cgroup_path(const struct cgroup *cgroup)
{
    return cgroup->path;
}

int cgroup_folder(const struct cgroup *cgroup, enum hierarchy hierarchy)
{
    return cgroup->folders[hierarchy];
}

int cgroup_perf_folder(const struct cgroup *cgroup)
{
    return cgroup->primary == hierarchy_of_perf() ? cgroup->folders[cgroup->primary] : -1;
}

uint64_t cgroup_v2_id(const struct cgroup *cgroup)
{
    struct stat folder;
    bool is_same = cgroup->primary == HIERARCHY_V2 || cgroup->is_container;
    return is_same && fstat(cgroup->folders[HIERARCHY_V2], &folder) == 0 ? folder.st_ino : 0;
}

bool cgroup_holds(const struct cgroup *cgroup, int proc_fd)
{
    g_autofree char *text = io_read_text_at(proc_fd, "cgroup");
    g_autofree char *path = hierarchy_path_in(cgroup->primary, text);
    return path && path_below(cgroup->path, path);
}

bool cgroup_contains(const struct cgroup *outer, const struct cgroup *inner)
{
    return outer->primary == inner->primary && path_below(outer->path, inner->path);
}

static void add_listed_processes(int top, GArray *pids)
{
    g_autoptr(GPtrArray) paths = only_the_top();
    for (guint i = 0; i < paths->len; i++) {
        add_children(top, paths->pdata[i], paths);
        g_autofree char *file = g_strconcat(paths->pdata[i], "/cgroup.procs", NULL);
        g_autofree char *text = io_read_text_at(top, file);
        for (char *at = text; at && g_ascii_isdigit(*at); at++) {
            pid_t pid = (pid_t)strtol(at, &at, 10);
            if (pid) /* 0 stands for one outside our PID namespace */
                g_array_append_val(pids, pid);
        }
    }
}

GArray *cgroup_processes(const struct cgroup *cgroup)
{
    GArray *pids = g_array_new(false, false, sizeof(pid_t));
    if (cgroup->folders[cgroup->primary] >= 0) {
        add_listed_processes(cgroup->folders[cgroup->primary], pids);
        return pids;
    }
    g_autoptr(GArray) all = procfs_processes();
    struct task_status status;
    for (guint i = 0; i < all->len; i++) {
        OWNED_FD proc_fd = procfs_open(g_array_index(all, pid_t, i));
        if (cgroup_holds(cgroup, proc_fd) && procfs_status(proc_fd, &status) && !status.zombie)
            g_array_append_val(pids, status.pid);
    }
    return pids;
}

bool cgroup_is_empty(const struct cgroup *cgroup)
{
    if (cgroup->events_fd < 0) {
        g_autoptr(GArray) pids = cgroup_processes(cgroup);
        return !pids->len;
    }
    char text[256] = {0};
    uint64_t populated = 0;
    return pread(cgroup->events_fd, text, sizeof text - 1, 0) < 0 ||
           !procfs_field(text, "populated", &populated) || !populated;
}

bool cgroup_is_removed(const struct cgroup *cgroup)
{
    return faccessat(cgroup->folders[cgroup->primary], "cgroup.procs", F_OK, 0) < 0;
}

int cgroup_watch(const struct cgroup *cgroup)
{
    /* The file signals with POLLPRI, which libev cannot wait for, and inotify instances are few. */
    OWNED_FD watch = epoll_create1(EPOLL_CLOEXEC);
    struct epoll_event event = {.events = EPOLLPRI};
    return epoll_ctl(watch, EPOLL_CTL_ADD, cgroup->events_fd, &event) == 0 ? MOVE_FD(watch) : -1;
}
