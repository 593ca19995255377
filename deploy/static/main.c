/* main.c: the static program, which is pcd or pcctl-namer when it is run under that name, and
 * otherwise pcctl. */
#include <nss.h>
#include <string.h>

#include "programs.h"

/* The host's nsswitch.conf may name modules, which would load the host's libc beside ours. */
static void use_built_in_name_services(void)
{
    __nss_configure_lookup("passwd", "files");
    __nss_configure_lookup("group", "files");
    __nss_configure_lookup("hosts", "files dns");
    __nss_configure_lookup("services", "files");
}

int main(int argc, char **argv)
{
    use_built_in_name_services();
    if (argc > 0 && !strcmp(basename(argv[0]), "pcd"))
        return pcd_main(argc, argv);
    if (argc > 0 && !strcmp(argv[0], "pcctl-namer"))
        return pcctl_namer_main(argc, argv);
    return pcctl_main(argc, argv);
}
