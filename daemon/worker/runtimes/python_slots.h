/* python_slots.h: keeps the BPF sampler's table of the programs that run CPython. */
#pragma once

#include "base/owned.h"
#include "ipc/live_python.h"

struct python_slots;
/* Borrows the controls. */
struct python_slots *python_slots_new(struct live_python_control *control);
void python_slots_free(struct python_slots *slots);

/* False if there is no room. A program stays until it has been released as often as it was held. */
bool python_slots_hold(struct python_slots *slots, const struct live_python_program *program);
void python_slots_release(struct python_slots *slots, uint64_t key);
/* Has the sampler describe this code again. */
void python_slots_ask_again(struct python_slots *slots, uint64_t fingerprint);
