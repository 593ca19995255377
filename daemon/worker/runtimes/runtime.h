/* runtime.h: the language runtimes in one process, and the code that it has generated. */
#pragma once

#include "worker/module_table.h"
#include "worker/runtimes/runtime_kind.h"

struct runtime;
/* Whether a process needs a runtime for this mapping. */
bool runtime_is_needed(const struct sighting *seen, struct module *module);
/* Borrows the workshop. `parent` is NULL, or the runtime of the process that this was forked from.
 */
struct runtime *runtime_new(struct workshop *workshop, uint32_t pid, const struct runtime *parent);
void runtime_free(struct runtime *runtime);
DEFINE_OWNED(runtime);

bool runtime_reads(const struct runtime *runtime, const struct runtime_kind *kind);

/* Says which record the following calls are about. */
void runtime_turn_to(struct runtime *runtime, uint32_t target, uint32_t tid, uint64_t time_ns);
void runtime_map(struct runtime *runtime, const struct sighting *seen, struct module *module);
void runtime_learn(struct runtime *runtime, const struct record *record);

/* For a sample, as in struct runtime_kind. */
bool runtime_claims(struct runtime *runtime, const struct site *site);
enum guidance runtime_guide(struct runtime *runtime, struct guided_step *step);
void runtime_weave(struct runtime *runtime, const struct record *sample, struct woven_stack *stack);

/* Before each haul of records. It may free the sites of earlier samples. */
void runtime_look_at_all(struct workshop *workshop);
