/* roll_json.c: `pcctl stacks --json`. docs/formats.md describes the keys. */
#include "analysis/digest/places.h"
#include "export/json_parts.h"
#include "profile/wait_reasons.h"
#include "stacks/roll.h"

static json_t *numbers_of(const GPtrArray *threads, bool as_inside)
{
    json_t *list = json_array();
    for (guint i = 0; i < threads->len; i++) {
        const struct profile_thread *thread = threads->pdata[i];
        json_array_append_new(list,
                              json_id_or_null(as_inside ? thread->container_tid : thread->tid));
    }
    return list;
}

static json_t *frames_of(const GArray *frames)
{
    json_t *user = json_array();
    json_t *sources = json_array();
    json_t *kernel = json_array();
    for (guint i = 0; i < frames->len; i++) {
        struct roll_frame frame = g_array_index(frames, struct roll_frame, i);
        bool is_kernel = frame.function->kind == FUNCTION_KERNEL;
        json_array_append_new(is_kernel ? kernel : user, json_text(frame.function->name));
        if (!is_kernel)
            json_array_append_new(
                sources, json_pack("{so so so}", "module", json_text(frame.function->module->path),
                                   "file", json_text_or_null(frame.line ? frame.line->file : NULL),
                                   "line", json_id_or_null(frame.line ? frame.line->line : 0)));
    }
    return json_pack("{so so so}", "frames", user, "sources", sources, "kernel_frames", kernel);
}

static json_t *facts_of(const struct roll_group *group, const struct profile *profile)
{
    Pcd__State state = group->detail->state;
    bool is_running = state == PCD__STATE__STATE_RUNNING;
    g_autofree char *lock =
        state == PCD__STATE__STATE_LOCK ? places_lock_name(profile, group->detail) : NULL;
    return json_pack(
        "{so so sI sb ss ss? so so so sb sb sb}", "tids", numbers_of(group->threads, false),
        "container_tids", numbers_of(group->threads, true), "count", (json_int_t)group->count,
        "goroutines", !group->threads->len, "state",
        is_running                             ? "running"
        : state <= PCD__STATE__STATE_THROTTLED ? "runnable"
                                               : "blocked",
        "reason", is_running ? NULL : wait_reasons_word(state), "lock", json_text_or_null(lock),
        "holder", json_id_or_null(group->holder ? roll_number(group->holder) : 0), "peer",
        json_text_or_null(state == PCD__STATE__STATE_RUNQUEUE ? NULL : group->detail->party),
        "deadlock", group->rank == ROLL_DEADLOCK, "idle", group->rank == ROLL_IDLE, "truncated",
        group->is_cut);
}

void roll_write_json(const GPtrArray *groups, const struct profile *profile,
                     const struct function_table *functions, GString *out)
{
    json_t *list = json_array();
    for (guint i = 0; i < groups->len; i++) {
        const struct roll_group *group = groups->pdata[i];
        g_autoptr(GArray) frames = roll_frames(profile, functions, group->stack);
        json_t *row = json_parts_process(group->process);
        json_object_update_new(row, facts_of(group, profile));
        json_object_update_new(row, frames_of(frames));
        json_array_append_new(list, row);
    }
    json_append(json_pack("{si so so}", "format_version", JSON_FORMAT_VERSION, "groups", list,
                          "warnings", json_parts_warnings(profile)),
                JSON_INDENT(2), out);
}
