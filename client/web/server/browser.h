/* browser.h: opens a URL on the desktop of the person who ran pcctl. */
#pragma once

#include "base/owned.h"

/* Whom a browser would run as: the caller, or under sudo the one who ran that. False where there
 * is no desktop, or nobody but root. */
bool browser_find_user(uid_t *user);
/* Does not wait. The child is the caller's to reap. */
void browser_open(uid_t user, const char *url);
