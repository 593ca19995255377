/* vdso.h: the code that the kernel maps into each process, as a file. These give -1 on failure. */
#pragma once

#include "base/error.h"

/* Ours, which is that of every 64-bit process. */
int vdso_copy_own(struct error *err);
/* That of this task, from its memory, which it may have written to. */
int vdso_copy_of(int proc_fd, struct error *err);
