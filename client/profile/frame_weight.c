#include "profile/frame_weight.h"

#include <string.h>

#include "profile/profile.h"

enum {
    ENTRY_BYTES = 64,
    /* For each byte of a kind of frame that is rare. */
    WORST_GROWTH = 32,
};

static uint64_t batch_weight(const Pcd__Batch *batch)
{
    uint64_t bytes = batch->n_time_delta_ns * sizeof(struct profile_sample) +
                     batch->n_stack_parent * (sizeof(struct profile_stack) + sizeof(uint32_t)) +
                     ENTRY_BYTES * (batch->n_strings + batch->n_modules + batch->n_locations +
                                    batch->n_processes + batch->n_threads + batch->n_code);
    bytes += MAX(batch->n_state, batch->n_call_ns) * (sizeof(struct profile_detail) + ENTRY_BYTES);
    for (size_t i = 0; i < batch->n_strings; i++)
        bytes += strlen(batch->strings[i]);
    for (size_t i = 0; i < batch->n_names; i++)
        bytes += batch->names[i]->n_lines * sizeof(struct profile_line);
    for (size_t i = 0; i < batch->n_code; i++)
        bytes += batch->code[i]->data.len + ENTRY_BYTES * batch->code[i]->n_callee_name;
    return bytes;
}

static uint64_t found_weight(const Pcd__FoundNames *found)
{
    uint64_t bytes = pcd__found_names__get_packed_size(found) + ENTRY_BYTES * found->n_names;
    for (size_t i = 0; i < found->n_names; i++)
        bytes += found->names[i]->n_lines * sizeof(struct profile_line);
    return bytes;
}

uint64_t frame_weight(const Pcd__Frame *frame)
{
    switch (frame->body_case) {
    case PCD__FRAME__BODY_BATCH:
        return batch_weight(frame->batch);
    case PCD__FRAME__BODY_FOUND_NAMES:
        return found_weight(frame->found_names);
    case PCD__FRAME__BODY_USAGE: /* it is only added up */
        return 0;
    case PCD__FRAME__BODY_SEGMENT:
    case PCD__FRAME__BODY_TARGET: /* each segment repeats these, and only a new one is kept */
        return pcd__frame__get_packed_size(frame) + 4 * (uint64_t)ENTRY_BYTES;
    default:
        return pcd__frame__get_packed_size(frame) * WORST_GROWTH;
    }
}
