/* service.h: what pcd has to do with systemd. The static build does without. */
#pragma once

#include "base/owned.h"

enum {
    SERVICE_FIRST_SOCKET = 3
};

/* The names of the sockets that were passed, from SERVICE_FIRST_SOCKET up, for g_strfreev. */
char **service_sockets(void);
/* As for sd_notify. */
void service_notify(const char *state);
/* 0 if there is no watchdog. */
uint64_t service_watchdog_us(void);
/* `fields` are "NAME=value", and end with NULL. */
bool service_journal(const char *const *fields);
