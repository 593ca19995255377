/* download_none.c: for a build that cannot load libdebuginfod. */
#include "namer/download.h"

#include "base/owned.h"

bool download_prepare(struct error *err)
{
    return error_set(err, ERROR_UNSUPPORTED, 0,
                     "use the packaged pcctl; or get the files with `debuginfod-find debuginfo "
                     "BUILD_ID`, and name its cache with --symbol-dir",
                     "%s lacks --debuginfod",
                     PCD_STATIC ? "the static build of pcctl"
                                : "this pcctl was built without libdebuginfod, and");
}

char *download(G_GNUC_UNUSED enum download_kind kind, G_GNUC_UNUSED const char *build_id,
               struct error *err)
{
    download_prepare(err);
    return NULL;
}
