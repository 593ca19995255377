/* sampler.h: turns the kernel's record of a sample into a stack of sites. */
#pragma once

#include "worker/segment.h"

struct sampler;
/* Borrows the table. */
struct sampler *sampler_new(struct module_table *modules);
void sampler_free(struct sampler *sampler);
DEFINE_OWNED(sampler);

/* Sets the frames and the walk of `sample`, which has its thread. The frames last until the next
 * call. */
void sampler_walk(struct sampler *sampler, const struct record *record, struct sample *sample);
