#include "commands/source_flags.h"

static bool add_folder(void *finder, G_GNUC_UNUSED const struct flag *flag, const char *value,
                       struct error *err)
{
    return source_finder_add_folder(finder, value, err);
}

const struct flag source_flags[] = {
    {"source-dir", 0, "DIR", "where the source files are; repeatable", add_folder, 0},
    {0},
};
