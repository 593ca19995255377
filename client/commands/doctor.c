/* doctor.c: `pcctl doctor`, which shows what each pcd has tried and how to fix what failed. */
#include <errno.h>
#include <string.h>

#include "base/text.h"
#include "commands/command.h"
#include "export/output.h"
#include "terminal/json_value.h"
#include "transport/fleet.h"

#define OK PCD__CHECK__STATUS__OK
#define WARN PCD__CHECK__STATUS__WARN
#define FAIL PCD__CHECK__STATUS__FAIL

enum {
    MAX_CHECKS = 256,
    ID_WIDTH = 19,
    MESSAGE_COLUMN = sizeof "warn " + ID_WIDTH + 2,
};

static const char *const status_names[] = {[OK] = "ok", [WARN] = "warn", [FAIL] = "fail"};

struct host {
    const char *url; /* NULL for the default */
    GPtrArray *checks;
    bool has_answered;
};

struct visit {
    struct host hosts[MAX_HOSTS];
    size_t n_hosts;
    struct fleet *fleet;
    struct error misuse; /* with a cause if a --host makes no sense */
};

static void visit_free(struct visit *visit)
{
    if (!visit)
        return;
    for (size_t i = 0; i < visit->n_hosts; i++)
        g_ptr_array_unref(visit->hosts[i].checks);
    fleet_free(visit->fleet);
    g_free(visit);
}

DEFINE_OWNED(visit);

G_GNUC_PRINTF(5, 6)
static void add_check(struct host *host, const char *id, Pcd__Check__Status status,
                      const char *hint, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    Pcd__Check check = PCD__CHECK__INIT;
    check.id = (char *)id;
    check.status = status;
    check.message = message;
    check.hint = (char *)hint;
    g_ptr_array_add(host->checks, message_copy(&check.base));
}

/* ---- The way to pcd, which only the client can judge ---- */

static const struct socket_fault {
    int os_errno;
    Pcd__Check__Status status; /* where a private pcd stands in */
    const char *state;
    const char *hint;
} socket_faults[] = {
    {ENOENT, OK, "does not exist",
     "start pcd with that address in --listen, or leave out --host and PCD_HOST"},
    {EACCES, WARN, "is closed to this user",
     "run pcctl with sudo, or run `sudo usermod -aG pcd $USER` and log in again"},
    {ECONNREFUSED, WARN, "is stale, with nothing listening",
     "start pcd again, which replaces it; for the service, run `sudo systemctl restart "
     "pcd.socket`"},
};

static const struct socket_fault *socket_fault_of(int os_errno)
{
    for (size_t i = 0; i < COUNT_OF(socket_faults); i++)
        if (socket_faults[i].os_errno == os_errno)
            return &socket_faults[i];
    return NULL;
}

static void check_way_in(struct host *host, const struct carrier *carrier)
{
    const struct socket_fault *fault = socket_fault_of(carrier->socket_errno);
    if (!carrier->socket_errno)
        add_check(host, "socket", OK, "", "%s answers",
                  host->url ? host->url : carrier->socket_url);
    else if (fault && fault->status == OK)
        add_check(host, "socket", OK, "", "%s %s, so a private pcd runs with your rights",
                  WIRE_DEFAULT_ADDRESS, fault->state);
    else
        add_check(host, "socket", WARN, fault ? fault->hint : "pcd's log may say why",
                  "%s %s, so a private pcd runs with your rights", carrier->socket_url,
                  fault ? fault->state : "does not answer");
}

static void on_failure(void *context, size_t index, const struct error *err)
{
    struct visit *visit = context;
    struct host *host = &visit->hosts[index];
    bool is_unix = host->url && g_str_has_prefix(host->url, "unix:");
    const struct socket_fault *fault = is_unix ? socket_fault_of(err->os_errno) : NULL;
    if (err->kind == ERROR_USAGE && !host->has_answered)
        visit->misuse = *err;
    else if (fault && !host->has_answered)
        add_check(host, "socket", FAIL, fault->hint, "%s %s", host->url, fault->state);
    else if (!host->has_answered)
        add_check(host, "socket", FAIL, err->hint, "%s", err->cause);
    else if (err->kind == ERROR_UNSUPPORTED)
        add_check(host, "pcd", FAIL, "upgrade that pcd, and restart it",
                  "that pcd is too old to run checks, though it may profile well (%s)", err->cause);
    else
        add_check(host, "pcd", FAIL, err->hint, "%s", err->cause);
}

static bool on_frame(void *context, size_t index, Pcd__Frame *frame, G_GNUC_UNUSED struct frame raw,
                     struct error *err)
{
    struct visit *visit = context;
    struct host *host = &visit->hosts[index];
    if (!host->has_answered)
        check_way_in(host, link_carrier(fleet_link(visit->fleet, index)));
    host->has_answered = true;
    if (frame->body_case == PCD__FRAME__BODY_END && host->checks->len == 1)
        return error_set(err, ERROR_MALFORMED, 0, NULL, "pcd ran no checks");
    if (frame->body_case != PCD__FRAME__BODY_CHECK)
        return true;
    if (host->checks->len >= MAX_CHECKS)
        return error_set(err, ERROR_MALFORMED, 0, NULL, "pcd sent too many checks");
    if ((unsigned)frame->check->status >= COUNT_OF(status_names)) /* from a newer pcd */
        frame->check->status = WARN;
    g_ptr_array_add(host->checks, MOVE(frame->check));
    return true;
}

static struct visit *visit_hosts(const struct command_line *line)
{
    struct visit *visit = g_new0(struct visit, 1);
    visit->n_hosts = line->n_endpoints;
    for (size_t i = 0; i < visit->n_hosts; i++)
        visit->hosts[i] = (struct host){.url = line->endpoints[i].url,
                                        .checks = g_ptr_array_new_with_free_func(message_free)};
    visit->fleet = fleet_connect(line->endpoints, line->n_endpoints,
                                 (struct fleet_callbacks){on_frame, on_failure, visit});
    Pcd__DoctorRequest request = PCD__DOCTOR_REQUEST__INIT;
    fleet_ask(visit->fleet,
              &(Pcd__ClientFrame)WITH_BODY(pcd__client_frame, PCD__CLIENT_FRAME__BODY_DOCTOR,
                                           doctor, &request));
    return visit;
}

/* ---- Output ---- */

static unsigned count(const struct visit *visit, Pcd__Check__Status status)
{
    unsigned n = 0;
    for (size_t i = 0; i < visit->n_hosts; i++)
        for (guint j = 0; j < visit->hosts[i].checks->len; j++)
            n += ((const Pcd__Check *)visit->hosts[i].checks->pdata[j])->status == status;
    return n;
}

static void append_printable(GString *out, int width, const char *untrusted)
{
    g_autofree char *text = text_printable(untrusted);
    g_string_append_printf(out, "%-*s", width, text);
}

/* One cause often fails several checks, and its cure is spelt out once. */
static void write_fix(const GPtrArray *checks, const Pcd__Check *check, GString *out)
{
    const Pcd__Check *first = check;
    for (guint i = checks->len; i-- > 0;)
        if (!strcmp(((const Pcd__Check *)checks->pdata[i])->hint, check->hint))
            first = checks->pdata[i];
    g_string_append_printf(out, "%*sfix: %s", MESSAGE_COLUMN, "", first == check ? "" : "as for ");
    append_printable(out, 0, first == check ? check->hint : first->id);
    g_string_append_c(out, '\n');
}

static void write_text(const struct visit *visit, GString *out)
{
    for (size_t i = 0; i < visit->n_hosts; i++) {
        const struct host *host = &visit->hosts[i];
        if (visit->n_hosts > 1) {
            append_printable(out, 0, host->url);
            g_string_append_c(out, '\n');
        }
        for (guint j = 0; j < host->checks->len; j++) {
            const Pcd__Check *check = host->checks->pdata[j];
            g_string_append_printf(out, "%-4s  ", status_names[check->status]);
            append_printable(out, ID_WIDTH, check->id);
            g_string_append(out, "  ");
            append_printable(out, 0, check->message);
            g_string_append_c(out, '\n');
            if (*check->hint)
                write_fix(host->checks, check, out);
        }
        g_string_append_c(out, '\n');
    }
    unsigned failed = count(visit, FAIL);
    unsigned warned = count(visit, WARN);
    g_string_append_printf(out, "%u ok, %u warned, %u failed. %s\n", count(visit, OK), warned,
                           failed,
                           failed   ? "Start with the first failure."
                           : warned ? "Profiling works, within the limits above."
                                    : "Profiling works.");
}

static void write_json(const struct visit *visit, GString *out)
{
    json_t *checks = json_array();
    for (size_t i = 0; i < visit->n_hosts; i++) {
        for (guint j = 0; j < visit->hosts[i].checks->len; j++) {
            const Pcd__Check *check = visit->hosts[i].checks->pdata[j];
            json_array_append_new(checks, json_pack("{so so ss so so}", "host",
                                                    json_text_or_null(visit->hosts[i].url), "id",
                                                    json_text_or_null(check->id), "status",
                                                    status_names[check->status], "message",
                                                    json_text_or_null(check->message), "hint",
                                                    json_text_or_null(check->hint)));
        }
    }
    json_append(json_pack("{si so s[]}", "format_version", JSON_FORMAT_VERSION, "checks", checks,
                          "warnings"),
                JSON_INDENT(2), out);
}

static int examine(const struct command_line *line, bool as_json, struct error *err)
{
    OWNED(visit) visit = visit_hosts(line);
    *err = visit->misuse;
    if (*err->cause)
        return EXIT_USAGE;
    g_autoptr(GString) out = g_string_new(NULL);
    (as_json ? write_json : write_text)(visit, out);
    return output_print(out, err) && !count(visit, FAIL) ? EXIT_DONE : EXIT_FAILED;
}

int command_doctor(struct command_line *line, struct error *err)
{
    bool as_json = false;
    const struct flag_group groups[] = {{"Output", json_flags, &as_json}, {0}};
    if (!options_parse(line, groups, err))
        return EXIT_USAGE;
    if (line->operands[0]) {
        error_set(err, ERROR_USAGE, 0,
                  "`pcctl doctor` takes no target; --host says which pcd to ask",
                  "unexpected argument \"%s\"", line->operands[0]);
        return EXIT_USAGE;
    }
    return line->wants_help ? EXIT_DONE : examine(line, as_json, err);
}
