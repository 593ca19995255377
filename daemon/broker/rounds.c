#include "broker/rounds.h"

#include "base/clock.h"
#include "ipc/bounds.h"

/* A file that is cut lacks at most this, and the wait for the client to save. */
#define LONGEST_S 0.9
#define LONGEST_STANDING_S 2.0
/* The pause grows by this share of the time for which all has been calm. */
#define EASING 0.125
#define MOST_SHARE_OF_CPU 0.005

enum {
    CALM_VISITS = 8,
    ROUNDS_IN_A_SEGMENT = 8,
};

double rounds_standing_s(const Pcd__RecordRequest *request)
{
    double segment_s = request->segment_ns ? clock_seconds(request->segment_ns) : LIMIT_SEGMENT_S;
    return CLAMP(segment_s / ROUNDS_IN_A_SEGMENT, ROUNDS_PROMPT_S, LONGEST_STANDING_S);
}

bool rounds_are_calm(const GPtrArray *attachments)
{
    for (guint i = 0; i < attachments->len; i++)
        if (!attachment_is_calm(attachments->pdata[i]))
            return false;
    return true;
}

double rounds_make(struct rounds *rounds, GPtrArray *attachments, const struct rig *rig)
{
    uint64_t before_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    /* A client that wants short segments shows each as it comes. */
    bool is_watched = rig->request->segment_ns && !rig->request->standing;
    /* In one that stands, some container is always coming or going. The rest keep their pace. */
    double standing_s = rig->request->standing ? rounds_standing_s(rig->request) : 0;
    bool is_due =
        clock_seconds(clock_now_ns() - rounds->full_ns) > standing_s - ROUNDS_PROMPT_S / 2;
    guint count = attachments->len;
    for (guint i = count; i-- > 0;) {
        struct attachment *attachment = attachments->pdata[i];
        bool has_turn = is_due && (i + count - rounds->next_calm % count) % count < CALM_VISITS;
        if (has_turn || is_watched || !attachment_is_calm(attachment))
            attachment_tick(attachment);
        if (is_watched || !attachment_is_calm(attachment))
            rounds->restless_ns = clock_now_ns();
        if (attachment_is_over(attachment))
            g_ptr_array_remove_index(attachments, i);
    }
    if (is_due) {
        rounds->next_calm += CALM_VISITS;
        rounds->full_ns = clock_now_ns();
    }
    if (rig->probes)
        probes_sweep(rig->probes);
    crew_tick(rig->crew);

    double cost_s = clock_seconds(clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns);
    if (rig->request->standing)
        return rounds_are_calm(attachments)
                   ? MAX(standing_s - clock_seconds(clock_now_ns() - rounds->full_ns),
                         ROUNDS_PROMPT_S)
                   : ROUNDS_PROMPT_S;
    double calm_s = clock_seconds(clock_now_ns() - MAX(rounds->restless_ns, rig->origin_ns));
    return CLAMP(MAX(calm_s * EASING, cost_s / MOST_SHARE_OF_CPU), ROUNDS_PROMPT_S, LONGEST_S);
}
