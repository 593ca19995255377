#include "http/mhd.h"

#include <dlfcn.h>

struct mhd mhd;

#if PCD_STATIC

/* The static program links the library without GnuTLS: deploy/static makes those references weak.
 * A server of plain HTTP reaches only these. */
int gnutls_global_init(void);
void gnutls_global_deinit(void);
void *gnutls_malloc, *gnutls_free;

int gnutls_global_init(void)
{
    return 0;
}

void gnutls_global_deinit(void)
{
}

#define LINK(name) mhd.name = MHD_##name;

bool mhd_load(const char *user, struct error *err)
{
    (void)user;
    (void)err;
    MHD_FUNCTIONS(LINK)
    return true;
}

#else

#define LIBRARY "libmicrohttpd.so.12"
#define FIND(name) ok = ok && (mhd.name = (typeof(mhd.name))dlsym(library, "MHD_" #name));

bool mhd_load(const char *user, struct error *err)
{
    void *library = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL);
    bool ok = library;
    MHD_FUNCTIONS(FIND)
    return ok || error_set(err, ERROR_UNSUPPORTED, 0,
                           "install it: Debian and Ubuntu call it libmicrohttpd12",
                           "%s needs " LIBRARY ": %s", user, dlerror());
}

#endif
