#include "broker/view_set.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "broker/procfs.h"

enum {
    MAX_VIEWS = 256,
    /* For a task that has gone, whose namespace is not known. The inode tells the right file. */
    MAX_TRIED = 4,
    KEPT_MS = 750,
};

struct entry {
    uint64_t id; /* the kernel uses a namespace's number again */
    ino_t namespace;
    uint64_t root_mount; /* a runtime makes the namespace first, and only later changes its root */
    struct file_view *view;
    int owner_fd;
    uint64_t orphaned_ns; /* 0 while its owner lives */
};

struct view_set {
    GPtrArray *entries; /* the last used first */
    uint64_t last_id;
};

static void free_entry(void *element)
{
    struct entry *entry = element;
    file_view_free(entry->view);
    fd_close(&entry->owner_fd);
    g_free(entry);
}

struct view_set *view_set_new(void)
{
    struct view_set *set = g_new0(struct view_set, 1);
    set->entries = g_ptr_array_new_with_free_func(free_entry);
    return set;
}

void view_set_free(struct view_set *set)
{
    if (!set)
        return;
    g_ptr_array_unref(set->entries);
    g_free(set);
}

static ino_t namespace_of(int proc_fd)
{
    struct stat status;
    OWNED_FD fd = procfs_open_private(proc_fd, "ns/mnt", O_PATH);
    return fstat(fd, &status) == 0 ? status.st_ino : 0;
}

/* It asks nothing of the filesystem, which may be hung. */
static uint64_t root_mount_of(int proc_fd)
{
    struct statx status = {0};
    OWNED_FD fd = procfs_open_private(proc_fd, "root", O_PATH);
    statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_MNT_ID, &status);
    return status.stx_mnt_id;
}

static struct entry *take_entry(struct view_set *set, int proc_fd, struct error *err)
{
    struct entry entry = {
        .namespace = namespace_of(proc_fd), .root_mount = root_mount_of(proc_fd), .owner_fd = -1};
    for (guint i = 0; i < set->entries->len; i++) {
        const struct entry *known = set->entries->pdata[i];
        if (known->namespace == entry.namespace && known->root_mount == entry.root_mount)
            return g_ptr_array_steal_index(set->entries, i);
    }
    entry.id = ++set->last_id;
    entry.view = file_view_new(proc_fd, err);
    return entry.view ? g_memdup2(&entry, sizeof entry) : NULL;
}

static struct entry *entry_of(struct view_set *set, int proc_fd, struct error *err)
{
    struct entry *entry = take_entry(set, proc_fd, err);
    if (!entry)
        return NULL;
    if (!namespace_of(entry->owner_fd)) {
        fd_close(&entry->owner_fd);
        entry->owner_fd = fcntl(proc_fd, F_DUPFD_CLOEXEC, 0);
        entry->orphaned_ns = 0;
    }
    g_ptr_array_insert(set->entries, 0, entry);
    g_ptr_array_set_size(set->entries, (gint)MIN(set->entries->len, MAX_VIEWS));
    return entry;
}

void view_set_meet(struct view_set *set, int proc_fd)
{
    struct error reported_by_the_first_lookup;
    entry_of(set, proc_fd, &reported_by_the_first_lookup);
}

int view_set_open(struct view_set *set, int proc_fd, const Ipc__Query *mapping, Ipc__Answer *answer,
                  struct error *err)
{
    const struct entry *own = entry_of(set, proc_fd, err);
    if (own) {
        answer->view = own->id;
        return file_view_open(own->view, proc_fd, mapping, answer, err);
    }
    int fd = -1;
    for (guint i = 0; fd < 0 && i < MIN(set->entries->len, MAX_TRIED); i++) {
        const struct entry *other = set->entries->pdata[i];
        answer->view = other->id;
        fd = file_view_open(other->view, -1, mapping, answer, err);
    }
    return fd;
}

struct file_view *view_set_find(const struct view_set *set, uint64_t view_id)
{
    for (guint i = 0; i < set->entries->len; i++) {
        const struct entry *entry = set->entries->pdata[i];
        if (entry->id == view_id)
            return entry->view;
    }
    return NULL;
}

void view_set_sweep(struct view_set *set)
{
    uint64_t now_ns = clock_now_ns();
    for (guint i = set->entries->len; i-- > 0;) {
        struct entry *entry = set->entries->pdata[i];
        if (!entry->orphaned_ns && !namespace_of(entry->owner_fd))
            entry->orphaned_ns = now_ns;
        if (entry->orphaned_ns && now_ns - entry->orphaned_ns > KEPT_MS * NS_PER_MS)
            g_ptr_array_remove_index(set->entries, i);
    }
}

bool view_set_has_orphans(const struct view_set *set)
{
    for (guint i = 0; i < set->entries->len; i++)
        if (((const struct entry *)set->entries->pdata[i])->orphaned_ns)
            return true;
    return false;
}
