#include "ipc/service.h"

#include <string.h>
#include <systemd/sd-daemon.h>
#include <systemd/sd-journal.h>

char **service_sockets(void)
{
    char **names = NULL;
    return sd_listen_fds_with_names(true, &names) > 0 ? names : g_new0(char *, 1);
}

void service_notify(const char *state)
{
    sd_notify(false, state);
}

uint64_t service_watchdog_us(void)
{
    uint64_t us = 0;
    return sd_watchdog_enabled(true, &us) > 0 ? us : 0;
}

bool service_journal(const char *const *fields)
{
    guint n_fields = g_strv_length((char **)fields);
    g_autofree struct iovec *vector = g_new(struct iovec, n_fields);
    for (guint i = 0; i < n_fields; i++)
        vector[i] = (struct iovec){(char *)fields[i], strlen(fields[i])};
    return sd_journal_sendv(vector, (int)n_fields) == 0;
}
