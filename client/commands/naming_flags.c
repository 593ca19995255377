#include "commands/naming_flags.h"

static bool add_folder(void *settings, G_GNUC_UNUSED const struct flag *flag, const char *value,
                       G_GNUC_UNUSED struct error *err)
{
    g_ptr_array_add(((struct naming *)settings)->folders, (char *)value);
    return true;
}

const struct flag naming_flags[] = {
    {"symbol-dir", 0, "DIR", "debug files or unstripped programs; repeatable", add_folder, 0},
    {"debuginfod", 0, NULL, "also ask the servers in DEBUGINFOD_URLS",
     FLAG_SWITCH(struct naming, asks_servers)},
    {0},
};
