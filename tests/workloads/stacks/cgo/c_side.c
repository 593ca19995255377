/* c_side.c: the C half of a cgo program. */
#include "../chain.h"

void goBack(void);
void c_outer(int back);

FRAME static void c_hot(void)
{
    work(10000000);
}

FRAME void c_outer(int back)
{
    if (back)
        goBack();
    else
        c_hot();
    STAY();
}
