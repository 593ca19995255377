#include "push/libcurl.h"

#include <dlfcn.h>

struct libcurl libcurl;

#if PCD_STATIC

bool libcurl_load(struct error *err)
{
    return error_set(
        err, ERROR_UNSUPPORTED, 0,
        "use a pcctl from the package or built from source; --host lets it reach this pcd",
        "the static pcctl has no libcurl, and so cannot push");
}

#else

#define LIBRARY "libcurl.so.4"
#define FIND(name) ok = ok && (libcurl.name = (typeof(libcurl.name))dlsym(library, "curl_" #name));

bool libcurl_load(struct error *err)
{
    void *library = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL);
    bool ok = library;
    LIBCURL_FUNCTIONS(FIND)
    if (!ok)
        return error_set(err, ERROR_UNSUPPORTED, 0,
                         "install it: Debian and Ubuntu call it libcurl4",
                         "`pcctl push` needs " LIBRARY ": %s", dlerror());
    CURLcode code = libcurl.global_init(CURL_GLOBAL_DEFAULT);
    return code == CURLE_OK || error_set(err, ERROR_FAILED, 0, NULL, "cannot start libcurl: %s",
                                         libcurl.easy_strerror(code));
}

#endif
