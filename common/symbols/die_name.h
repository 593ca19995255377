/* die_name.h: the name of the function that a DWARF entry describes. */
#pragma once

#include <elfutils/libdw.h>

#include "base/owned.h"

/* What die_name learns of the scopes that it searches, for g_hash_table_unref. */
GHashTable *die_name_new_memory(void);

/* Demangled, for g_free; or NULL. Where the compiler gave no mangled name, as GCC does not for
 * lambdas and in anonymous namespaces, `qualify` puts the enclosing scopes before the bare one. */
char *die_name(Dwarf_Die *function, bool qualify, GHashTable *memory);
