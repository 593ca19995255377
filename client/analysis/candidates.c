#include "analysis/candidates.h"

#include "analysis/highlights.h"
#include "base/sorted.h"
#include "base/text.h"
#include "terminal/wording.h"

enum {
    MOST_LISTED = 8,
    MOST_BYTES = 200,
};

static void hint_list(const char *plural, const GPtrArray *names, const char *guess,
                      struct error *err)
{
    g_autoptr(GString) list = g_string_new(NULL);
    guint n = 0;
    for (; n < MIN(names->len, MOST_LISTED); n++) {
        if (n && list->len + strlen(names->pdata[n]) > MOST_BYTES)
            break;
        g_string_append_printf(list, "%s%s", n ? ", " : "", (const char *)names->pdata[n]);
    }
    if (n < names->len)
        g_string_append_printf(list, " and %u more", names->len - n);
    if (!names->len)
        error_hint(err, "the profile has no %s", plural);
    else if (guess)
        error_hint(err, "did you mean \"%s\"? Its %s are %s", guess, plural, list->str);
    else
        error_hint(err, "its %s are %s", plural, list->str);
}

static char *numbered(uint32_t id, const char *name)
{
    return id ? g_strdup_printf("%u (%s)", id, name) : NULL;
}

/* Takes over the name, which may be NULL. */
static void add_once(GPtrArray *names, GHashTable *seen, char *name)
{
    if (name && *name && !g_hash_table_contains(seen, name)) {
        g_hash_table_add(seen, name);
        g_ptr_array_add(names, name);
    } else {
        g_free(name);
    }
}

static char *name_for(enum filter_kind kind, const struct profile_process *process,
                      const struct profile_thread *thread)
{
    switch (kind) {
    case FILTER_CONTAINER:
        return g_strdup(process->stint->target->container.name);
    case FILTER_PID:
        return numbered(process->pid, process->name);
    case FILTER_CONTAINER_PID:
        return numbered(profile_container_pid(process), process->name);
    case FILTER_TID:
        return numbered(thread->tid, thread->name);
    default:
        return g_strdup(thread->name);
    }
}

static int by_weight(const void *left, const void *right, void *weights)
{
    return COMPARE(((const double *)weights)[*(const uint32_t *)right],
                   ((const double *)weights)[*(const uint32_t *)left]);
}

/* The indexes of the threads that have samples, busiest first. */
static GArray *busy_threads(const struct profile *profile)
{
    g_autofree double *weights = g_new0(double, profile->threads->len + 1);
    for (guint i = 0; i < profile->samples->len; i++)
        weights[profile_sample(profile, i)->thread] += (double)profile_sample(profile, i)->period;
    GArray *busy = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t i = 0; i < profile->threads->len; i++)
        if (weights[i] > 0)
            g_array_append_val(busy, i);
    g_array_sort_with_data(busy, by_weight, weights);
    return busy;
}

static void hint_threads(const struct condition *condition, const struct profile *profile,
                         struct error *err)
{
    static const char *const plurals[] = {
        [FILTER_CONTAINER] = "sampled containers",  [FILTER_PID] = "host PIDs",
        [FILTER_CONTAINER_PID] = "container PIDs",  [FILTER_TID] = "thread IDs",
        [FILTER_COMM] = "process and thread names",
    };
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GArray) busy = busy_threads(profile);
    bool is_a_container_pid = false;
    for (guint i = 0; i < busy->len; i++) {
        const struct profile_thread *thread =
            profile_thread(profile, g_array_index(busy, uint32_t, i));
        const struct profile_process *process = profile_process(profile, thread->process);
        if (condition->kind == FILTER_COMM)
            add_once(names, seen, g_strdup(process->name));
        add_once(names, seen, name_for(condition->kind, process, thread));
        is_a_container_pid |= profile_container_pid(process) == condition->number;
    }
    struct text_guess guess = {.typed = condition->text};
    for (guint i = 0; !condition->number && i < names->len; i++)
        text_guess_consider(&guess, names->pdata[i]);
    if (condition->kind == FILTER_PID && is_a_container_pid)
        error_hint(err, "that is a PID inside a container: use --container-pid %s",
                   condition->text);
    else if (profile->origin == PROFILE_FOLDED)
        error_hint(err, "folded stacks have only frames; --focus '^NAME$' picks those with one");
    else
        hint_list(plurals[condition->kind], names, guess.best, err);
}

static void hint_functions(const struct condition *condition, const struct profile *profile,
                           struct error *err)
{
    OWNED(function_table) functions = function_table_new(profile);
    g_array_unref(call_tree_build(profile, weights_of(profile), functions));
    g_autoptr(GPtrArray) ranked = highlights_rank(functions);
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    struct text_guess guess = {.typed = condition->text};
    for (guint i = 0; i < ranked->len; i++) {
        const char *name = ((const struct function *)ranked->pdata[i])->name;
        g_ptr_array_add(names, (char *)name);
        text_guess_consider(&guess, name);
    }
    if (guess.best && strstr(guess.best, condition->text))
        error_hint(err, "for \"%s\", put \\ before each of ( ) [ { * + ? |", guess.best);
    else
        hint_list("functions", names, guess.best, err);
}

static void hint_times(const struct profile *profile, struct error *err)
{
    uint64_t first_ns = UINT64_MAX;
    uint64_t last_ns = 0;
    for (guint i = 0; i < profile->samples->len; i++) {
        first_ns = MIN(first_ns, profile_sample(profile, i)->time_ns);
        last_ns = MAX(last_ns, profile_sample(profile, i)->time_ns);
    }
    error_hint(err, "its samples run from %s to %s", word_seconds(first_ns).text,
               word_seconds(last_ns).text);
}

void candidates_hint(const struct condition *condition, const struct profile *profile,
                     struct error *err)
{
    if (condition_is_on_threads(condition->kind))
        hint_threads(condition, profile, err);
    else if (condition->kind == FILTER_FOCUS)
        hint_functions(condition, profile, err);
    else if (condition->kind == FILTER_IGNORE)
        error_hint(err, "it drops each stack that has a matching function, and every stack has "
                        "one; ^ and $ make it match whole names");
    else
        hint_times(profile, err);
}
