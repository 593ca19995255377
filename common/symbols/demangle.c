#include "symbols/demangle.h"

#include <string.h>

#include "base/owned.h"

#define HAVE_DECL_BASENAME 1 /* or libiberty.h declares its own */
#include <libiberty/demangle.h>

enum {
    MAX_MANGLED_BYTES = 8192
};

char *demangle(const char *symbol)
{
    const char *version = strstr(symbol, "@@");
    version = version ? version : strstr(symbol, "@GLIBC");
    g_autofree char *bare =
        version ? g_strndup(symbol, (size_t)(version - symbol)) : g_strdup(symbol);
    /* With parameters, so that overloads stay apart. */
    int options = DMGL_AUTO | DMGL_PARAMS | DMGL_ANSI;
    /* libiberty's own guard for the stack turns down any C++ name over 1024 bytes. */
    if (g_str_has_prefix(bare, "_Z") && strlen(bare) <= MAX_MANGLED_BYTES)
        options |= DMGL_NO_RECURSE_LIMIT;
    char *readable = cplus_demangle(bare, options);
    return readable ? readable : MOVE(bare);
}
