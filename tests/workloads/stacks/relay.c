/* relay.c: a library that needs no loader, so that its code can be mapped from anywhere. */
#include "chain.h"

void relay(void (*next)(void));

FRAME void relay(void (*next)(void))
{
    next();
    STAY();
}
