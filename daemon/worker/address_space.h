/* address_space.h: which code one process has at which address. */
#pragma once

#include "worker/module.h"
#include "worker/record.h"

struct address_space;
/* A copy of `parent`, or empty if that is NULL. */
struct address_space *address_space_new(const struct address_space *parent);
void address_space_free(struct address_space *space);
DEFINE_OWNED(address_space);

/* Replaces whatever was in that range, and takes a reference to the module. */
void address_space_map(struct address_space *space, const struct mapping_facts *mapping,
                       struct module *module);
/* NULL where no code is known. */
struct site *address_space_find(const struct address_space *space, uint64_t address);

/* These know only the modules that have been on a stack. The bias is what a module's own addresses
 * are moved by. */
bool address_space_load_bias(const struct address_space *space, const struct module *module,
                             uint64_t *bias);
struct site *address_space_find_variable(const struct address_space *space, uint64_t address);
