#include "worker/modes/waits.h"

#include "base/clock.h"

/* A thread's samples on the CPU wait for so much company, and then share its exact time. */
#define SHARING_NS (100 * NS_PER_MS)

struct account {
    struct waits *waits;
    uint64_t heard_ns;
    struct glimpse *bare;
    /* The last wait that had its stack taken: */
    struct entry wait;
    uint64_t serial;
    uint64_t owner;
    uint64_t blocked_ns; /* how much of it has been written */
    /* For time that has no stack of its own: */
    struct entry last[LIVE_STATES];
    /* On the CPU: */
    GArray *ticks; /* of struct entry, which await their weights */
    uint64_t ran_ns;
    uint64_t shared_ns; /* how much of that has been written */
};

struct waits {
    struct desk *desk;
    struct parties *parties;
    struct waits_callbacks callbacks;
    GHashTable *accounts; /* by TID */
};

static void free_account(void *element)
{
    struct account *account = element;
    glimpse_free(account->bare);
    entry_clear(&account->wait);
    for (size_t i = 0; i < LIVE_STATES; i++)
        entry_clear(&account->last[i]);
    g_array_unref(account->ticks);
    g_free(account);
}

struct waits *waits_new(struct desk *desk, struct parties *parties,
                        struct waits_callbacks callbacks)
{
    struct waits waits = {desk, parties, callbacks,
                          g_hash_table_new_full(NULL, NULL, NULL, free_account)};
    return g_memdup2(&waits, sizeof waits);
}

void waits_free(struct waits *waits)
{
    if (!waits)
        return;
    g_hash_table_unref(waits->accounts);
    g_free(waits);
}

static struct account *account_of(struct waits *waits, const struct sign *sign)
{
    void *key = GUINT_TO_POINTER(sign->thread->tid);
    struct account *account = g_hash_table_lookup(waits->accounts, key);
    if (!account) {
        account = g_new0(struct account, 1);
        account->waits = waits;
        account->ticks = g_array_new(false, false, sizeof(struct entry));
        g_array_set_clear_func(account->ticks, entry_clear);
        g_hash_table_insert(waits->accounts, key, account);
    }
    if (!account->bare)
        account->bare = desk_glimpse_at(waits->desk, sign->thread, NULL);
    account->heard_ns = sign->record->time_ns;
    return account;
}

static void put(const struct account *account, struct entry entry, uint64_t owner)
{
    const struct waits *waits = account->waits;
    if (waits->desk->mode->kind == MODE_LOCKS && entry.detail.state < PCD__STATE__STATE_LOCK)
        return;
    entry.series =
        waits->desk->mode->kind == MODE_LOCKS && entry.detail.state == PCD__STATE__STATE_CONDITION;
    if (entry.weight)
        waits->callbacks.put(waits->callbacks.context, &entry, owner);
}

/* The stack that was last seen in this state, or else none. */
static struct entry stand_in(const struct account *account, uint32_t state)
{
    const struct entry *last = &account->last[MIN(state, LIVE_OTHER)];
    return last->glimpse
               ? *last
               : (struct entry){.glimpse = account->bare, .detail.state = desk_state(state)};
}

static void remember(struct account *account, uint32_t state, const struct entry *entry)
{
    struct entry copy = entry_copy(entry);
    entry_clear(&account->last[MIN(state, LIVE_OTHER)]);
    account->last[MIN(state, LIVE_OTHER)] = copy;
}

/* ---- On the CPU ---- */

static void share_out(struct account *account)
{
    GArray *ticks = account->ticks;
    uint64_t due_ns = clock_since(account->shared_ns, account->ran_ns);
    for (guint i = 0; i < ticks->len; i++) {
        struct entry tick = g_array_index(ticks, struct entry, i);
        tick.weight = due_ns / (ticks->len - i);
        tick.time_ns -= MIN(tick.weight, tick.time_ns);
        due_ns -= tick.weight;
        put(account, tick, 0);
    }
    if (!ticks->len)
        return;
    remember(account, LIVE_RUNNING, &g_array_index(ticks, struct entry, ticks->len - 1));
    g_array_set_size(ticks, 0);
    account->shared_ns = account->ran_ns;
}

static void note_running_time(struct account *account, const struct sign *sign)
{
    if (sign->trace.ran_ns < account->shared_ns / 2) /* a new thread has its number */
        account->shared_ns = 0;
    account->ran_ns = sign->trace.ran_ns;
    if (account->ticks->len &&
        sign->record->time_ns - g_array_index(account->ticks, struct entry, 0).time_ns > SHARING_NS)
        share_out(account);
}

static void take_tick(struct account *account, const struct sign *sign)
{
    struct entry tick = {.glimpse = desk_walk(account->waits->desk, sign),
                         .time_ns = sign->record->time_ns,
                         .detail.state = PCD__STATE__STATE_RUNNING};
    g_array_append_val(account->ticks, tick);
}

/* ---- Off it ---- */

static void take_waiting(struct account *account, const struct sign *sign)
{
    const struct waits *waits = account->waits;
    if (account->wait.glimpse && account->serial == sign->trace.serial)
        return;
    entry_clear(&account->wait);
    account->wait = parties_describe_wait(waits->parties, sign);
    account->serial = sign->trace.serial;
    account->blocked_ns = 0;
    account->owner =
        waits->callbacks.owner_of ? waits->callbacks.owner_of(waits->callbacks.context, sign) : 0;
}

static void put_parts(const struct account *account, struct entry wait, const uint64_t *parts_ns,
                      const struct sign *sign, uint64_t owner)
{
    uint64_t whole_ns = parts_ns[0] + parts_ns[1] + parts_ns[2];
    wait.time_ns = clock_since(whole_ns, sign->record->time_ns);
    for (enum live_part part = 0; part < LIVE_PARTS; part++) {
        if (part)
            wait = (struct entry){.glimpse = wait.glimpse,
                                  .time_ns = wait.time_ns + wait.weight,
                                  .detail.state = desk_state(
                                      part == LIVE_PART_QUEUED ? LIVE_RUNQUEUE : LIVE_THROTTLED)};
        wait.weight = parts_ns[part];
        if (part == LIVE_PART_QUEUED && wait.weight)
            wait.detail.party = parties_of_occupant(account->waits->parties, sign);
        put(account, wait, owner);
    }
}

static void take_times(struct account *account, const struct sign *sign)
{
    const struct live_trace *trace = &sign->trace;
    bool is_known = trace->kind == LIVE_TRACE_TIMES && account->wait.glimpse &&
                    account->serial == trace->serial;
    uint64_t parts_ns[LIVE_PARTS];
    for (size_t i = 0; i < LIVE_PARTS; i++)
        parts_ns[i] = trace->parts_ns[i] + trace->carried_ns[i];
    if (is_known) {
        parts_ns[LIVE_PART_BLOCKED] = clock_since(account->blocked_ns, parts_ns[LIVE_PART_BLOCKED]);
        account->blocked_ns = MAX(account->blocked_ns, trace->parts_ns[LIVE_PART_BLOCKED]);
        remember(account, trace->state, &account->wait);
    }
    put_parts(account, is_known ? account->wait : stand_in(account, trace->state), parts_ns, sign,
              is_known ? account->owner : 0);
    segment_add_losses(account->waits->desk->segment, (struct losses){.carried = trace->n_carried});
}

static void take_release(struct waits *waits, const struct sign *sign)
{
    struct account *waiter =
        g_hash_table_lookup(waits->accounts, GUINT_TO_POINTER(sign->trace.other_tid));
    if (waiter && waiter->wait.glimpse && waiter->serial == sign->trace.serial &&
        !waiter->wait.second)
        waiter->wait.second = desk_walk(waits->desk, sign);
}

void waits_take(struct waits *waits, const struct sign *sign)
{
    uint32_t kind = sign->trace.kind;
    if (kind == LIVE_TRACE_RELEASE) {
        take_release(waits, sign);
        return;
    }
    struct account *account = account_of(waits, sign);
    if (!kind)
        take_tick(account, sign);
    else if (waits->desk->mode->kind == MODE_WALL)
        note_running_time(account, sign);
    if (kind == LIVE_TRACE_WAITING)
        take_waiting(account, sign);
    else if (kind && sign->trace.state != LIVE_RUNNING)
        take_times(account, sign);
}

void waits_sweep(struct waits *waits, uint64_t since_ns)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, waits->accounts);
    for (struct account *account; g_hash_table_iter_next(&each, NULL, (void **)&account);) {
        if (account->heard_ns >= since_ns)
            continue;
        share_out(account);
        struct entry rest = stand_in(account, LIVE_RUNNING);
        rest.weight = clock_since(account->shared_ns, account->ran_ns);
        rest.time_ns = clock_since(rest.weight, account->heard_ns);
        put(account, rest, 0);
        g_hash_table_iter_remove(&each);
    }
}
