#include "symbols/demangle.h"

#include <string.h>

#include "base/owned.h"

#define HAVE_DECL_BASENAME 1 /* or libiberty.h declares its own */
#include <libiberty/demangle.h>

char *demangle(const char *symbol)
{
    const char *version = strstr(symbol, "@@");
    version = version ? version : strstr(symbol, "@GLIBC");
    g_autofree char *bare =
        version ? g_strndup(symbol, (size_t)(version - symbol)) : g_strdup(symbol);
    /* With parameters, so that overloads stay apart. */
    char *readable = cplus_demangle(bare, DMGL_AUTO | DMGL_PARAMS | DMGL_ANSI);
    return readable ? readable : MOVE(bare);
}
