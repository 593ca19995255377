#include "commands/next_step.h"

#include <string.h>

#include "base/text.h"
#include "commands/target_flags.h"
#include "terminal/wording.h"

/* A function is worth annotating if it spends this share of the time by itself. */
#define HOT_SHARE 0.2
#define QUIET_SHARE 0.25

enum {
    MOST_NAME_BYTES = 60
};

static void add_flag(GString *words, const char *flag, const char *value)
{
    g_autofree char *word = value ? wording_shell_word(value) : NULL;
    if (word)
        g_string_append_printf(words, " %s %s", flag, word);
}

char *next_step_program(const struct endpoint *endpoint)
{
    GString *words = g_string_new(g_getenv("SUDO_USER") ? "sudo pcctl" : "pcctl");
    add_flag(words, "--host",
             g_strcmp0(endpoint->url, g_getenv("PCD_HOST")) ? endpoint->url : NULL);
    add_flag(words, "--tls-ca", endpoint->tls_ca);
    add_flag(words, "--token-file", endpoint->token_file);
    return g_string_free(g_string_append(words, endpoint->sudo ? " --sudo" : ""), false);
}

char *next_step_target(const struct capture *capture, const struct profile_target *target)
{
    if (capture->profile->targets->len == 1 || target->kind != PCD__TARGET__KIND__CONTAINER)
        return target_flags_words(capture->request);
    GString *words = g_string_new(NULL);
    add_flag(words, "-c", target->name);
    return g_string_free(words, false);
}

/* A CPU profile shows what uses up a quota, and `wall` what that stalls. Each points to the other.
 */
static char *after_throttling(const struct capture *capture, const struct profile *profile)
{
    const struct profile_target *target =
        profile->targets->len == 1 ? profile->targets->pdata[0] : NULL;
    enum mode_kind kind = profile_mode(profile)->kind;
    bool may_trace = g_strcmp0(profile->capture, "bpf") == 0;
    if (capture->recall || capture->n_endpoints != 1 || !target || target->has_ended ||
        target->kind != PCD__TARGET__KIND__CONTAINER || !profile_target_is_throttled(target) ||
        !(kind == MODE_WALL || (kind == MODE_CPU && may_trace)))
        return NULL;
    g_autofree char *program = next_step_program(capture->endpoints);
    g_autofree char *flags = next_step_target(capture, target);
    return g_strconcat(program, " profile", flags, kind == MODE_CPU ? " --mode wall" : "", NULL);
}

/* No wait shows whom an event loop's requests are waiting for. */
static char *after_polling(const struct capture *capture, const struct profile *profile)
{
    if (profile_mode(profile)->kind != MODE_WALL || capture->n_endpoints != 1 ||
        profile->targets->len != 1)
        return NULL;
    double polling = 0;
    double active = 0;
    for (guint i = 0; i < profile->samples->len; i++) {
        const struct profile_sample *sample = profile_sample(profile, i);
        Pcd__State state = profile_detail(profile, sample->detail)->state;
        if (state == PCD__STATE__STATE_POLL)
            polling += (double)sample->period;
        else if (state != PCD__STATE__STATE_SLEEP && state != PCD__STATE__STATE_CONDITION)
            active += (double)sample->period;
    }
    if (active >= QUIET_SHARE * polling)
        return NULL;
    g_autofree char *program = next_step_program(capture->endpoints);
    return g_strconcat(program, " snapshot --all  # it mostly polls, perhaps for another service",
                       NULL);
}

static char *word_for(const char *text)
{
    g_autofree char *printable = text_printable(text);
    return wording_shell_word(printable);
}

static char *to_the_flame_graph(const struct output *page, const struct output *saved)
{
    if (!page && !saved)
        return NULL;
    g_autofree char *path = word_for(output_path(page ? page : saved));
    return page ? g_strdup_printf("open %s in a browser, for the flame graph", path)
                : g_strdup_printf("pcctl report %s -o flame.html", path);
}

static char *to_the_lines(const struct analysis *analysis, const struct output *saved)
{
    g_autoptr(GPtrArray) ranking = highlights_rank(analysis->functions);
    const struct function *hot = ranking->len ? ranking->pdata[0] : NULL;
    if (!saved || !hot || profile_mode(analysis->profile)->kind != MODE_CPU ||
        hot->kind != FUNCTION_USER || hot->self < HOT_SHARE * analysis->total ||
        strlen(hot->name) > MOST_NAME_BYTES || *hot->name == '-')
        return NULL;
    g_autofree char *path = word_for(output_path(saved));
    g_autofree char *name = word_for(hot->name);
    return g_strdup_printf("pcctl annotate %s %s", path, name);
}

void next_step_write(const struct capture *capture, const struct analysis *analysis,
                     const struct destinations *destinations, GString *out)
{
    const struct output *saved = destinations_find(destinations, "pcprof");
    char *steps[] = {after_throttling(capture, analysis->profile),
                     after_polling(capture, analysis->profile),
                     to_the_flame_graph(destinations_find(destinations, "html"), saved),
                     to_the_lines(analysis, saved)};
    const char *lead = "Next:";
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        if (!steps[i])
            continue;
        wording_add_line(out, "%s  %s", lead, steps[i]);
        lead = "Also:";
        g_free(steps[i]);
    }
}
