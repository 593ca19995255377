/* memory.c: the digest of the modes `memory` and `alloc`. */
#include <math.h>

#include "analysis/digest/parts.h"

/* Gives their bytes. */
static double add_places(const struct digest_source *s, const char *series,
                         struct digest_table heading)
{
    static const char *const headings[] = {"share", "bytes", "where", "called from"};
    OWNED(ranking) places = ranking_new();
    const GArray *samples = profile_samples_of(s->profile, series);
    for (guint i = 0; i < samples->len; i++)
        ranking_add(places,
                    (struct ranking_key){{places_key(s->places, digest_sample(samples, i)->stack)}},
                    digest_sample(samples, i));
    heading.alignments = "rrll";
    heading.headings = headings;
    struct digest_table *table = digest_add_table(s->digest, heading);
    const GPtrArray *rows = ranking_rows(places);
    for (guint i = 0; i < MIN(rows->len, DIGEST_MAX_ROWS); i++) {
        const struct ranking_row *row = rows->pdata[i];
        double share = row->weight / ranking_total(places);
        OWNED_PLACE_WORDS words = places_describe(s->places, row->heaviest->stack);
        digest_add_row(
            table,
            (const char *[]){word_percent(share).text, word_bytes(row->weight).text, words.where,
                             words.caller},
            share,
            places_facts(s->places, row->heaviest->stack,
                         json_pack("{sI}", "total", (json_int_t)fmin(row->weight, 0x1p62))));
    }
    return ranking_total(places);
}

void digest_make_memory(const struct digest_source *s)
{
    if (profile_mode(s->profile)->kind == MODE_MEMORY) {
        double bytes =
            add_places(s, "memory", (struct digest_table){"growth", .title = "What grew"});
        digest_say(s->digest, "%s was first touched during the recording, and not given back",
                   word_bytes(bytes).text);
        digest_say(s->digest, "An allocator may have passed some of it on to another caller; "
                              "--mode alloc follows that");
        return;
    }
    double live =
        add_places(s, "live", (struct digest_table){"live", .title = "Still live at the end"});
    double allocated =
        add_places(s, "allocated", (struct digest_table){"allocated", .title = "Allocated"});
    digest_say(
        s->digest,
        "%s was allocated, of which %s was not freed; `report --series live` shows those stacks",
        word_bytes(allocated).text, word_bytes(live).text);
}
