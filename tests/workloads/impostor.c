/* impostor.c: exports what CPython 3.11 does, with a thread whose frames are garbage that keeps
 * changing: loops, stray pointers, and code objects whose strings have any length. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "spin.h"

enum {
    N_WORDS = 1 << 17, /* which makes the file as large as an interpreter's */
    N_USED = 512,
};

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,cert-msc30-c,cert-msc50-cpp)
 */
const unsigned long Py_Version = 0x030b0000;
uint64_t _PyRuntime[8];
uint64_t PyCode_Type[8];
void PyEval_EvalCode(void);

static uint64_t heap[N_WORDS] = {1};

static uint64_t any_word(void)
{
    uint64_t choices[] = {(uintptr_t)&heap[rand() % N_USED],
                          (uintptr_t)&heap[rand() % N_USED],
                          (uintptr_t)PyCode_Type,
                          (uintptr_t)PyCode_Type,
                          (uint64_t)rand() * (uint64_t)rand(),
                          (uint64_t)rand() % 256};
    return choices[(size_t)rand() % (sizeof choices / sizeof *choices)];
}

FRAME void PyEval_EvalCode(void)
{
    static volatile uint64_t interpreter[4];
    static volatile uint64_t thread[24];
    static volatile uint64_t cframe[3];
    _PyRuntime[5] = interpreter[0] = (uintptr_t)interpreter;
    interpreter[2] = thread[1] = (uintptr_t)thread;
    thread[7] = cframe[2] = (uintptr_t)cframe;
    for (;;) {
        thread[19] = rand() % 8 ? pthread_self() : 0;
        cframe[1] = any_word();
        for (int i = 0; i < 16; i++)
            ((volatile uint64_t *)heap)[rand() % N_USED] = any_word();
        spin(20000);
    }
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,cert-msc30-c,cert-msc50-cpp)
 */

int main(void)
{
    puts("ready");
    fflush(stdout);
    PyEval_EvalCode();
}
