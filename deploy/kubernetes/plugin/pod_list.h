/* pod_list.h: reads what `kubectl get pods -o json` prints. */
#pragma once

#include "base/error.h"
#include "base/owned.h"

/* What is missing reads as empty. Names have been checked, and can go into a URL or a flag. */
struct pod {
    char *name;
    char *namespace;
    char *node;
    char *standing;   /* its phase, and the reason if there is one, for people */
    GStrv containers; /* of every kind */
    GStrv running;    /* those of them that are */
};

/* An array that owns its pods. The text is one pod, or a list of them. */
GPtrArray *pod_list_parse(const char *text, struct error *err);
/* Adds a pod that is known by name alone. */
void pod_list_add(GPtrArray *pods, const char *namespace, const char *name, const char *node);
GPtrArray *pod_list_new(void);
