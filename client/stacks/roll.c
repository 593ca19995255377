#include "stacks/roll.h"

#include "base/pair_map.h"
#include "base/sorted.h"
#include "profile/wait_reasons.h"

enum {
    /* So many at one place are a pool. */
    POOL_SIZE = 3,
};

struct caller {
    const struct profile *profile;
    GPtrArray *groups;
    struct pair_map numbers; /* of the groups, from 1 */
    struct pair_map keys;
    struct pair_map members;      /* by process and container_tid: an index of a sample, plus one */
    struct roll_group **group_of; /* by sample */
};

static void free_group(void *element)
{
    struct roll_group *group = element;
    g_ptr_array_unref(group->threads);
    g_free(group);
}

static const struct profile_module *leaf_module(const struct profile *profile, uint32_t stack)
{
    return profile_module(
        profile, profile_location(profile, profile_stack(profile, stack)->location)->module);
}

static uint32_t number_in(struct pair_map *map, uint64_t a, uint32_t b)
{
    if (!pair_map_get(map, a, b))
        pair_map_put(map, a, b, (uint32_t)map->count + 1);
    return pair_map_get(map, a, b);
}

static struct roll_group *group_for(struct caller *c, const struct profile_sample *sample)
{
    const struct profile *profile = c->profile;
    const struct profile_detail *detail = profile_detail(profile, sample->detail);
    const struct profile_thread *thread = profile_thread(profile, sample->thread);
    uint32_t stack = sample->stack;
    if (stack && wait_reasons_own(leaf_module(profile, stack)))
        stack = profile_stack(profile, stack)->parent;
    uint32_t own = stack;
    while (own && leaf_module(profile, own)->kind == PCD__MODULE__KIND__KERNEL)
        own = profile_stack(profile, own)->parent;
    uint32_t key = number_in(&c->keys, (uint64_t)thread->process << 32 | own,
                             2 * detail->state + thread->is_goroutines);
    uint32_t number = number_in(
        &c->numbers,
        detail->state == PCD__STATE__STATE_LOCK ? detail->address : (uintptr_t)detail->party, key);
    if (number > c->groups->len) {
        struct roll_group group = {profile_process_of(profile, sample), detail, stack,
                                   profile_walk_is_cut(sample->walk), .threads = g_ptr_array_new()};
        g_ptr_array_add(c->groups, g_memdup2(&group, sizeof group));
    }
    return c->groups->pdata[number - 1];
}

static void add_member(struct caller *c, guint index)
{
    const struct profile_sample *sample = profile_sample(c->profile, index);
    const struct profile_thread *thread = profile_thread(c->profile, sample->thread);
    struct roll_group *group = c->group_of[index] = group_for(c, sample);
    group->count += sample->period;
    group->has_stayed |= profile_detail(c->profile, sample->detail)->duration_ns > 0;
    if (!thread->is_goroutines)
        g_ptr_array_add(group->threads, (void *)thread);
    if (thread->container_tid)
        pair_map_put(&c->members, thread->process, thread->container_tid, index + 1);
}

/* The index of the sample of the thread that this one's is stuck behind, plus one; or 0. */
static uint32_t holder_of(const struct caller *c, guint index)
{
    const struct profile_sample *sample = profile_sample(c->profile, index);
    const struct profile_detail *detail = profile_detail(c->profile, sample->detail);
    return detail->state == PCD__STATE__STATE_LOCK && detail->duration_ns
               ? pair_map_get(&c->members, profile_thread(c->profile, sample->thread)->process,
                              detail->holder)
               : 0;
}

/* Each thread waits for at most one other, so each walk ends, joins an earlier one, or circles. */
static void find_deadlocks(const struct caller *c, GHashTable *deadlocked)
{
    g_autofree uint32_t *walk_of = g_new0(uint32_t, c->profile->samples->len + 1);
    for (uint32_t first = 1; first <= c->profile->samples->len; first++) {
        uint32_t at = first;
        for (; at && !walk_of[at]; at = holder_of(c, at - 1))
            walk_of[at] = first;
        for (; at && walk_of[at] == first; at = holder_of(c, at - 1)) {
            g_hash_table_add(deadlocked, c->group_of[at - 1]);
            walk_of[at] = UINT32_MAX;
        }
        uint32_t holder = holder_of(c, first - 1);
        if (holder) {
            c->group_of[first - 1]->holder =
                profile_thread(c->profile, profile_sample(c->profile, holder - 1)->thread);
            c->group_of[first - 1]->holder_group = c->group_of[holder - 1];
        }
    }
}

GArray *roll_frames(const struct profile *profile, const struct function_table *functions,
                    uint32_t stack)
{
    GArray *frames = g_array_new(false, false, sizeof(struct roll_frame));
    for (; stack; stack = profile_stack(profile, stack)->parent) {
        uint32_t index = profile_stack(profile, stack)->location;
        const struct profile_location *location = profile_location(profile, index);
        size_t count;
        const uint32_t *indexes = function_table_at(functions, index, &count);
        for (size_t i = 0; i < count; i++) {
            struct roll_frame frame = {
                function_table_get(functions, indexes[i]),
                location->n_lines ? profile_line(profile, location->first_line + i) : NULL};
            g_array_append_val(frames, frame);
        }
    }
    return frames;
}

static bool is_on_a_channel(const GArray *frames)
{
    for (guint i = 0; i < frames->len; i++)
        if (g_str_has_prefix(g_array_index(frames, struct roll_frame, i).function->name,
                             "runtime.chan"))
            return true;
    return false;
}

static enum roll_rank rank_of(const struct roll_group *group, const GArray *frames)
{
    const char *party = group->detail->party;
    switch (group->detail->state) {
    case PCD__STATE__STATE_LOCK:
        return group->has_stayed || !group->threads->len ? ROLL_STUCK_ON_LOCK : ROLL_LOCK;
    case PCD__STATE__STATE_DISK:
        return ROLL_DISK;
    case PCD__STATE__STATE_RUNNING:
    case PCD__STATE__STATE_RUNQUEUE:
    case PCD__STATE__STATE_THROTTLED:
        return ROLL_BUSY;
    case PCD__STATE__STATE_NETWORK:
        return party && g_str_has_prefix(party, "clients of ") ? ROLL_IDLE : ROLL_PEER;
    case PCD__STATE__STATE_CONDITION:
        return group->count < POOL_SIZE && is_on_a_channel(frames) ? ROLL_CHANNEL : ROLL_IDLE;
    case PCD__STATE__STATE_OTHER:
        return ROLL_OTHER;
    default:
        return ROLL_IDLE;
    }
}

static int by_rank(const void *left, const void *right)
{
    const struct roll_group *a = *(struct roll_group *const *)left;
    const struct roll_group *b = *(struct roll_group *const *)right;
    if (a->rank != b->rank)
        return COMPARE(a->rank, b->rank);
    return a->rank == ROLL_IDLE ? COMPARE(a->count, b->count) : COMPARE(b->count, a->count);
}

static int by_number(const void *left, const void *right)
{
    return COMPARE(roll_number(*(struct profile_thread *const *)left),
                   roll_number(*(struct profile_thread *const *)right));
}

GPtrArray *roll_call(const struct profile *profile, const struct function_table *functions)
{
    g_autofree struct roll_group **group_of =
        g_new0(struct roll_group *, profile->samples->len + 1);
    struct caller c = {profile, g_ptr_array_new_with_free_func(free_group), .group_of = group_of};
    for (guint i = 0; i < profile->samples->len; i++)
        add_member(&c, i);
    g_autoptr(GHashTable) deadlocked = g_hash_table_new(NULL, NULL);
    find_deadlocks(&c, deadlocked);
    for (guint i = 0; i < c.groups->len; i++) {
        struct roll_group *group = c.groups->pdata[i];
        g_autoptr(GArray) frames = roll_frames(profile, functions, group->stack);
        group->rank =
            g_hash_table_contains(deadlocked, group) ? ROLL_DEADLOCK : rank_of(group, frames);
        g_ptr_array_sort(group->threads, by_number);
    }
    /* Whatever it does, the holder of a lock is why the others wait. */
    for (guint i = 0; i < c.groups->len; i++) {
        struct roll_group *holding =
            (struct roll_group *)((struct roll_group *)c.groups->pdata[i])->holder_group;
        if (holding)
            holding->rank = MIN(holding->rank, ROLL_LOCK);
    }
    g_ptr_array_sort(c.groups, by_rank);
    pair_map_clear(&c.numbers);
    pair_map_clear(&c.keys);
    pair_map_clear(&c.members);
    return c.groups;
}
