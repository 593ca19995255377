/* invocation.h: the plugin's command line, parted into its own words and pcctl's. */
#pragma once

#include "base/error.h"
#include "base/owned.h"

/* The strings are borrowed from argv, and NULL where none was given. */
struct invocation {
    const char *command;
    const char *namespace;
    const char *context;
    const char *kubeconfig;
    const char *selector;
    const char *container;
    const char *node;
    const char *pcd_namespace;
    bool in_all_namespaces;
    bool wants_help;
    GPtrArray *pods;   /* their names */
    GPtrArray *passed; /* to pcctl */
};

/* Clear it afterwards, whatever the outcome. */
bool invocation_parse(struct invocation *invocation, char **argv, struct error *err);
void invocation_clear(struct invocation *invocation);

/* Whether the command is about nodes, and takes no target. */
bool invocation_is_about_nodes(const struct invocation *invocation);
bool invocation_passes(const struct invocation *invocation, const char *word);

extern const char invocation_help[];
