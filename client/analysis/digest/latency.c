/* latency.c: the digest of the mode `latency`. */
#include <math.h>

#include "analysis/digest/parts.h"
#include "base/sorted.h"
#include "profile/wait_reasons.h"

enum {
    SLOW_OVER_MEDIAN = 3,
};

struct lengths {
    GArray *sorted;   /* of uint64_t */
    uint64_t slow_ns; /* a call of this or more is slow */
    guint n_slow;
};

/* What the mean call of each kind spent at one place. */
struct contrast {
    const struct profile_sample *sample;
    double slow_ns;
    double typical_ns;
};

static uint64_t length_at(const struct lengths *lengths, double share)
{
    return g_array_index(lengths->sorted, uint64_t, (guint)ceil(share * lengths->sorted->len) - 1);
}

static void add_histogram(const struct digest_source *s, const GArray *sorted)
{
    static const char *const headings[] = {"under", "calls"};
    struct digest_table *table =
        digest_add_table(s->digest, (struct digest_table){"histogram", "How long the calls took",
                                                          "rr", headings, .is_chart = true});
    uint64_t below_ns = 1000;
    for (guint at = 0; at < sorted->len; below_ns *= 2) {
        guint count = 0;
        for (; at < sorted->len && g_array_index(sorted, uint64_t, at) < below_ns; at++)
            count++;
        if (at)
            digest_add_row(
                table,
                (const char *[]){word_duration((double)below_ns).text, word_count(count).text},
                (double)count / sorted->len,
                json_pack("{sI sI}", "below", digest_us((double)below_ns), "calls",
                          (json_int_t)count));
    }
}

static int by_excess(const void *left, const void *right)
{
    const struct contrast *a = left;
    const struct contrast *b = right;
    double excess[] = {a->slow_ns - a->typical_ns, b->slow_ns - b->typical_ns};
    return COMPARE(excess[1], excess[0]);
}

static GArray *find_contrasts(const struct digest_source *s, const struct lengths *lengths)
{
    OWNED(ranking) slow = ranking_new();
    OWNED(ranking) typical = ranking_new();
    const GArray *samples = profile_samples_of(s->profile, "latency");
    for (guint i = 0; i < samples->len; i++) {
        const struct profile_sample *sample = digest_sample(samples, i);
        const struct profile_detail *detail = profile_detail(s->profile, sample->detail);
        ranking_add(detail->call_ns >= lengths->slow_ns ? slow : typical,
                    (struct ranking_key){{places_key(s->places, sample->stack), detail->state}},
                    sample);
    }
    GArray *contrasts = g_array_new(false, false, sizeof(struct contrast));
    const GPtrArray *rows = ranking_rows(lengths->n_slow ? slow : typical);
    for (guint i = 0; i < rows->len; i++) {
        const struct ranking_row *row = rows->pdata[i];
        struct contrast contrast = {
            row->heaviest, ranking_weight_of(slow, row->key) / MAX(lengths->n_slow, 1),
            ranking_weight_of(typical, row->key) / MAX(lengths->sorted->len - lengths->n_slow, 1)};
        g_array_append_val(contrasts, contrast);
    }
    if (lengths->n_slow)
        g_array_sort(contrasts, by_excess);
    return contrasts;
}

static void add_contrasts(const struct digest_source *s, const struct lengths *lengths)
{
    static const char *const headings[] = {"slow call", "other call", "state", "where",
                                           "called from"};
    g_autofree char *title =
        lengths->n_slow
            ? g_strdup_printf(
                  "What the %s calls of %s or more did, beside the others (mean time in each call)",
                  word_count(lengths->n_slow).text, word_duration((double)lengths->slow_ns).text)
            : g_strdup("No call was much slower than the others (mean time in each call)");
    struct digest_table *table = digest_add_table(
        s->digest, (struct digest_table){"slow_calls", title, "rrlll", .headings = headings});
    g_autoptr(GArray) contrasts = find_contrasts(s, lengths);
    double all_ns = 0;
    for (guint i = 0; i < contrasts->len; i++)
        all_ns += g_array_index(contrasts, struct contrast, i).slow_ns;
    for (guint i = 0; i < MIN(contrasts->len, DIGEST_MAX_ROWS); i++) {
        struct contrast row = g_array_index(contrasts, struct contrast, i);
        const char *state =
            wait_reasons_word(profile_detail(s->profile, row.sample->detail)->state);
        OWNED_PLACE_WORDS words = places_describe(s->places, row.sample->stack);
        digest_add_row(
            table,
            (const char *[]){lengths->n_slow ? word_duration(row.slow_ns).text : "",
                             word_duration(row.typical_ns).text, state, words.where, words.caller},
            row.slow_ns / MAX(all_ns, 1),
            places_facts(s->places, row.sample->stack,
                         json_pack("{ss sf sf}", "state", state, "slow", row.slow_ns / 1000,
                                   "typical", row.typical_ns / 1000)));
    }
}

void digest_make_latency(const struct digest_source *s)
{
    const GArray *calls = profile_samples_of(s->profile, "calls");
    g_autoptr(GArray) sorted = g_array_sized_new(false, false, sizeof(uint64_t), calls->len);
    for (guint i = 0; i < calls->len; i++)
        g_array_append_val(sorted, digest_sample(calls, i)->period);
    g_array_sort(sorted, sorted_compare);
    struct lengths lengths = {sorted, UINT64_MAX, 0};
    json_t *facts = json_pack("{sI}", "count", (json_int_t)calls->len);
    json_object_set_new(s->digest->facts, "calls", facts);
    s->digest->mark_label = "slow calls";
    if (!calls->len) {
        profile_warn(s->profile, "no_samples",
                     "no call of the function both began and ended during the recording",
                     "record for longer, or under load");
    } else {
        double median_ns = (double)length_at(&lengths, 0.5);
        double high_ns = (double)length_at(&lengths, 0.99);
        double longest_ns = (double)length_at(&lengths, 1);
        lengths.slow_ns = (uint64_t)fmax(SLOW_OVER_MEDIAN * median_ns, high_ns / 2);
        OWNED_PLACE_WORDS function = places_describe(s->places, digest_sample(calls, 0)->stack);
        digest_say(s->digest,
                   "%s calls of %s: the median took %s, 99%% at most %s, and the longest %s",
                   word_count(calls->len).text, function.where, word_duration(median_ns).text,
                   word_duration(high_ns).text, word_duration(longest_ns).text);
        json_object_update_new(facts, json_pack("{sf sf sf sf}", "median", median_ns / 1000, "p99",
                                                high_ns / 1000, "longest", longest_ns / 1000,
                                                "slow_from", (double)lengths.slow_ns / 1000));
    }
    for (guint i = 0; i < calls->len; i++) {
        if (digest_sample(calls, i)->period < lengths.slow_ns)
            continue;
        lengths.n_slow++;
        digest_mark(s->digest, digest_sample(calls, i)->time_ns, digest_sample(calls, i)->period);
    }
    json_object_set_new(facts, "slow", json_integer(lengths.n_slow));
    add_histogram(s, sorted);
    add_contrasts(s, &lengths);
}
