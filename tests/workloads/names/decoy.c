/* A library for `acts dlopen`, whose hot function lies between two exported ones. */
#include "../spin.h"

void decoy(void);
void plugin_run(void);

void decoy(void)
{
}

static void hot(void)
{
    spin(1000000);
}

void plugin_run(void)
{
    hot();
}
