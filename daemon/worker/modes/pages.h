/* pages.h: the mode `memory`: who first touched each of a sample of pages, for as long as the
 * kernel's page map shows it to be there. */
#pragma once

#include "worker/modes/estates.h"

struct pages;

/* For the estates that it is given. */
void pages_free_item(void *item);

/* Borrows both. */
struct pages *pages_new(struct desk *desk, struct estates *estates);
void pages_free(struct pages *pages);

void pages_take(struct pages *pages, const struct sign *sign);

/* Finds what has been given back. */
void pages_look(struct pages *pages, uint64_t now_ns);

/* Writes what is still resident, and forgets it. */
void pages_close(struct pages *pages);
