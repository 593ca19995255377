/* die_name.h: the name of the function that a DWARF entry describes. */
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>

/* Demangled, for g_free; or NULL. Where the compiler gave no mangled name, as GCC does not for
 * lambdas and in anonymous namespaces, `qualify` puts the enclosing scopes before the bare one. */
char *die_name(Dwarf_Die *function, bool qualify);
