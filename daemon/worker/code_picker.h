/* code_picker.h: picks, as samples arrive, the code that is worth keeping in one segment.
 *
 * Each sample in a function pays for some of its bytes, and its code is asked for once they are
 * all paid for. The more has been kept, the less a sample pays. So the total grows only with the
 * logarithm of the samples, a function that gets hot late still gets in, and nothing is left to do
 * at the end, when the file may be gone. */
#pragma once

#include "worker/module.h"

typedef void code_wanted_fn(void *context, struct module *module, uint64_t offset, uint32_t size);

struct code_picker;
struct code_picker *code_picker_new(code_wanted_fn *on_wanted, void *context);
void code_picker_free(struct code_picker *picker);
DEFINE_OWNED(code_picker);

/* Sites must have their locations in the segment. `frames` is leaf first. */
void code_picker_count(struct code_picker *picker, struct site *const *frames, size_t n_frames);
/* The site has a name now. */
void code_picker_place(struct code_picker *picker, const struct site *site);
/* Counts what was sent along with code. */
void code_picker_charge(struct code_picker *picker, size_t bytes);
