/* jit.h: names the generated code of any process that describes it in a perf map or a jitdump. */
#pragma once

#include "worker/module_table.h"
#include "worker/runtimes/runtime_kind.h"

struct jit;
/* Borrows the subject, and reads nothing until a sample needs it. */
struct jit *jit_new(struct subject *subject);
void jit_free(struct jit *jit);
DEFINE_OWNED(jit);

/* A process maps its jitdump as code, only to make it known. */
bool jit_is_dump_path(const char *path);
void jit_note_dump(struct jit *jit, const struct sighting *seen);

/* It leaves the step to the caller to frame pointers, except where it knows better. */
enum guidance jit_guide(struct jit *jit, struct guided_step *step);
/* Lets go of all that refers to the glossary. */
void jit_forget(struct jit *jit);
