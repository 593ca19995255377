/* sampler.h: turns the kernel's record of a sample into a stack of sites. */
#pragma once

#include "worker/segment.h"

struct sampler;
/* Borrows the table, and the controls unless they are NULL. */
struct sampler *sampler_new(struct module_table *modules, struct live_control *control);
void sampler_free(struct sampler *sampler);
DEFINE_OWNED(sampler);

/* Sets the frames and the walk of `sample`, which has its thread. The frames last until the next
 * call. */
void sampler_walk(struct sampler *sampler, const struct record *record, bool hides_kernel,
                  struct sample *sample);
