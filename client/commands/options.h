/* options.h: a command's flags, from tables that also make its help. */
#pragma once

#include "transport/carrier.h"

enum {
    MAX_HOSTS = 256
};

struct flag {
    const char *name;
    char letter;       /* or 0 */
    const char *value; /* its placeholder in the help, or NULL for a switch */
    const char *help;
    bool (*set)(void *settings, const struct flag *flag, const char *value, struct error *err);
    int detail; /* for a `set` that serves several flags */
};

/* The last two members of a flag that only stores its value in a member of its settings, or only
 * sets a bool there. */
#define FLAG_TEXT(type, member) options_set_text, offsetof(type, member)
#define FLAG_SWITCH(type, member) options_set_switch, offsetof(type, member)
bool options_set_text(void *settings, const struct flag *flag, const char *value,
                      struct error *err);
bool options_set_switch(void *settings, const struct flag *flag, const char *value,
                        struct error *err);

struct flag_group {
    const char *title;
    const struct flag *flags; /* ended by one with no name */
    void *settings;
};

struct command_line {
    int argc;
    char **argv; /* argv[0] is the command's name */
    const char *usage;
    /* What options_parse finds: */
    struct endpoint endpoints[MAX_HOSTS];
    size_t n_endpoints; /* at least one */
    char **operands;    /* ended by NULL */
    bool wants_help;    /* it has been printed */
};

/* --json. Their settings are a bool. */
extern const struct flag json_flags[];

/* Also takes the general flags. `groups` is ended by one with no flags. */
bool options_parse(struct command_line *line, const struct flag_group *groups, struct error *err);

bool options_number(const struct flag *flag, const char *value, uint64_t least, uint64_t most,
                    uint64_t *number, struct error *err);
/* "500ms", "30s", "2m", "1h", or a bare number of seconds. */
bool options_duration(const char *value, uint64_t *duration_ns, struct error *err);

/* Adds to a comma-separated list of events, which lasts as long as the process. */
bool options_add_events(char **list, const char *value, struct error *err);

/* How many words the general flag that begins with this one takes up, or 0 if it begins none. */
int options_general_words(const char *word);
