#include "profile/loader.h"

#include <math.h>

#include "base/clock.h"
#include "profile/batch_reader.h"
#include "profile/found_names.h"
#include "profile/frame_weight.h"
#include "profile/series.h"
#include "profile/wait_reasons.h"

enum {
    MAX_SOURCES = 4096,
    MAX_LEVELS = 256, /* of concurrency */
};

/* The recording that one source is in the middle of. */
struct recording {
    struct recording_tables tables;
    struct batch_reader *segment; /* NULL before its first segment */
    const char *host;
    uint32_t host_cpus;
    const char *host_system;
    uint32_t frequency_hz;
    uint64_t first_ns;
    uint64_t through_ns;
    bool has_ended;
};

struct loader {
    struct profile *profile;
    GHashTable *targets; /* by host, kind and identity */
    GPtrArray *sources;  /* of struct recording; some may be NULL */
    struct recording *current;
    struct found_names *found;
    uint64_t earlier_duration_ns;
    unsigned n_recordings;
    uint64_t weight_bytes;
};

static void free_recording(void *element)
{
    struct recording *recording = element;
    if (!recording)
        return;
    batch_reader_free(recording->segment);
    g_hash_table_unref(recording->tables.processes);
    g_hash_table_unref(recording->tables.stints);
    g_free(recording);
}

static void turn_to(struct loader *loader, uint32_t source)
{
    g_ptr_array_set_size(loader->sources, (gint)MAX(loader->sources->len, source + 1));
    if (!loader->sources->pdata[source]) {
        struct recording *recording = g_new0(struct recording, 1);
        recording->tables.stints = g_hash_table_new(NULL, NULL);
        recording->tables.processes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
        loader->sources->pdata[source] = recording;
    }
    loader->current = loader->sources->pdata[source];
}

struct loader *loader_new(struct profile *profile)
{
    struct loader *loader = g_new0(struct loader, 1);
    loader->profile = profile;
    loader->targets = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    loader->sources = g_ptr_array_new_with_free_func(free_recording);
    loader->found = found_names_new(profile);
    turn_to(loader, 0);
    return loader;
}

void loader_free(struct loader *loader)
{
    if (!loader)
        return;
    g_ptr_array_unref(loader->sources);
    g_hash_table_unref(loader->targets);
    found_names_free(loader->found);
    g_free(loader);
}

static void end_sources(struct loader *loader)
{
    for (guint i = 0; i < loader->sources->len; i++) {
        const struct recording *recording = loader->sources->pdata[i];
        if (!recording || !recording->segment || recording->has_ended)
            continue;
        profile_warnf(loader->profile, "cut_short", "",
                      "the recording%s%s was cut short; it is whole up to %.1f s", i ? " of " : "",
                      i ? recording->host : "", clock_seconds(recording->through_ns));
        loader->profile->is_cut = true;
    }
    /* Sources run side by side. What comes now runs after them. */
    if (loader->profile->duration_ns > loader->earlier_duration_ns)
        g_array_append_val(loader->profile->recording_ends, loader->profile->duration_ns);
    loader->earlier_duration_ns = loader->profile->duration_ns;
    g_ptr_array_set_size(loader->sources, 0);
    turn_to(loader, 0);
}

void loader_end_recording(struct loader *loader)
{
    end_sources(loader);
    found_names_apply(loader->found);
    wait_reasons_settle(loader->profile);
}

static bool add_source(struct loader *loader, const Pcd__Frame *frame, struct error *err)
{
    if (frame->source >= MAX_SOURCES)
        return error_set(err, ERROR_MALFORMED, 0, NULL, "there are too many hosts");
    turn_to(loader, frame->source);
    return true;
}

static void reach(struct loader *loader, uint64_t time_ns)
{
    loader->current->through_ns = MAX(loader->current->through_ns, time_ns);
    uint64_t lasted_ns = clock_since(loader->current->first_ns, loader->current->through_ns);
    loader->profile->duration_ns =
        MAX(loader->profile->duration_ns, loader->earlier_duration_ns + lasted_ns);
}

static bool add_hello(struct loader *loader, const Pcd__Frame *frame, struct error *err)
{
    if (loader->current == loader->sources->pdata[0])
        end_sources(loader);
    for (size_t i = 0; i < frame->hello->n_required_frames; i++)
        if (!protobuf_c_message_descriptor_get_field(&pcd__frame__descriptor,
                                                     frame->hello->required_frames[i]))
            return error_set(
                err, ERROR_UNSUPPORTED, 0, "upgrade pcctl",
                "the recording needs frames of kind %u, which this pcctl does not know",
                frame->hello->required_frames[i]);
    return true;
}

static bool add_segment(struct loader *loader, const Pcd__Frame *frame, struct error *err)
{
    const Pcd__Segment *segment = frame->segment;
    if (!segment->n_series || !segment->host)
        return error_set(err, ERROR_MALFORMED, 0, NULL, "a segment lacks its series or its host");
    if (!series_adopt(loader->profile, segment, err))
        return false;
    if (!loader->current->segment) {
        loader->n_recordings++;
        loader->current->first_ns = loader->current->through_ns = segment->start_ns;
    }
    loader->current->host = profile_string(loader->profile, segment->host->name);
    loader->current->host_cpus = segment->host->cpus;
    g_autofree char *system =
        g_strjoin(" ", segment->host->kernel, segment->host->architecture, NULL);
    loader->current->host_system =
        *segment->host->kernel ? profile_string(loader->profile, system) : NULL;
    loader->current->tables.has_host_pids = !segment->host->in_pid_namespace;
    loader->current->frequency_hz = segment->series[0]->frequency_hz;
    batch_reader_free(loader->current->segment);
    loader->current->segment = batch_reader_new(loader->profile, &loader->current->tables, segment);
    return true;
}

static struct profile_stint *find_stint(const struct loader *loader, uint32_t id)
{
    return g_hash_table_lookup(loader->current->tables.stints, GUINT_TO_POINTER(id));
}

const char *loader_host(const struct loader *loader)
{
    return loader->current->host;
}

const struct profile_target *loader_target(const struct loader *loader, uint32_t id)
{
    return find_stint(loader, id) ? find_stint(loader, id)->target : NULL;
}

static struct profile_target *new_target(const struct loader *loader, const Pcd__Target *sent)
{
    struct profile *profile = loader->profile;
    struct profile_target *target = g_new0(struct profile_target, 1);
    target->host = loader->current->host;
    target->host_cpus = loader->current->host_cpus;
    target->host_system = loader->current->host_system;
    target->kind = sent->kind;
    target->name = profile_string(profile, sent->name);
    if (sent->container)
        target->container = (struct profile_container){
            profile_string(profile, sent->container->id),
            profile_string(profile, sent->container->name),
            profile_string(profile, sent->container->image),
            profile_string(profile, sent->container->image_id),
        };
    g_ptr_array_add(profile->targets, target);
    return target;
}

static bool add_target(struct loader *loader, const Pcd__Frame *frame,
                       G_GNUC_UNUSED struct error *err)
{
    const Pcd__Target *sent = frame->target;
    if (find_stint(loader, sent->id))
        return true;
    g_autofree char *key = g_strdup_printf("%s\n%d\n%s\n%s", loader->current->host, (int)sent->kind,
                                           sent->container ? sent->container->id : "", sent->name);
    struct profile_stint *stint = g_new0(struct profile_stint, 1);
    stint->target = g_hash_table_lookup(loader->targets, key);
    if (!stint->target) {
        stint->target = new_target(loader, sent);
        g_hash_table_insert(loader->targets, MOVE(key), stint->target);
    }
    stint->target->per_thread |= sent->per_thread;
    stint->target->n_restarts +=
        stint->target->has_ended && loader->current->through_ns > loader->current->first_ns;
    stint->target->has_ended = false;
    g_ptr_array_add(loader->profile->stints, stint);
    g_hash_table_insert(loader->current->tables.stints, GUINT_TO_POINTER(sent->id), stint);
    return true;
}

static bool no_such_target(struct error *err)
{
    return error_set(err, ERROR_MALFORMED, 0, NULL,
                     "a frame refers to a target that was never sent");
}

static bool add_usage(struct loader *loader, const Pcd__Frame *frame, struct error *err)
{
    const Pcd__Usage *usage = frame->usage;
    struct profile_stint *stint = find_stint(loader, usage->target);
    if (!stint)
        return no_such_target(err);
    struct profile_target *target = stint->target;
    if (!usage->charged_is_unknown) {
        stint->measured_until_ns = usage->end_ns;
        target->measured_ns += clock_since(usage->start_ns, usage->end_ns);
        target->charged_ns += usage->charged_ns;
        target->waited_ns += usage->waited_ns;
    }
    if (usage->has_cgroup) {
        target->cgroup_measured_ns += clock_since(usage->start_ns, usage->end_ns);
        target->cgroup_cpu_ns += usage->cgroup_cpu_ns;
        target->quota_cpus = isfinite(usage->quota_cpus) ? MAX(usage->quota_cpus, 0) : 0;
        target->periods += usage->periods;
        target->throttled_periods += usage->throttled_periods;
    }
    return true;
}

static bool add_target_end(struct loader *loader, const Pcd__Frame *frame, struct error *err)
{
    const Pcd__TargetEnd *end = frame->target_end;
    const struct profile_stint *stint = find_stint(loader, end->target);
    if (!stint)
        return no_such_target(err);
    struct profile_target *target = stint->target;
    if (target->kind == PCD__TARGET__KIND__COMMAND) /* its launcher knows better */
        return true;
    target->has_ended = true;
    target->end_ns = end->time_ns;
    target->has_exit_code = end->status_case == PCD__TARGET_END__STATUS_EXIT_CODE;
    target->exit_code = end->exit_code;
    target->oom_killed |= end->oom_killed;
    return true;
}

static bool add_command_exit(struct loader *loader, const Pcd__Frame *frame,
                             G_GNUC_UNUSED struct error *err)
{
    const struct profile_stint *stint = find_stint(loader, 1); /* a command is the only target */
    if (stint) {
        stint->target->has_ended = stint->target->has_exit_code = true;
        stint->target->exit_code = frame->command_exit->exit_code;
    }
    return true;
}

static bool add_batch(struct loader *loader, const Pcd__Frame *frame, struct error *err)
{
    reach(loader, frame->batch->through_ns);
    struct profile *profile = loader->profile;
    guint n_before = profile->samples->len;
    bool ok = batch_reader_add(loader->current->segment, frame->batch, err);
    if (loader->current->frequency_hz) {
        profile->n_paced += profile->samples->len - n_before;
        profile->paced_s +=
            (double)(profile->samples->len - n_before) / loader->current->frequency_hz;
    }
    return ok;
}

static bool add_end(struct loader *loader, const Pcd__Frame *frame, G_GNUC_UNUSED struct error *err)
{
    reach(loader, frame->end->time_ns);
    loader->current->has_ended = true;
    return true;
}

static bool add_concurrency(struct loader *loader, const Pcd__Frame *frame,
                            G_GNUC_UNUSED struct error *err)
{
    GArray *sums = loader->profile->running_ns;
    guint n_levels = (guint)MIN(frame->concurrency->n_running_ns, MAX_LEVELS);
    g_array_set_size(sums, MAX(sums->len, n_levels));
    for (guint i = 0; i < n_levels; i++)
        g_array_index(sums, uint64_t, i) += frame->concurrency->running_ns[i];
    return true;
}

static bool add_remark(struct loader *loader, const Pcd__Frame *frame,
                       G_GNUC_UNUSED struct error *err)
{
    struct profile *profile = loader->profile;
    if (frame->body_case == PCD__FRAME__BODY_NOTE)
        g_ptr_array_add(profile->notes, (char *)profile_string(profile, frame->note));
    else if (frame->body_case == PCD__FRAME__BODY_ERROR)
        profile_warn(profile, "fault", frame->error->cause, frame->error->hint);
    else
        profile_warn(profile, frame->warning->code, frame->warning->message, frame->warning->hint);
    return true;
}

static bool add_found_names(struct loader *loader, const Pcd__Frame *frame, struct error *err)
{
    return found_names_add(loader->found, frame->found_names, err);
}

static const struct handler {
    bool (*add)(struct loader *loader, const Pcd__Frame *frame, struct error *err);
    bool needs_segment;
} handlers[] = {
    [PCD__FRAME__BODY_HELLO] = {add_hello, false},
    [PCD__FRAME__BODY_SEGMENT] = {add_segment, false},
    [PCD__FRAME__BODY_TARGET] = {add_target, true},
    [PCD__FRAME__BODY_USAGE] = {add_usage, true},
    [PCD__FRAME__BODY_TARGET_END] = {add_target_end, true},
    [PCD__FRAME__BODY_BATCH] = {add_batch, true},
    [PCD__FRAME__BODY_END] = {add_end, true},
    [PCD__FRAME__BODY_WARNING] = {add_remark, false},
    [PCD__FRAME__BODY_ERROR] = {add_remark, false},
    [PCD__FRAME__BODY_SOURCE] = {add_source, false},
    [PCD__FRAME__BODY_COMMAND_EXIT] = {add_command_exit, false},
    [PCD__FRAME__BODY_NOTE] = {add_remark, false},
    [PCD__FRAME__BODY_FOUND_NAMES] = {add_found_names, false},
    [PCD__FRAME__BODY_CONCURRENCY] = {add_concurrency, true},
};

bool loader_add(struct loader *loader, const Pcd__Frame *frame, struct error *err)
{
    size_t kind = frame->body_case;
    if (kind >= COUNT_OF(handlers) || !handlers[kind].add)
        return true;
    if (handlers[kind].needs_segment && !loader->current->segment)
        return error_set(err, ERROR_MALFORMED, 0, NULL, "a frame comes before any segment");
    loader->weight_bytes += frame_weight(frame);
    return handlers[kind].add(loader, frame, err);
}

uint64_t loader_weight(const struct loader *loader)
{
    return loader->weight_bytes;
}

unsigned loader_n_recordings(const struct loader *loader)
{
    return loader->n_recordings;
}
