/* stable_name.h: the part of a name that a rebuild leaves alone. Results are for g_free. */
#pragma once

#include "base/owned.h"

/* Without a compiler's clone suffixes, a symbol version, a hash or a run-time serial number. */
char *stable_name_of_function(const char *name);
/* The base name, without versions and hashes: "libssl.so" for "/lib/libssl.so.3". */
char *stable_name_of_module(const char *path);
/* For the stand-in that a profiler writes for code with no name, such as "libz.so.1+0x3f0" or
 * "[unknown]": the module that it mentions, which may be empty. NULL for a real name. */
char *stable_name_of_stand_in(const char *name);
