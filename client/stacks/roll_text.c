/* roll_text.c: `pcctl stacks` for a terminal. */
#include <string.h>

#include "analysis/digest/places.h"
#include "base/text.h"
#include "export/summary.h"
#include "stacks/roll.h"

enum {
    MOST_NUMBERS = 6,
    MOST_FRAMES = 64,
};

static void write_members(const struct roll_group *group, bool names_container, GString *line)
{
    const GPtrArray *threads = group->threads;
    g_string_append_printf(line, "%s %s%s of %s", word_count(group->count).text,
                           threads->len ? "thread" : "goroutine", group->count == 1 ? "" : "s",
                           group->process->name);
    const char *container = group->process->stint->target->container.name;
    if (names_container && container)
        g_string_append_printf(line, " in %s", container);
    for (guint i = 0; i < MIN(threads->len, MOST_NUMBERS); i++)
        g_string_append_printf(line, "%s%u", i ? ", " : " (", roll_number(threads->pdata[i]));
    const struct profile_thread *first = threads->len ? threads->pdata[0] : NULL;
    if (first && threads->len == 1 && first->name != group->process->name)
        g_string_append_printf(line, " \"%s\"", first->name);
    if (first)
        g_string_append(line, threads->len > MOST_NUMBERS ? ", …)" : ")");
}

static void write_state(const struct roll_group *group, const struct profile *profile,
                        GString *line)
{
    static const char *const phrases[] = {
        [PCD__STATE__STATE_NONE] = "blocked",
        [PCD__STATE__STATE_RUNNING] = "running",
        [PCD__STATE__STATE_RUNQUEUE] = "waiting for a CPU",
        [PCD__STATE__STATE_THROTTLED] = "stopped by the CPU quota",
        [PCD__STATE__STATE_LOCK] = "waiting for a lock",
        [PCD__STATE__STATE_CONDITION] = "waiting to be woken",
        [PCD__STATE__STATE_DISK] = "waiting for the disk",
        [PCD__STATE__STATE_NETWORK] = "waiting on a socket",
        [PCD__STATE__STATE_POLL] = "polling",
        [PCD__STATE__STATE_SLEEP] = "sleeping",
        [PCD__STATE__STATE_OTHER] = "blocked",
    };
    const struct profile_detail *detail = group->detail;
    g_autofree char *lock =
        detail->state == PCD__STATE__STATE_LOCK ? places_lock_name(profile, detail) : NULL;
    if (lock)
        g_string_append_printf(line, ": waiting for the lock %s", lock);
    else
        g_string_append_printf(line, ": %s",
                               group->rank == ROLL_CHANNEL ? "waiting on a channel"
                                                           : phrases[detail->state]);
    if (group->holder)
        g_string_append_printf(line, ", held by thread %u", roll_number(group->holder));
    if (detail->party && detail->state != PCD__STATE__STATE_RUNQUEUE)
        g_string_append_printf(line, ", for %s", detail->party);
}

static void write_frames(const struct roll_group *group, const GArray *frames, GString *out)
{
    /* Elsewhere the state says all that the kernel's frames would. */
    bool shows_kernel = group->rank == ROLL_DISK || group->rank == ROLL_OTHER;
    guint n_shown = 0;
    for (guint i = 0; i < frames->len; i++) {
        struct roll_frame frame = g_array_index(frames, struct roll_frame, i);
        if ((frame.function->kind == FUNCTION_KERNEL && !shows_kernel) || ++n_shown > MOST_FRAMES)
            continue;
        g_autofree char *name = summary_function_name(frame.function);
        g_autofree char *file = text_printable(frame.line ? frame.line->file : "");
        g_string_append_printf(out, "    %s", name);
        if (*file && frame.line->line)
            g_string_append_printf(out, "  %s:%u", basename(file), frame.line->line);
        g_string_append_c(out, '\n');
    }
    if (n_shown > MOST_FRAMES)
        g_string_append_printf(out, "    and %u more, which --json shows\n", n_shown - MOST_FRAMES);
    if (group->is_cut || !n_shown)
        g_string_append(out, n_shown ? "    [truncated]\n" : "    [no stack]\n");
}

static void write_verdict(const GPtrArray *groups, GString *out)
{
    uint64_t counts[2] = {0};
    uint64_t by_rank[ROLL_IDLE + 1] = {0};
    for (guint i = 0; i < groups->len; i++) {
        const struct roll_group *group = groups->pdata[i];
        counts[!group->threads->len] += group->count;
        by_rank[group->rank] += group->count;
    }
    g_string_append_printf(out, "%s thread%s", word_count(counts[0]).text,
                           counts[0] == 1 ? "" : "s");
    if (counts[1])
        g_string_append_printf(out, " and %s parked goroutine%s", word_count(counts[1]).text,
                               counts[1] == 1 ? "" : "s");
    g_string_append_printf(out, ", of which %s idle\n", word_count(by_rank[ROLL_IDLE]).text);
    if (by_rank[ROLL_DEADLOCK])
        g_string_append(out, "Deadlock: the threads marked below wait for each other's locks\n");
}

void roll_write_text(const GPtrArray *groups, const struct profile *profile,
                     const struct function_table *functions, GString *out)
{
    summary_write(summary_target_lines(profile), out);
    write_verdict(groups, out);
    for (guint i = 0; i < groups->len; i++) {
        const struct roll_group *group = groups->pdata[i];
        g_autoptr(GString) line = g_string_new(group->rank == ROLL_DEADLOCK ? "DEADLOCK: " : "");
        write_members(group, profile->targets->len > 1, line);
        write_state(group, profile, line);
        g_autofree char *heading = text_printable(line->str);
        g_string_append_printf(out, "\n%s\n", heading);
        g_autoptr(GArray) frames = roll_frames(profile, functions, group->stack);
        write_frames(group, frames, out);
    }
    summary_write_warnings(profile, G_MAXUINT, out);
}
