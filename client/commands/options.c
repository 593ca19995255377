#include "commands/options.h"

#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/quantity.h"
#include "base/text.h"

enum {
    FIRST_LONG_CODE = 256
};

struct bound_flag {
    const struct flag *flag;
    const struct flag_group *group;
};

bool options_set_text(void *settings, const struct flag *flag, const char *value,
                      G_GNUC_UNUSED struct error *err)
{
    G_STRUCT_MEMBER(const char *, settings, flag->detail) = value;
    return true;
}

bool options_set_switch(void *settings, const struct flag *flag, G_GNUC_UNUSED const char *value,
                        G_GNUC_UNUSED struct error *err)
{
    G_STRUCT_MEMBER(bool, settings, flag->detail) = true;
    return true;
}

static bool set_host(void *settings, G_GNUC_UNUSED const struct flag *flag, const char *value,
                     struct error *err)
{
    struct command_line *line = settings;
    if (line->n_endpoints == MAX_HOSTS)
        return error_set(err, ERROR_USAGE, 0, "`pcctl report` merges the profiles of several runs",
                         "there are more than %d hosts", MAX_HOSTS);
    line->endpoints[line->n_endpoints++].url = value;
    return true;
}

static void settle_endpoints(struct command_line *line)
{
    const char *from_environment = g_getenv("PCD_HOST");
    if (!line->n_endpoints && from_environment && *from_environment)
        line->endpoints[0].url = from_environment;
    line->n_endpoints = MAX(line->n_endpoints, 1);
    for (size_t i = 1; i < line->n_endpoints; i++) {
        const char *url = line->endpoints[i].url;
        line->endpoints[i] = line->endpoints[0];
        line->endpoints[i].url = url;
    }
}

static bool set_help(void *settings, G_GNUC_UNUSED const struct flag *flag,
                     G_GNUC_UNUSED const char *value, G_GNUC_UNUSED struct error *err)
{
    ((struct command_line *)settings)->wants_help = true;
    return true;
}

/* The credentials are kept with the first host until all are known. */
static const struct flag general_flags[] = {
    {"host", 0, "URL", "unix://, tcp://, ssh://, docker:// or kubectl://; repeatable", set_host, 0},
    {"tls-ca", 0, "FILE", "for tcp://: the certificate to trust",
     FLAG_TEXT(struct command_line, endpoints[0].tls_ca)},
    {"token-file", 0, "FILE", "for tcp://: the token to show",
     FLAG_TEXT(struct command_line, endpoints[0].token_file)},
    {"sudo", 0, NULL, "for ssh://: run the far end through sudo -n",
     FLAG_SWITCH(struct command_line, endpoints[0].sudo)},
    {"help", 'h', NULL, "print this help", set_help, 0},
    {0},
};

static void bind_group(GArray *all, const struct flag_group *group)
{
    for (const struct flag *flag = group->flags; flag->name; flag++)
        g_array_append_vals(all, &(struct bound_flag){flag, group}, 1);
}

static void print_help(const struct command_line *line, const GArray *all)
{
    printf("Usage: pcctl %s %s\n", line->argv[0], line->usage);
    for (guint i = 0; i < all->len; i++) {
        const struct bound_flag *bound = &g_array_index(all, struct bound_flag, i);
        const struct flag *flag = bound->flag;
        if (flag == bound->group->flags)
            printf("\n%s:\n", bound->group->title);
        g_autofree char *spelling =
            g_strdup_printf("--%s %s", flag->name, flag->value ? flag->value : "");
        printf(flag->letter ? "  -%c, " : "  %c   ", flag->letter ? flag->letter : ' ');
        printf("%-25s %s\n", spelling, flag->help);
    }
}

static bool refuse(const struct command_line *line, const GArray *all, int code, struct error *err)
{
    const char *word = line->argv[optind - 1];
    g_autofree char *typed = code == '?' && optopt && optopt < FIRST_LONG_CODE
                                 ? g_strdup_printf("-%c", optopt)
                                 : g_strndup(word, strcspn(word, "="));
    error_set(err, ERROR_USAGE, 0, NULL,
              code == ':'                 ? "%s needs a value"
              : optopt >= FIRST_LONG_CODE ? "%s takes no value"
                                          : "unknown flag %s",
              typed);
    struct text_guess guess = {.typed = typed + strspn(typed, "-")};
    for (guint i = 0; code == '?' && !optopt && i < all->len; i++)
        text_guess_consider(&guess, g_array_index(all, struct bound_flag, i).flag->name);
    return guess.best ? error_hint(err, "did you mean --%s?", guess.best)
                      : error_hint(err, "`pcctl %s --help` lists the flags", line->argv[0]);
}

static const struct bound_flag *find_flag(const GArray *all, int code)
{
    for (guint i = 0; i < all->len; i++) {
        const struct bound_flag *bound = &g_array_index(all, struct bound_flag, i);
        if (code == bound->flag->letter || code == FIRST_LONG_CODE + (int)i)
            return bound;
    }
    return NULL;
}

bool options_parse(struct command_line *line, const struct flag_group *groups, struct error *err)
{
    g_autoptr(GArray) all = g_array_new(false, false, sizeof(struct bound_flag));
    struct flag_group general = {"General", general_flags, line};
    for (; groups->flags; groups++)
        bind_group(all, groups);
    bind_group(all, &general);

    g_autofree struct option *options = g_new0(struct option, all->len + 1);
    g_autoptr(GString) letters = g_string_new(":");
    for (guint i = 0; i < all->len; i++) {
        const struct flag *flag = g_array_index(all, struct bound_flag, i).flag;
        options[i] =
            (struct option){flag->name, flag->value != NULL, NULL, FIRST_LONG_CODE + (int)i};
        if (flag->letter)
            g_string_append_printf(letters, "%c%s", flag->letter, flag->value ? ":" : "");
    }

    for (int code;
         (code = getopt_long(line->argc, line->argv, letters->str, options, NULL)) != -1;) {
        const struct bound_flag *bound = find_flag(all, code);
        if (!bound)
            return refuse(line, all, code, err);
        if (!bound->flag->set(bound->group->settings, bound->flag, optarg, err))
            return false;
    }
    line->operands = line->argv + optind;
    settle_endpoints(line);
    if (line->wants_help)
        print_help(line, all);
    return true;
}

bool options_number(const struct flag *flag, const char *value, uint64_t least, uint64_t most,
                    uint64_t *number, struct error *err)
{
    if (text_to_number(value, least, most, number))
        return true;
    error_set(err, ERROR_USAGE, 0, NULL, "\"%s\" is no value for --%s", value, flag->name);
    return error_hint(err, "give a whole number from %" PRIu64 " to %" PRIu64, least, most);
}

bool options_duration(const char *value, uint64_t *duration_ns, struct error *err)
{
    return quantity_duration(value, duration_ns) ||
           error_set(err, ERROR_USAGE, 0, "write it like 500ms, 30s or 2m; 0 means until Ctrl-C",
                     "\"%s\" is not a duration", value);
}

int options_general_words(const char *word)
{
    for (const struct flag *flag = general_flags; flag->name; flag++) {
        size_t length = strlen(flag->name);
        if (flag->set != set_help && g_str_has_prefix(word, "--") &&
            !strncmp(word + 2, flag->name, length) &&
            (!word[2 + length] || word[2 + length] == '='))
            return flag->value && !word[2 + length] ? 2 : 1;
    }
    return 0;
}

bool options_add_events(char **list, const char *value, struct error *err)
{
    g_autofree char *longer = g_strconcat(*list, **list ? "," : "", value, NULL);
    *list = (char *)g_intern_string(longer);
    return *value || error_set(err, ERROR_USAGE, 0, "leave out -e to have the events chosen",
                               "the event's name is empty");
}

const struct flag json_flags[] = {
    {"json", 0, NULL, "write JSON", options_set_switch, 0},
    {0},
};
