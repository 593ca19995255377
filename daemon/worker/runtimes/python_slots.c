#include "worker/runtimes/python_slots.h"

struct python_slots {
    struct live_python_control *control;
    uint32_t n_holders[LIVE_PYTHON_SLOTS];
};

struct python_slots *python_slots_new(struct live_python_control *control)
{
    struct python_slots *slots = g_new0(struct python_slots, 1);
    slots->control = control;
    return slots;
}

void python_slots_free(struct python_slots *slots)
{
    g_free(slots);
}

/* Among the ways of `key`, the slot that has the key `wanted`; or -1. */
static int find(const struct python_slots *slots, uint64_t key, uint64_t wanted)
{
    for (uint32_t way = 0; way < LIVE_PYTHON_WAYS; way++)
        if (slots->control->programs[live_python_slot(key, way)].key == wanted)
            return (int)live_python_slot(key, way);
    return -1;
}

bool python_slots_hold(struct python_slots *slots, const struct live_python_program *program)
{
    int index = find(slots, program->key, program->key);
    if (index < 0) {
        if ((index = find(slots, program->key, 0)) < 0)
            return false;
        struct live_python_program *slot = &slots->control->programs[index];
        slot->interpreters = program->interpreters;
        slot->code_type = program->code_type;
        slot->layout = program->layout;
        __atomic_store_n(&slot->key, program->key, __ATOMIC_RELEASE);
        slots->control->n_programs++;
    }
    slots->n_holders[index]++;
    return true;
}

void python_slots_release(struct python_slots *slots, uint64_t key)
{
    int index = key ? find(slots, key, key) : -1;
    if (index < 0 || --slots->n_holders[index])
        return;
    slots->control->programs[index].key = 0;
    slots->control->n_programs--;
}

void python_slots_ask_again(struct python_slots *slots, uint64_t fingerprint)
{
    slots->control->told[fingerprint % LIVE_PYTHON_TOLD] = 0;
}
