/* locks.c: the digest of the mode `locks`. */
#include "analysis/digest/parts.h"

static struct ranking_key key_of(const struct digest_source *s, const struct profile_sample *sample,
                                 uint64_t more)
{
    return (struct ranking_key){{profile_thread(s->profile, sample->thread)->process,
                                 profile_detail(s->profile, sample->detail)->address, more}};
}

/* By the row of each lock, the sample that stands for most of its time in `parts`. */
static GHashTable *find_heaviest(struct ranking *parts, const GPtrArray *locks)
{
    GHashTable *heaviest = g_hash_table_new(NULL, NULL);
    const GPtrArray *rows = ranking_rows(parts);
    for (guint i = 0; i < MIN(locks->len, DIGEST_MAX_ROWS); i++) {
        const struct ranking_row *lock = locks->pdata[i];
        for (guint j = 0; j < rows->len && !g_hash_table_contains(heaviest, lock); j++) {
            const struct ranking_row *row = rows->pdata[j];
            if (row->key.parts[0] == lock->key.parts[0] && row->key.parts[1] == lock->key.parts[1])
                g_hash_table_insert(heaviest, (void *)lock, (void *)row->heaviest);
        }
    }
    return heaviest;
}

static void add_row(const struct digest_source *s, struct digest_table *table,
                    const struct ranking_row *lock, double all_ns,
                    const struct profile_sample *waiter, const struct profile_sample *released)
{
    g_autofree char *name =
        places_lock_name(s->profile, profile_detail(s->profile, waiter->detail));
    uint32_t releaser = released ? profile_detail(s->profile, released->detail)->second_stack : 0;
    OWNED_PLACE_WORDS waits_in = places_describe(s->places, waiter->stack);
    OWNED_PLACE_WORDS released_in = places_describe(s->places, releaser);
    digest_add_row(
        table,
        (const char *[]){word_duration(lock->weight).text, name ? name : "", waits_in.where,
                         releaser ? released_in.where : ""},
        lock->weight / all_ns,
        places_facts(s->places, waiter->stack,
                     json_pack("{so sI so}", "lock", json_text_or_null(name), "total",
                               digest_us(lock->weight), "released_by",
                               releaser ? places_facts(s->places, releaser, NULL) : json_null())));
}

/* Gives their time. */
static double add_locks(const struct digest_source *s, struct digest_table heading)
{
    OWNED(ranking) locks = ranking_new();
    OWNED(ranking) waiters = ranking_new();
    OWNED(ranking) releasers = ranking_new();
    const GArray *samples = profile_samples_of(s->profile, heading.key);
    for (guint i = 0; i < samples->len; i++) {
        const struct profile_sample *sample = digest_sample(samples, i);
        uint32_t releaser = profile_detail(s->profile, sample->detail)->second_stack;
        ranking_add(locks, key_of(s, sample, 0), sample);
        ranking_add(waiters, key_of(s, sample, places_key(s->places, sample->stack)), sample);
        if (releaser)
            ranking_add(releasers, key_of(s, sample, places_key(s->places, releaser)), sample);
    }
    heading.alignments = "rlll";
    struct digest_table *table = digest_add_table(s->digest, heading);
    const GPtrArray *rows = ranking_rows(locks);
    g_autoptr(GHashTable) waiter_of = find_heaviest(waiters, rows);
    g_autoptr(GHashTable) released_of = find_heaviest(releasers, rows);
    for (guint i = 0; i < MIN(rows->len, DIGEST_MAX_ROWS); i++)
        add_row(s, table, rows->pdata[i], ranking_total(locks),
                g_hash_table_lookup(waiter_of, rows->pdata[i]),
                g_hash_table_lookup(released_of, rows->pdata[i]));
    return ranking_total(locks);
}

static void add_concurrency(const struct digest_source *s)
{
    static const char *const headings[] = {"threads", "share"};
    struct digest_table *table = digest_add_table(
        s->digest, (struct digest_table){"concurrency", "How many threads ran at once", "rr",
                                         headings, .is_chart = true});
    const GArray *spans = s->profile->running_ns;
    double all_ns = 0;
    for (guint i = 0; i < spans->len; i++)
        all_ns += (double)g_array_index(spans, uint64_t, i);
    for (guint i = 0; i < spans->len && all_ns > 0; i++) {
        double share = (double)g_array_index(spans, uint64_t, i) / all_ns;
        digest_add_row(table, (const char *[]){word_count(i).text, word_percent(share).text}, share,
                       json_pack("{si sf}", "threads", (int)i, "share", share));
    }
}

void digest_make_locks(const struct digest_source *s)
{
    static const char *const of_locks[] = {"time", "lock", "waited for in", "released in"};
    static const char *const of_conditions[] = {"time", "condition", "waited for in",
                                                "signalled in"};
    double locks_ns = add_locks(s, (struct digest_table){"locks", "Locks", .headings = of_locks});
    add_concurrency(s);
    double conditions_ns =
        add_locks(s, (struct digest_table){"conditions", "Conditions, on which idle threads wait",
                                           .headings = of_conditions});
    digest_say(s->digest,
               "Threads waited %s for locks, and %s for conditions; `report --series conditions` "
               "shows those stacks",
               word_duration(locks_ns).text, word_duration(conditions_ns).text);
}
