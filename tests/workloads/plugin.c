/* A library for `acts dlopen`. -DHOT=name names the function that it spends its time in. */
#include "spin.h"

#ifndef HOT
#define HOT plugin_hot
#endif

FRAME static void HOT(void)
{
    spin(1000000);
}

void plugin_run(void);

void plugin_run(void)
{
    HOT();
    STAY();
}
