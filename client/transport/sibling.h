/* sibling.h: finds the programs that are installed, or built, along with pcctl. */
#pragma once

/* `places` are relative to pcctl's own folder unless absolute, and end with NULL. Gives the first
 * that is a program, for g_free, or NULL. */
char *sibling_find(const char *const *places);
