/* match.h: whether a container is one that a request selects, or that a caller may see. */
#pragma once

#include "ipc.pb-c.h"
#include "stream/wire.h"

/* The flag of a selector that matches any number of containers. NULL for one that names a target.
 */
const char *match_flag(const Pcd__Selector *selector);
/* Considers only those selectors. Labels must all match, as in Docker. The other kinds add up. */
bool match_selectors(Pcd__Selector *const *selectors, size_t n, const Pcd__Container *container);

/* With no container, only a scope that has "all" matches. */
bool match_scope(const Ipc__Scope *scope, const Pcd__Container *container);
bool match_grant(const Ipc__Grant *grant, const Pcd__Container *container);
