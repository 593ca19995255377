#include "push/packer.h"

#include <inttypes.h>
#include <math.h>

#include "base/clock.h"
#include "export/pprof.h"
#include "profile/loader.h"
#include "push/tidings.h"

#define LEAST_STEP_S 1.0

enum {
    MAX_SEGMENT_BYTES = 256 << 20
};

/* A target's share of a segment. */
struct part {
    GArray *tags;
    GArray *samples;
};

struct packer {
    struct packing packing;
    struct profile *profile; /* NULL between segments, as is the loader */
    struct loader *loader;
    GPtrArray *parts;
    GHashTable *parts_by_target;
    double origin_unix_s; /* when the recording began, by the last segment's clock; or 0 */
};

static void free_part(void *element)
{
    struct part *part = element;
    g_array_unref(part->tags);
    g_array_unref(part->samples);
    g_free(part);
}

struct packer *packer_new(struct packing packing)
{
    struct packer *packer = g_new0(struct packer, 1);
    packer->packing = packing;
    packer->parts = g_ptr_array_new_with_free_func(free_part);
    packer->parts_by_target = g_hash_table_new(NULL, NULL);
    return packer;
}

static void forget_segment(struct packer *packer)
{
    g_hash_table_remove_all(packer->parts_by_target);
    g_ptr_array_set_size(packer->parts, 0);
    loader_free(MOVE(packer->loader));
    profile_free(MOVE(packer->profile));
}

void packer_free(struct packer *packer)
{
    if (!packer)
        return;
    forget_segment(packer);
    g_hash_table_unref(packer->parts_by_target);
    g_ptr_array_unref(packer->parts);
    g_free(packer);
}

/* One that is named NAMESPACE/POD/NAME shares its service with the same one in other pods. */
static void describe(const Pcd__Container *container, GArray *tags)
{
    g_autofree char *prefix = g_strconcat(container->pod_namespace, "/", container->pod, "/", NULL);
    bool names_pod = *container->pod && g_str_has_prefix(container->name, prefix);
    const char *name = container->name + (names_pod ? strlen(prefix) : 0);
    g_autofree char *service =
        names_pod ? g_strconcat(container->pod_namespace, ".", name, NULL) : g_strdup(name);
    tags_set(tags, TAG_SERVICE, service);
    tags_set(tags, "container", name);
    tags_set(tags, "image", container->image);
    tags_set(tags, "pod", container->pod);
    tags_set(tags, "namespace", container->pod_namespace);
}

static void add_part(struct packer *packer, const Pcd__Target *sent)
{
    const struct profile_target *target = loader_target(packer->loader, sent->id);
    if (g_hash_table_contains(packer->parts_by_target, target))
        return;
    struct part *part = g_new(struct part, 1);
    *part = (struct part){tags_new(), g_array_new(false, false, sizeof(struct profile_sample))};
    g_ptr_array_add(packer->parts, part);
    g_hash_table_insert(packer->parts_by_target, (void *)target, part);

    tags_set(part->tags, TAG_SERVICE, "unknown");
    tags_set(part->tags, TAG_SERVICE, sent->name);
    if (sent->container)
        describe(sent->container, part->tags);
    tags_set(part->tags, "host", target->host);
    const GArray *typed = packer->packing.tags;
    for (guint i = 0; i < typed->len; i++)
        tags_set(part->tags, tags_at(typed, i)->key, tags_at(typed, i)->value);
}

static void pack_parts(struct packer *packer)
{
    const struct profile *profile = packer->profile;
    for (guint i = 0; i < profile->samples->len; i++) {
        const struct profile_sample *sample = profile_sample(profile, i);
        struct part *part = g_hash_table_lookup(packer->parts_by_target,
                                                profile_process_of(profile, sample)->stint->target);
        g_array_append_vals(part->samples, sample, 1);
    }
    OWNED(function_table) functions = function_table_new(profile);
    struct weights weights = weights_of(profile);
    for (guint i = 0; i < packer->parts->len; i++) {
        const struct part *part = packer->parts->pdata[i];
        if (!part->samples->len)
            continue;
        OWNED(pprof) pprof = pprof_for_store(profile, functions, weights, part->samples);
        OWNED(parcel) parcel = parcel_new();
        packer->packing.protocol->encode(pprof_message(pprof), part->tags, parcel);
        spool_put(packer->packing.spool, parcel);
    }
}

void packer_flush(struct packer *packer)
{
    const struct profile *profile = packer->profile;
    if (profile && profile->samples->len)
        pack_parts(packer);
    if (profile && (profile->lost || profile->dropped)) {
        struct error err;
        error_set(&err, ERROR_LIMIT, 0, "lower -F, or give pcd and pcctl more CPU time",
                  "%" PRIu64 " samples of %s were lost, so its profiles show too little",
                  profile->lost + profile->dropped, loader_host(packer->loader));
        tidings_warn("lost", &err);
    }
    forget_segment(packer);
}

static void check_clock(struct packer *packer, const Pcd__Segment *segment)
{
    double origin_unix_s =
        (double)segment->start_unix_ns / (double)NS_PER_S - clock_seconds(segment->start_ns);
    double step_s = origin_unix_s - packer->origin_unix_s;
    if (packer->origin_unix_s != 0 && fabs(step_s) >= LEAST_STEP_S) {
        struct error err;
        error_set(&err, ERROR_FAILED, 0, NULL,
                  "the clock of %s stepped %s by %.0f s; profiles bear the new time from here on",
                  segment->host->name, step_s > 0 ? "forward" : "back", fabs(step_s));
        tidings_warn("clock", &err);
    }
    packer->origin_unix_s = origin_unix_s;
}

static bool load(struct packer *packer, const Pcd__Frame *frame, struct error *err)
{
    if (!packer->profile) {
        packer->profile = profile_new();
        packer->loader = loader_new(packer->profile);
    }
    return loader_add(packer->loader, frame, err) &&
           (loader_weight(packer->loader) <= MAX_SEGMENT_BYTES ||
            error_set(err, ERROR_LIMIT, 0, "lower -F or --interval",
                      "one interval has more samples than push can hold"));
}

static void pass_on(const Pcd__Warning *warning)
{
    struct error err;
    error_set(&err, ERROR_FAILED, 0, warning->hint, "%s", warning->message);
    g_autofree char *topic = g_strdup_printf("pcd %.64s", warning->code);
    tidings_warn(topic, &err);
}

bool packer_add(struct packer *packer, const Pcd__Frame *frame, struct error *err)
{
    switch (frame->body_case) {
    case PCD__FRAME__BODY_HELLO:
        packer_flush(packer);
        packer->origin_unix_s = 0;
        return load(packer, frame, err);
    case PCD__FRAME__BODY_SEGMENT:
        packer_flush(packer);
        if (!load(packer, frame, err))
            return false;
        check_clock(packer, frame->segment);
        return true;
    case PCD__FRAME__BODY_TARGET:
        if (!load(packer, frame, err))
            return false;
        add_part(packer, frame->target);
        return true;
    case PCD__FRAME__BODY_BATCH:
    case PCD__FRAME__BODY_END:
        return load(packer, frame, err);
    case PCD__FRAME__BODY_WARNING:
        pass_on(frame->warning);
        return true;
    default:
        return true;
    }
}
