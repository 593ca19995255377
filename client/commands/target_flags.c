#include "commands/target_flags.h"

#include "terminal/wording.h"

static Pcd__Selector *add_selector(Pcd__RecordRequest *request, const struct flag *flag)
{
    Pcd__Selector *selector = g_new(Pcd__Selector, 1);
    pcd__selector__init(selector);
    selector->kind = flag->detail;
    request->targets = g_renew(Pcd__Selector *, request->targets, request->n_targets + 1);
    request->targets[request->n_targets++] = selector;
    return selector;
}

static bool add_named(void *request, const struct flag *flag, const char *value,
                      G_GNUC_UNUSED struct error *err)
{
    add_selector(request, flag)->text = value ? (char *)value : "";
    return true;
}

static bool set_pid(const struct flag *flag, const char *value, uint32_t *pid, struct error *err)
{
    uint64_t number = 0;
    bool ok = options_number(flag, value, 1, INT32_MAX, &number, err);
    *pid = (uint32_t)number;
    return ok;
}

static bool add_numbered(void *request, const struct flag *flag, const char *value,
                         struct error *err)
{
    return set_pid(flag, value, &add_selector(request, flag)->pid, err);
}

static bool set_container_pid(void *settings, const struct flag *flag, const char *value,
                              struct error *err)
{
    Pcd__RecordRequest *request = settings;
    if (request->container_pid)
        return error_set(err, ERROR_USAGE, 0, "--pid can be repeated, with the host's numbers",
                         "--container-pid was given twice");
    return set_pid(flag, value, &request->container_pid, err);
}

static bool set_no_inherit(void *request, G_GNUC_UNUSED const struct flag *flag,
                           G_GNUC_UNUSED const char *value, G_GNUC_UNUSED struct error *err)
{
    ((Pcd__RecordRequest *)request)->no_inherit = true;
    return true;
}

static bool set_wait(void *request, G_GNUC_UNUSED const struct flag *flag,
                     G_GNUC_UNUSED const char *value, G_GNUC_UNUSED struct error *err)
{
    ((Pcd__RecordRequest *)request)->wait = true;
    return true;
}

const struct flag target_flags[] = {
    {"container", 'c', "NAME", "a container, by name, ID or ID prefix", add_named,
     PCD__SELECTOR__KIND__CONTAINER},
    {"label", 0, "KEY=VALUE", "containers with all of these labels, later ones too", add_named,
     PCD__SELECTOR__KIND__LABEL},
    {"service", 0, "[PROJECT/]NAME", "a Compose service's containers, later ones too", add_named,
     PCD__SELECTOR__KIND__SERVICE},
    {"pod", 0, "[NAMESPACE/]NAME", "a Kubernetes pod's containers, later ones too", add_named,
     PCD__SELECTOR__KIND__POD},
    {"all", 0, NULL, "every container, later ones too", add_named, PCD__SELECTOR__KIND__ALL},
    {"self", 0, NULL, "the caller's own container", add_named, PCD__SELECTOR__KIND__SELF},
    {"container-of", 0, "PID", "the container that holds this process", add_numbered,
     PCD__SELECTOR__KIND__CONTAINER_OF},
    {"cgroup", 0, "PATH", "a cgroup and those below it", add_named, PCD__SELECTOR__KIND__CGROUP},
    {"unit", 0, "NAME", "a systemd unit", add_named, PCD__SELECTOR__KIND__UNIT},
    {"pid", 'p', "N", "a process, with its threads and descendants", add_numbered,
     PCD__SELECTOR__KIND__PID},
    {"tid", 't', "N", "one thread", add_numbered, PCD__SELECTOR__KIND__TID},
    {"container-pid", 0, "N", "narrow --container to a process, by its PID inside",
     set_container_pid, 0},
    {"no-inherit", 'i', NULL, "leave out child processes", set_no_inherit, 0},
    {"wait", 0, NULL, "begin at the container's next start", set_wait, 0},
    {0},
};

void target_flags_clear(Pcd__RecordRequest *request)
{
    for (size_t i = 0; i < request->n_targets; i++)
        g_free(request->targets[i]);
    g_free(request->targets);
}

bool target_flags_check(const struct command_line *line, const Pcd__RecordRequest *request,
                        const char *verb, struct error *err)
{
    if (line->operands[0]) {
        g_autofree char *word = wording_shell_word(line->operands[0]);
        error_set(err, ERROR_USAGE, 0, NULL, "unexpected argument \"%s\"", line->operands[0]);
        return error_hint(err, "a target needs its flag, as in --container %s or --pid N", word);
    }
    return request->n_targets || request->command ||
           error_set(err, ERROR_USAGE, 0,
                     "name one, as with --container NAME; `pcctl ps` lists them",
                     "nothing to %s was named", verb);
}

char *target_flags_words(const Pcd__RecordRequest *request)
{
    GString *words = g_string_new(NULL);
    for (size_t i = 0; i < request->n_targets; i++) {
        const Pcd__Selector *selector = request->targets[i];
        const struct flag *flag = target_flags;
        while (flag->detail != (int)selector->kind)
            flag++;
        g_autofree char *value = selector->pid ? g_strdup_printf("%u", selector->pid)
                                               : wording_shell_word(selector->text);
        if (flag->letter)
            g_string_append_printf(words, " -%c %s", flag->letter, value);
        else
            g_string_append_printf(words, " --%s%s%s", flag->name, flag->value ? " " : "",
                                   flag->value ? value : "");
    }
    if (request->container_pid)
        g_string_append_printf(words, " --container-pid %u", request->container_pid);
    if (request->no_inherit)
        g_string_append(words, " --no-inherit");
    return g_string_free(words, false);
}
