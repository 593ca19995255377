#include "analysis/condition.h"

#include "base/quantity.h"
#include "base/text.h"
#include "terminal/wording.h"

/* With fewer, a short name such as "db" would pass for the start of another container's ID. */
enum {
    SHORTEST_ID_PREFIX = 4
};

const char *condition_flag(enum filter_kind kind)
{
    static const char *const flags[N_FILTER_KINDS] = {
        [FILTER_CONTAINER] = "--container",
        [FILTER_PID] = "--pid",
        [FILTER_CONTAINER_PID] = "--container-pid",
        [FILTER_TID] = "--tid",
        [FILTER_COMM] = "--comm",
        [FILTER_FOCUS] = "--focus",
        [FILTER_IGNORE] = "--ignore",
        [FILTER_FROM] = "--from",
        [FILTER_TO] = "--to",
    };
    return flags[kind];
}

static bool compile(struct condition *condition, struct error *err)
{
    g_autofree regex_t *pattern = g_new0(regex_t, 1);
    int failure = regcomp(pattern, condition->text, REG_EXTENDED | REG_NOSUB);
    if (!failure) {
        condition->pattern = MOVE(pattern);
        return true;
    }
    char why[128];
    regerror(failure, pattern, why, sizeof why);
    return error_set(err, ERROR_USAGE, 0,
                     "it is POSIX extended: put \\ before any of ( ) [ { * + ? . | that is part "
                     "of a name",
                     "%s \"%s\" is not a regular expression: %s", condition_flag(condition->kind),
                     condition->text, why);
}

static bool parse(struct condition *condition, struct error *err)
{
    const char *flag = condition_flag(condition->kind);
    if (!*condition->text)
        return error_set(err, ERROR_USAGE, 0, "give it one, or leave the flag out",
                         "%s has an empty value", flag);
    switch (condition->kind) {
    case FILTER_PID:
    case FILTER_CONTAINER_PID:
    case FILTER_TID:
        return text_to_number(condition->text, 1, UINT32_MAX, &condition->number) ||
               error_set(err, ERROR_USAGE, 0, "--comm picks a process or thread by its name",
                         "%s takes a number from 1, not \"%s\"", flag, condition->text);
    case FILTER_FOCUS:
    case FILTER_IGNORE:
        return compile(condition, err);
    case FILTER_FROM:
    case FILTER_TO:
        return quantity_duration(condition->text, &condition->number) ||
               error_set(err, ERROR_USAGE, 0,
                         "count from the recording's start, as in 500ms, 2.5s or 1m",
                         "%s takes a time, not \"%s\"", flag, condition->text);
    default:
        return true;
    }
}

struct condition *condition_new(enum filter_kind kind, const char *value, struct error *err)
{
    OWNED(condition) condition = g_new0(struct condition, 1);
    condition->kind = kind;
    condition->text = g_strdup(value);
    return parse(condition, err) ? MOVE(condition) : NULL;
}

void condition_free(struct condition *condition)
{
    if (!condition)
        return;
    if (condition->pattern)
        regfree(condition->pattern);
    g_free(condition->pattern);
    g_free(condition->text);
    g_free(condition);
}

void condition_describe(const struct condition *condition, GString *out)
{
    g_autofree char *word = wording_shell_word(condition->text);
    g_string_append_printf(out, "%s%s %s", out->len ? " " : "", condition_flag(condition->kind),
                           word);
}

static bool matches_target(const struct condition *condition, const struct profile_target *target)
{
    const struct profile_container *container = &target->container;
    const char *text = condition->text;
    if (!container->id)
        return false;
    size_t host_length = strlen(target->host);
    if (g_str_has_prefix(text, target->host) && text[host_length] == '/')
        text += host_length + 1;
    return g_str_equal(container->name, text) ||
           (strlen(text) >= SHORTEST_ID_PREFIX && g_str_has_prefix(container->id, text));
}

bool condition_matches_thread(const struct condition *condition, const struct profile *profile,
                              const struct profile_thread *thread)
{
    const struct profile_process *process = profile_process(profile, thread->process);
    switch (condition->kind) {
    case FILTER_CONTAINER:
        return matches_target(condition, process->stint->target);
    case FILTER_PID:
        return process->pid == condition->number;
    case FILTER_CONTAINER_PID:
        return profile_container_pid(process) == condition->number;
    case FILTER_TID:
        return thread->tid == condition->number;
    default:
        return g_str_equal(thread->name, condition->text) ||
               g_str_equal(process->name, condition->text);
    }
}

bool condition_matches_function(const struct condition *condition, const char *name, bool is_kernel)
{
    g_autofree char *marked = is_kernel ? g_strconcat(name, "_[k]", NULL) : NULL;
    return regexec(condition->pattern, name, 0, NULL, 0) == 0 ||
           (marked && regexec(condition->pattern, marked, 0, NULL, 0) == 0);
}
