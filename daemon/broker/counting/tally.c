#include "broker/counting/tally.h"

struct tally *tally_new(const struct counter_plan *plan)
{
    struct tally *tally = g_new(struct tally, 1);
    tally->plan = plan;
    tally->counts = g_new(Pcd__Count *, plan->counters->len);
    for (guint i = 0; i < plan->counters->len; i++) {
        tally->counts[i] = g_new(Pcd__Count, 1);
        pcd__count__init(tally->counts[i]);
    }
    return tally;
}

void tally_free(struct tally *tally)
{
    if (!tally)
        return;
    for (guint i = 0; i < tally->plan->counters->len; i++)
        g_free(tally->counts[i]);
    g_free(tally->counts);
    g_free(tally);
}

void tally_take(struct tally *tally, struct tally *other)
{
    for (guint i = 0; i < tally->plan->counters->len; i++) {
        wire_count_add(tally->counts[i], other->counts[i]);
        pcd__count__init(other->counts[i]);
    }
}

static void add_piece(Pcd__Count *count, const struct slot *slot, struct slot_value piece)
{
    /* A software event never waits for a counter, whatever the kernel's two clocks say. */
    piece.running_ns =
        slot->is_hardware ? MIN(piece.running_ns, piece.enabled_ns) : piece.enabled_ns;
    count->raw += piece.count;
    count->enabled_ns += piece.enabled_ns;
    count->running_ns += piece.running_ns;
    if (slot->is_partial || piece.running_ns == piece.enabled_ns)
        count->estimate += piece.count;
    else if (piece.running_ns)
        count->estimate +=
            (uint64_t)((unsigned __int128)piece.count * piece.enabled_ns / piece.running_ns);
    else
        count->unseen_ns += piece.enabled_ns;
}

void tally_add(struct tally *tally, const struct slot_value *values)
{
    const struct counter_plan *plan = tally->plan;
    g_autofree struct slot_value *pieces = g_new0(struct slot_value, plan->counters->len);
    g_autofree const struct slot **slots = g_new0(const struct slot *, plan->counters->len);
    for (guint i = 0; i < plan->slots->len; i++) {
        const struct slot *slot = counter_plan_slot(plan, i);
        struct slot_value value = values[i];
        value.count *= slot->multiplier;
        slot_value_join(&pieces[slot->counter], value);
        slots[slot->counter] = slot;
    }
    for (guint i = 0; i < plan->counters->len; i++)
        if (slots[i])
            add_piece(tally->counts[i], slots[i], pieces[i]);
}
