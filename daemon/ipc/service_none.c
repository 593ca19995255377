#include "ipc/service.h"

char **service_sockets(void)
{
    return g_new0(char *, 1);
}

void service_notify(G_GNUC_UNUSED const char *state)
{
}

uint64_t service_watchdog_us(void)
{
    return 0;
}

bool service_journal(G_GNUC_UNUSED const char *const *fields)
{
    return false;
}
