#include "analysis/naming_advice.h"

#include "terminal/wording.h"

/* By the ID in os-release. Alpine runs no server. */
static const struct distribution {
    const char *id;
    const char *name;
    const char *server;
} distributions[] = {
    {"alpine", "Alpine", NULL},
    {"arch", "Arch", "https://debuginfod.archlinux.org"},
    {"centos", "CentOS", "https://debuginfod.centos.org"},
    {"debian", "Debian", "https://debuginfod.debian.net"},
    {"fedora", "Fedora", "https://debuginfod.fedoraproject.org"},
    {"opensuse-leap", "openSUSE", "https://debuginfod.opensuse.org"},
    {"opensuse-tumbleweed", "openSUSE", "https://debuginfod.opensuse.org"},
    {"ubuntu", "Ubuntu", "https://debuginfod.ubuntu.com"},
};

/* Where packages put their code, less the places that languages' own installers fill. */
static bool looks_packaged(const char *path)
{
    static const char *const folders[] = {"/bin/",     "/sbin/",     "/lib",
                                          "/usr/bin/", "/usr/sbin/", "/usr/lib"};
    if (strstr(path, "/site-packages/") || strstr(path, "/node_modules/"))
        return false;
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        if (g_str_has_prefix(path, folders[i]))
            return true;
    return false;
}

static const struct distribution *maker_of(const struct profile_module *module)
{
    g_autofree char *id = g_strndup(module->distribution, strcspn(module->distribution, " "));
    for (size_t i = 0; i < COUNT_OF(distributions); i++)
        if (g_str_equal(id, distributions[i].id) && looks_packaged(module->path))
            return &distributions[i];
    return NULL;
}

static char *report_command(const struct profile *profile)
{
    GString *command = g_string_new("pcctl report");
    for (guint i = 0; i < profile->saved_as->len; i++) {
        const char *path = profile->saved_as->pdata[i];
        g_autofree char *no_flag = g_strconcat(*path == '-' ? "./" : "", path, NULL);
        g_autofree char *word = wording_shell_word(no_flag);
        g_string_append_printf(command, " %s", word);
    }
    if (!profile->saved_as->len)
        g_string_append(command, " FILE.pcprof");
    return g_string_free(command, false);
}

char *naming_advice(const struct profile *profile, const struct profile_module *module)
{
    if (!*module->build_id)
        return g_strdup("with no build ID it cannot be named later; link it with -Wl,--build-id, "
                        "or leave it unstripped");
    g_autofree char *command = report_command(profile);
    const char *first = profile->saved_as->len ? "" : "save the profile as a .pcprof, and ";
    const struct distribution *maker = maker_of(module);
    if (maker && !maker->server)
        return g_strdup_printf(
            "%sunpack %s's -dbg package for it into DIR, then: %s --symbol-dir DIR", first,
            maker->name, command);
    if (maker && !(profile->asked_servers && strstr(profile->asked_servers, maker->server)))
        return g_strdup_printf("%sif it is %s's own, run: DEBUGINFOD_URLS=%s %s --debuginfod",
                               first, maker->name, maker->server, command);
    return g_strdup_printf("%sput its debug file or an unstripped copy in DIR, then: %s "
                           "--symbol-dir DIR",
                           first, command);
}
