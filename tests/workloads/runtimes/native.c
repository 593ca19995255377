/* native.c: the native method of Acts.java. It needs none of JNI's types. */
#include "../spin.h"

void Java_Acts_outside(void);

FRAME static void native_spin(void)
{
    spin(2000000);
}

void Java_Acts_outside(void)
{
    native_spin();
    STAY();
}
