/* private.c: a `pcd --stdio` that serves one request with the caller's own rights. */
#include "transport/carrier.h"
#include "transport/sibling.h"

bool carrier_open_private(struct carrier *carrier, G_GNUC_UNUSED const struct endpoint *endpoint,
                          struct error *err)
{
    g_autofree char *path = PCD_STATIC
                                ? g_strdup("/proc/self/exe")
                                : sibling_find((const char *[]){"pcd", "../daemon/pcd", NULL});
    if (!path)
        path = g_find_program_in_path("pcd");
    if (!path)
        return error_set(err, ERROR_NOT_FOUND, 0,
                         "install pcd beside pcctl, or name a running one with --host",
                         "no pcd is running, and none is installed");
    return carrier_spawn(carrier, path, (const char *[]){"pcd", "--stdio", NULL}, CHILD_APART, err);
}
