/* live_sampler.h: the `bpf` back end's program, loaded for one recording, with its rings. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/owned.h"
#include "ipc/live_sample.h"
#include "stream/mode.h"

/* How many rings, and how large, for so many samples a second on each CPU. */
struct live_settings live_sampler_settings(unsigned n_cpus, uint64_t hz, uint32_t stack_bytes);

struct live_sampler;
struct live_sampler *live_sampler_new(struct live_settings settings, const struct mode *mode,
                                      struct error *err);
void live_sampler_free(struct live_sampler *sampler);
DEFINE_OWNED(live_sampler);

struct live_settings live_sampler_settings_of(const struct live_sampler *sampler);
/* Borrowed, for the worker. */
int live_sampler_ring_fd(const struct live_sampler *sampler, uint32_t index);
int live_sampler_control_fd(const struct live_sampler *sampler);

struct bpf_object;

/* Gives a program that is not yet loaded its settings, its rings and its controls. */
void live_sampler_share(const struct live_sampler *sampler, struct bpf_object *other);

/* Has it run for an event that is tied to its target, until that is closed. Sets errno. */
bool live_sampler_serve_event(const struct live_sampler *sampler, int event_fd);
/* The same for a timer on a CPU, until the descriptor that this gives is closed; or -1. */
int live_sampler_serve_timer(const struct live_sampler *sampler, int event_fd, uint32_t series);

/* The timers sample only the cgroups that are added, with all below them. Sets errno. */
bool live_sampler_add_cgroup(const struct live_sampler *sampler, uint64_t id, uint32_t target);
void live_sampler_remove_cgroup(const struct live_sampler *sampler, uint64_t id);
