#include "recall/inventory.h"

#include <math.h>

#include "transport/fleet.h"

enum {
    MAX_ENTRIES = 1 << 14
};

void inventory_free(struct inventory *inventory)
{
    if (!inventory)
        return;
    g_ptr_array_unref(inventory->histories);
    g_ptr_array_unref(inventory->warnings);
    g_array_unref(inventory->failures);
    g_free(inventory);
}

struct fetch {
    struct inventory *inventory;
    uint32_t n_steps;
};

/* Its last step ends at a time that fits. */
static bool is_sound(const Pcd__History *history, uint32_t n_steps)
{
    return history->container && history->n_cpus == n_steps && history->n_throttled == n_steps &&
           history->start_unix_ns >= 0 &&
           history->step_ns <= (uint64_t)(INT64_MAX - history->start_unix_ns) / (n_steps + 1);
}

static bool on_frame(void *context, G_GNUC_UNUSED size_t host, Pcd__Frame *frame,
                     G_GNUC_UNUSED struct frame raw, struct error *err)
{
    const struct fetch *fetch = context;
    struct inventory *inventory = fetch->inventory;
    if (inventory->histories->len + inventory->warnings->len == MAX_ENTRIES)
        return error_set(err, ERROR_LIMIT, 0, "name a target, or a shorter time",
                         "there are too many containers to list");
    if (frame->body_case == PCD__FRAME__BODY_WARNING)
        g_ptr_array_add(inventory->warnings, MOVE(frame->warning));
    if (frame->body_case != PCD__FRAME__BODY_HISTORY)
        return true;
    if (!is_sound(frame->history, fetch->n_steps))
        return error_set(err, ERROR_MALFORMED, 0, NULL, "pcd sent a history that makes no sense");
    g_ptr_array_add(inventory->histories, MOVE(frame->history));
    return true;
}

static void on_failure(void *context, G_GNUC_UNUSED size_t host, const struct error *err)
{
    g_array_append_vals(((struct fetch *)context)->inventory->failures, err, 1);
}

static int by_name(const void *left, const void *right)
{
    return strcmp((*(Pcd__History *const *)left)->container->name,
                  (*(Pcd__History *const *)right)->container->name);
}

struct inventory *inventory_fetch(const struct endpoint *endpoints, size_t n_endpoints,
                                  Pcd__RecallRequest *request)
{
    struct inventory *inventory = g_new(struct inventory, 1);
    *inventory = (struct inventory){g_ptr_array_new_with_free_func(message_free),
                                    g_ptr_array_new_with_free_func(message_free),
                                    g_array_new(false, false, sizeof(struct error))};
    struct fetch fetch = {inventory, request->history_steps};
    OWNED(fleet) fleet = fleet_connect(endpoints, n_endpoints,
                                       (struct fleet_callbacks){on_frame, on_failure, &fetch});
    fleet_ask(fleet, &(Pcd__ClientFrame)WITH_BODY(pcd__client_frame, PCD__CLIENT_FRAME__BODY_RECALL,
                                                  recall, request));
    g_ptr_array_sort(inventory->histories, by_name);
    return inventory;
}

struct inventory_figures inventory_figures_of(const Pcd__History *history)
{
    struct inventory_figures figures = {NAN, NAN, history->start_unix_ns};
    double sum = 0;
    size_t count = 0;
    for (size_t i = 0; i < history->n_cpus; i++) {
        if (!isfinite(history->cpus[i]))
            continue;
        sum += history->cpus[i];
        figures.mean_cpus = sum / (double)++count;
        if (!(history->cpus[i] <= figures.peak_cpus)) {
            figures.peak_cpus = history->cpus[i];
            figures.peak_unix_ns = history->start_unix_ns + (int64_t)(i * history->step_ns);
        }
    }
    return figures;
}
