#include "broker/neighbours.h"

#include <sys/stat.h>

#include "base/clock.h"
#include "broker/procfs.h"

#define HIDDEN "[outside your scope]"

enum {
    MAX_CGROUPS = 100000,
    RELISTING_MS = 1000,
};

struct neighbours {
    const struct brief *brief;
    struct engine *engine; /* NULL until one has answered */
    GHashTable *paths;     /* by ID, which is the folder's inode */
    uint64_t listed_ns;
};

struct neighbours *neighbours_new(const struct brief *brief)
{
    struct neighbours *neighbours = g_new0(struct neighbours, 1);
    neighbours->brief = brief;
    neighbours->paths = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return neighbours;
}

void neighbours_free(struct neighbours *neighbours)
{
    if (!neighbours)
        return;
    engine_free(neighbours->engine);
    g_hash_table_unref(neighbours->paths);
    g_free(neighbours);
}

/* Takes over the path, and adds those of the cgroups in it to `pending`. */
static void list_one(struct neighbours *neighbours, char *taken, GPtrArray *pending)
{
    g_autofree char *path = taken;
    OWNED_FD folder = hierarchy_open(HIERARCHY_V2, path);
    struct stat status;
    if (fstat(folder, &status) < 0)
        return;
    g_autoptr(GPtrArray) names = io_list_folders_at(folder, ".");
    for (guint i = 0; i < names->len; i++)
        g_ptr_array_add(pending, g_build_filename(path, names->pdata[i], NULL));
    g_hash_table_insert(neighbours->paths, GSIZE_TO_POINTER(status.st_ino), MOVE(path));
}

static const char *path_of(struct neighbours *neighbours, uint64_t id)
{
    if (!g_hash_table_contains(neighbours->paths, GSIZE_TO_POINTER(id)) &&
        clock_now_ns() - neighbours->listed_ns > RELISTING_MS * NS_PER_MS) {
        g_hash_table_remove_all(neighbours->paths);
        g_autoptr(GPtrArray) pending = g_ptr_array_new_with_free_func(g_free);
        g_ptr_array_add(pending, g_strdup("/"));
        while (pending->len && g_hash_table_size(neighbours->paths) < MAX_CGROUPS)
            list_one(neighbours, g_ptr_array_steal_index_fast(pending, 0), pending);
        neighbours->listed_ns = clock_now_ns();
    }
    return g_hash_table_lookup(neighbours->paths, GSIZE_TO_POINTER(id));
}

/* Anyone with a cgroup of their own can name one after a container, so its place is checked. */
static char *container_at(struct neighbours *neighbours, const char *path)
{
    const struct brief *brief = neighbours->brief;
    struct error unknown;
    g_autofree char *id = cgroup_id_in_path(path);
    if (id && !neighbours->engine)
        neighbours->engine = scope_engine(brief->scope, brief->engine_addresses, &unknown);
    OWNED_MESSAGE(Pcd__Container) container =
        id && neighbours->engine ? engine_find(neighbours->engine, id, &unknown) : NULL;
    OWNED_FD first = procfs_open(container ? (pid_t)container->pid : 0);
    OWNED(cgroup) cgroup = first >= 0 ? cgroup_of_container(first, id) : NULL;
    const char *own = cgroup ? path_of(neighbours, cgroup_v2_id(cgroup)) : NULL;
    return container && own && path_below(own, path) ? g_strdup(container->name) : NULL;
}

char *neighbours_name(struct neighbours *neighbours, uint64_t id)
{
    g_autofree char *path = g_strdup(path_of(neighbours, id));
    char *name = path ? container_at(neighbours, path) : NULL;
    if (name)
        return name;
    if (!scope_is_everything(neighbours->brief->scope))
        return g_strdup(HIDDEN);
    if (!path || g_str_equal(path, "/"))
        return g_strdup(path ? "[host]" : "[a cgroup that has gone]");
    return g_strconcat("cgroup ", path, NULL);
}
