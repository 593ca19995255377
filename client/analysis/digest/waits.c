/* waits.c: the digest of the modes `wall` and `offcpu`. */
#include "analysis/digest/parts.h"
#include "profile/wait_reasons.h"

/* Of all the time, below which a state gets no table of its own. */
#define NOTABLE_SHARE 0.002

static const struct profile_detail *detail_of(const struct digest_source *s,
                                              const struct profile_sample *sample)
{
    return profile_detail(s->profile, sample->detail);
}

static bool is_of_goroutines(const struct digest_source *s, const struct profile_sample *sample)
{
    return profile_thread(s->profile, sample->thread)->is_goroutines;
}

static void add_states(const struct digest_source *s, struct ranking *states, bool of_goroutines)
{
    static const char *const headings[] = {"share", "time", "state"};
    struct digest_table *table = digest_add_table(
        s->digest, (struct digest_table){of_goroutines ? "goroutine_states" : "states",
                                         of_goroutines ? "Goroutines that were on no thread"
                                                       : "The threads' time",
                                         "rrl", headings, .is_chart = true});
    const GPtrArray *rows = ranking_rows(states);
    for (guint i = 0; i < rows->len; i++) {
        const struct ranking_row *row = rows->pdata[i];
        double share = row->weight / ranking_total(states);
        const char *state = wait_reasons_word(detail_of(s, row->heaviest)->state);
        digest_add_row(
            table,
            (const char *[]){word_percent(share).text, word_duration(row->weight).text, state},
            share,
            json_pack("{ss sI sf}", "state", state, "total", digest_us(row->weight), "share",
                      share));
    }
}

static void add_stalls(const struct digest_source *s, struct ranking *stalls)
{
    static const char *const headings[] = {"time", "stalls", "longest", "where", "called from"};
    g_autofree char *title = g_strdup_printf("Stopped by the CPU quota, for %s in all",
                                             word_duration(ranking_total(stalls)).text);
    struct digest_table *table = digest_add_table(
        s->digest, (struct digest_table){"throttled", title, "rrrll", .headings = headings});
    const GPtrArray *rows = ranking_rows(stalls);
    for (guint i = 0; i < rows->len; i++) {
        const struct ranking_row *row = rows->pdata[i];
        double longest_ns = (double)row->heaviest->period;
        OWNED_PLACE_WORDS words = places_describe(s->places, row->heaviest->stack);
        digest_add_row(
            table,
            (const char *[]){word_duration(row->weight).text, word_count(row->count).text,
                             word_duration(longest_ns).text, words.where, words.caller},
            row->weight / ranking_total(stalls),
            places_facts(s->places, row->heaviest->stack,
                         json_pack("{sI sI sI}", "total", digest_us(row->weight), "stalls",
                                   (json_int_t)row->count, "longest", digest_us(longest_ns))));
    }
}

static void add_parties(const struct digest_source *s, struct ranking *parties, double all_ns,
                        struct digest_table heading)
{
    heading.alignments = "rrl";
    struct digest_table *table = digest_add_table(s->digest, heading);
    const GPtrArray *rows = ranking_rows(parties);
    for (guint i = 0; i < rows->len && ranking_total(parties) >= NOTABLE_SHARE * all_ns; i++) {
        const struct ranking_row *row = rows->pdata[i];
        const char *name = detail_of(s, row->heaviest)->party;
        double share = row->weight / ranking_total(parties);
        digest_add_row(
            table,
            (const char *[]){word_percent(share).text, word_duration(row->weight).text, name},
            share, json_pack("{ss sI}", "name", name, "total", digest_us(row->weight)));
    }
}

/* Pools of idle threads would fill the table, so only each state's heaviest place comes early. */
static void add_places(const struct digest_source *s, struct ranking *places)
{
    static const char *const headings[] = {"time", "state", "where", "called from"};
    struct digest_table *table =
        digest_add_table(s->digest, (struct digest_table){"places", "Where the time went", "rlll",
                                                          .headings = headings});
    const GPtrArray *rows = ranking_rows(places);
    for (int pass = 0; pass < 2; pass++) {
        uint32_t seen = 0;
        for (guint i = 0; i < rows->len && table->rows->len < DIGEST_MAX_ROWS; i++) {
            const struct ranking_row *row = rows->pdata[i];
            Pcd__State state = detail_of(s, row->heaviest)->state;
            bool is_early =
                !(seen >> state & 1) && row->weight >= NOTABLE_SHARE * ranking_total(places);
            seen |= 1U << state;
            if (is_early == pass)
                continue;
            OWNED_PLACE_WORDS words = places_describe(s->places, row->heaviest->stack);
            digest_add_row(table,
                           (const char *[]){word_duration(row->weight).text,
                                            wait_reasons_word(state), words.where, words.caller},
                           row->weight / ranking_total(places),
                           places_facts(s->places, row->heaviest->stack,
                                        json_pack("{ss sI}", "state", wait_reasons_word(state),
                                                  "total", digest_us(row->weight))));
        }
    }
}

void digest_make_waits(const struct digest_source *s)
{
    OWNED(ranking) states = ranking_new();
    OWNED(ranking) goroutine_states = ranking_new();
    OWNED(ranking) places = ranking_new();
    OWNED(ranking) stalls = ranking_new();
    OWNED(ranking) neighbours = ranking_new();
    OWNED(ranking) peers = ranking_new();
    for (guint i = 0; i < s->profile->samples->len; i++) {
        const struct profile_sample *sample = profile_sample(s->profile, i);
        const struct profile_detail *detail = detail_of(s, sample);
        uint64_t place = places_key(s->places, sample->stack);
        ranking_add(is_of_goroutines(s, sample) ? goroutine_states : states,
                    (struct ranking_key){{detail->state}}, sample);
        if (detail->state == PCD__STATE__STATE_THROTTLED) {
            ranking_add(stalls, (struct ranking_key){{place}}, sample);
            digest_mark(s->digest, sample->time_ns, sample->period);
        } else {
            ranking_add(places, (struct ranking_key){{place, detail->state}}, sample);
        }
        if (detail->party)
            ranking_add(detail->state == PCD__STATE__STATE_RUNQUEUE ? neighbours : peers,
                        (struct ranking_key){{(uintptr_t)detail->party}}, sample);
    }
    double all_ns = ranking_total(states);
    digest_say(s->digest, "%s of the threads' time%s", word_duration(all_ns).text,
               profile_mode(s->profile)->kind == MODE_WALL ? ", on and off the CPUs"
                                                           : " off the CPUs");
    s->digest->mark_label = "throttled";
    add_states(s, states, false);
    add_states(s, goroutine_states, true);
    add_stalls(s, stalls);
    add_places(s, places);
    static const char *const of_neighbours[] = {"share", "time", "held by"};
    static const char *const of_peers[] = {"share", "time", "peer"};
    add_parties(
        s, neighbours, all_ns,
        (struct digest_table){"neighbours", "Waiting for a CPU", .headings = of_neighbours});
    add_parties(s, peers, 0,
                (struct digest_table){"peers", "Waiting on a socket", .headings = of_peers});
}
