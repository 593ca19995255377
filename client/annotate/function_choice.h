/* function_choice.h: finds the function that a person means by a name. */
#pragma once

#include "analysis/analysis.h"

/* Takes a whole name, or else one that lacks its scopes, its parameters or a compiler's suffix.
 * `module` is NULL, or a path or base name. Without one match, the error gives the candidates; so
 * it does if `name` is NULL. */
bool function_choose(const struct analysis *analysis, const char *name, const char *module,
                     uint32_t *index, struct error *err);

/* For g_free: "ns::parse" of "ns::parse<int>(char*) const", and "parse" of "parse.isra.0". */
char *function_bare_name(const char *name);
