/* probe_choice.h: which places of the targets' files get probes: the one function that the request
 * names, or every allocator. */
#pragma once

#include "worker/modes/desk.h"

struct probe_choice;

/* Borrows the desk. */
struct probe_choice *probe_choice_new(struct desk *desk);
void probe_choice_free(struct probe_choice *choice);

/* Has the file searched, unless it has been. */
void probe_choice_consider(struct probe_choice *choice, const struct module *module);

/* Chooses among what has been found so far. Once it has succeeded, the choice stands. The error's
 * kind is ERROR_NOT_FOUND if a file that is yet to be mapped could change it. */
bool probe_choice_settle(struct probe_choice *choice, struct error *err);

/* Appends the probes for a file that has been considered: to arrays of uint64_t and of uint32_t. */
void probe_choice_list(const struct probe_choice *choice, const struct module *module,
                       GArray *offsets, GArray *roles);
