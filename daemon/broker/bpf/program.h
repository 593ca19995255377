/* program.h: the BPF programs that pcd carries, and why one does not load. */
#pragma once

#include <bpf/libbpf.h>

#include "base/error.h"
#include "base/owned.h"

extern const unsigned char births_program[], looker_program[], probes_program[], sampler_program[],
    scheduler_program[];
extern const unsigned long births_program_size, looker_program_size, probes_program_size,
    sampler_program_size, scheduler_program_size;

/* Its maps can be sized until it is loaded. Closing it removes all that is not in use. */
struct bpf_object *program_open(const unsigned char *bytes, size_t size, struct error *err);
void program_leave_out(struct bpf_object *object, const char *name);
/* `owner` is loaded, and both have a map of this name. */
void program_share_map(const struct bpf_object *owner, struct bpf_object *other, const char *name);
bool program_load(struct bpf_object *object, struct error *err);

/* Borrowed. */
int program_map_fd(const struct bpf_object *object, const char *name);
/* That of its first program that is loaded, or -1. */
int program_fd(const struct bpf_object *object);
