#include "server/audit.h"

#include "base/clock.h"
#include "base/text.h"
#include "ipc/service.h"

static GString *describe(const char *verb, Pcd__Selector *const *targets, size_t n_targets)
{
    GString *text = g_string_new(verb);
    for (size_t i = 0; i < n_targets; i++) {
        const Pcd__Selector *selector = targets[i];
        const ProtobufCEnumValue *kind = protobuf_c_enum_descriptor_get_value(
            &pcd__selector__kind__descriptor, (int)selector->kind);
        g_autofree char *word = g_ascii_strdown(kind->name, -1);
        if (selector->pid)
            g_string_append_printf(text, " %s=%u", word, selector->pid);
        else
            g_string_append_printf(text, " %s%s%.200s", word, *selector->text ? "=" : "",
                                   selector->text);
    }
    return text;
}

char *audit_describe_recall(const Pcd__RecallRequest *request)
{
    GString *text = describe(request->history_steps ? "history" : "recall", request->targets,
                             request->n_targets);
    g_string_append_printf(text, " since=%.0f until=%.0f", (double)request->since_ns / NS_PER_S,
                           (double)request->until_ns / NS_PER_S);
    return g_string_free(text, false);
}

char *audit_describe(const Pcd__RecordRequest *request)
{
    GString *text =
        describe(request->counting ? "count" : "record", request->targets, request->n_targets);
    if (*request->mode)
        g_string_append_printf(text, " mode=%.20s", request->mode);
    if (*request->function)
        g_string_append_printf(text, " function=%.200s", request->function);
    return g_string_free(text, false);
}

void audit_log(const struct policy *policy, const struct peer *peer, const char *request,
               const char *outcome, uint64_t duration_ns)
{
    g_autofree char *what = text_printable(request);
    g_autofree char *how = text_printable(outcome);
    g_autofree char *line = g_strdup_printf("%s (%s): %s: %s after %.1f s", peer->caller,
                                            peer->origin, what, how, clock_seconds(duration_ns));
    if (policy_config(policy)->logs_to_journal) {
        g_auto(GStrv) fields = g_new0(char *, 10);
        char **next = fields;
        *next++ = g_strconcat("MESSAGE=", line, NULL);
        *next++ = g_strdup("PRIORITY=6");
        *next++ = g_strdup("SYSLOG_IDENTIFIER=pcd");
        *next++ = g_strconcat("PCD_CALLER=", peer->caller, NULL);
        *next++ = g_strconcat("PCD_ORIGIN=", peer->origin, NULL);
        *next++ = g_strconcat("PCD_LISTENER=", peer->listener, NULL);
        *next++ = g_strconcat("PCD_REQUEST=", what, NULL);
        *next++ = g_strconcat("PCD_OUTCOME=", how, NULL);
        *next = g_strdup_printf("PCD_DURATION_S=%.3f", clock_seconds(duration_ns));
        if (service_journal((const char *const *)fields))
            return;
    }
    fprintf(stderr, "pcd: %s\n", line);
}
