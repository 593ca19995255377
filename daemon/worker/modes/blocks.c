#include "worker/modes/blocks.h"

void blocks_free_item(void *item)
{
    entry_clear(item);
    g_free(item);
}

void blocks_take(struct desk *desk, struct estates *estates, const struct sign *sign)
{
    GHashTable *blocks = estates_of(estates, sign->thread->process)->items;
    void *address = GSIZE_TO_POINTER(sign->trace.address);
    g_hash_table_remove(blocks, address);
    if (sign->trace.kind != LIVE_TRACE_ALLOCATION)
        return;
    struct entry entry = {desk_walk(desk, sign), .time_ns = sign->record->time_ns,
                          .weight = sign->trace.size};
    desk_put(desk, &entry);
    entry.series = 1;
    if (address) {
        g_hash_table_insert(blocks, address, g_memdup2(&entry, sizeof entry));
        return;
    }
    entry_clear(&entry);
    desk_warn(desk, "live_incomplete", "record for less long",
              "too many blocks are live for pcd to watch them all, so `live` is too low");
}

void blocks_close(struct desk *desk, struct estates *estates)
{
    const GPtrArray *all = estates_all(estates);
    for (guint i = 0; i < all->len; i++) {
        GHashTableIter each;
        g_hash_table_iter_init(&each, ((struct estate *)all->pdata[i])->items);
        for (struct entry *entry; g_hash_table_iter_next(&each, NULL, (void **)&entry);) {
            desk_put(desk, entry);
            g_hash_table_iter_remove(&each);
        }
    }
}
