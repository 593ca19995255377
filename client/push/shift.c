#include "push/shift.h"

#include <inttypes.h>

#include "base/clock.h"
#include "push/courier.h"
#include "push/tidings.h"
#include "terminal/interrupts.h"

/* At the end: for the store to take one more, and for all of it after a signal. Kubernetes kills
 * after 30 s. */
#define PATIENCE_NS (8 * NS_PER_S)
#define GRACE_NS (25 * NS_PER_S)

struct shift {
    const struct shift_plan *plan;
    GPtrArray *supplies;
    struct courier *courier;
    int signals;
    uint64_t stopped_ns; /* by a signal; or 0 */
    bool gives_up;
    bool has_begun;
};

static void stop_supplies(const struct shift *s)
{
    for (guint i = 0; i < s->supplies->len; i++)
        supply_stop(s->supplies->pdata[i]);
}

static void take_turn(struct shift *s)
{
    courier_work(s->courier, s->signals);
    struct signalfd_siginfo taken;
    bool is_signalled = read(s->signals, &taken, sizeof taken) > 0;
    if (is_signalled && !s->stopped_ns) {
        s->stopped_ns = clock_now_ns();
        stop_supplies(s);
    }
    s->gives_up |= s->stopped_ns &&
                   clock_now_ns() - s->stopped_ns > (is_signalled ? INTERRUPTS_SAME_NS : GRACE_NS);
}

/* A host that fails is tried again, unless every one has failed from the start. The duration is
 * over for all once it is for those that began. */
static bool is_recording(struct shift *s)
{
    bool has_begun = false;
    bool has_hope = false;
    bool has_ended = true;
    for (guint i = 0; i < s->supplies->len; i++) {
        struct supply_state state = supply_state(s->supplies->pdata[i]);
        has_begun |= state.phase == SUPPLY_BEGUN;
        has_hope |= state.phase != SUPPLY_REFUSED && !state.has_ended;
        has_ended &= state.has_ended;
    }
    if (has_begun && !s->has_begun)
        tidings_say("Pushing to %s every %g s", s->plan->route->url,
                    clock_seconds(s->plan->request->segment_ns));
    s->has_begun = has_begun;
    if (!has_hope)
        stop_supplies(s);
    return !has_ended;
}

static uint64_t count_waiting(const struct shift *s)
{
    struct spool_counts counts = spool_counts(s->plan->packing.spool);
    return counts.on_disk + counts.in_memory;
}

static void send_the_rest(struct shift *s)
{
    const struct courier_state *state = courier_state(s->courier);
    courier_hurry(s->courier);
    uint64_t deadline_ns = clock_now_ns() + PATIENCE_NS;
    for (uint64_t n_waiting; !s->gives_up && (n_waiting = count_waiting(s));) {
        if (clock_now_ns() > deadline_ns || (!state->is_sending && state->resumes_ns > deadline_ns))
            break;
        take_turn(s);
        if (count_waiting(s) < n_waiting)
            deadline_ns = clock_now_ns() + PATIENCE_NS;
    }
}

static bool find_fault(const struct shift *s, struct error *err)
{
    for (guint i = 0; i < s->supplies->len; i++) {
        struct supply_state state = supply_state(s->supplies->pdata[i]);
        if (!state.has_fault)
            continue;
        *err = state.fault;
        if (s->supplies->len > 1)
            error_prefix(err, "%s", s->plan->endpoints[i].url);
        return true;
    }
    return false;
}

static void tell_counts(const struct courier_state *sent, struct spool_counts left)
{
    const struct {
        uint64_t count;
        const char *fate;
    } rest[] = {
        {sent->n_rejected, "rejected"},         {left.dropped, "dropped from a full spool"},
        {left.damaged, "damaged in the spool"}, {left.on_disk, "left in the spool"},
        {left.in_memory, "unsent and lost"},
    };
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "Sent %" PRIu64 " profile%s", sent->n_taken,
                    sent->n_taken == 1 ? "" : "s");
    for (size_t i = 0; i < COUNT_OF(rest); i++)
        if (rest[i].count)
            g_string_append_printf(line, "; %" PRIu64 " %s", rest[i].count, rest[i].fate);
    tidings_say("%s", line->str);
}

static enum shift_result conclude(const struct shift *s, const struct courier_state *sent,
                                  struct error *err)
{
    struct spool_counts left = spool_counts(s->plan->packing.spool);
    tell_counts(sent, left);
    if (!sent->n_rejected && !left.dropped && !left.on_disk && !left.in_memory) {
        if (find_fault(s, err))
            return SHIFT_PARTIAL;
        if (!sent->n_taken)
            tidings_say("No target used enough CPU time to be sampled");
        return SHIFT_WHOLE;
    }
    *err = sent->fault;
    if (!*err->cause)
        error_set(err, ERROR_TIMEOUT, 0, NULL, "the store did not take them in time");
    if (!*err->hint && left.on_disk)
        error_hint(err, "the next push with this --spool sends those that are left");
    else if (!*err->hint && left.in_memory)
        error_hint(err, "--spool DIR, on a disk with room, keeps them for the next push");
    error_prefix(err, "%s",
                 sent->n_taken ? "not every profile was delivered" : "no profile was delivered");
    return sent->n_taken || left.on_disk ? SHIFT_PARTIAL : SHIFT_FAILED;
}

enum shift_result shift_run(const struct shift_plan *plan, struct error *err)
{
    OWNED_FD signals = interrupts_catch(NULL);
    OWNED(courier) courier = courier_new(plan->route, plan->packing.spool);
    g_autoptr(GPtrArray) supplies = g_ptr_array_new_with_free_func((GDestroyNotify)supply_free);
    for (size_t i = 0; i < plan->n_endpoints; i++)
        g_ptr_array_add(supplies, supply_start(plan->endpoints[i], plan->request, plan->packing,
                                               plan->n_endpoints > 1));
    struct shift s = {.plan = plan, .supplies = supplies, .courier = courier, .signals = signals};
    while (is_recording(&s))
        take_turn(&s);
    if (!s.has_begun) {
        find_fault(&s, err);
        return SHIFT_FAILED;
    }
    send_the_rest(&s);
    struct courier_state sent = *courier_state(courier);
    courier_free(MOVE(courier));
    spool_save(plan->packing.spool);
    return conclude(&s, &sent, err);
}
