/* kernel_symbols.h: the kernel's functions, from the text of /proc/kallsyms. */
#pragma once

#include "base/error.h"
#include "base/owned.h"

#define KERNEL_SYMBOLS_HIDDEN "the kernel hides its symbols' addresses"

struct kernel_symbols;
/* Reads fd from its start, then and later, so nothing else may move its offset. Fails if the kernel
 * hides its addresses. */
struct kernel_symbols *kernel_symbols_new(int fd, struct error *err);
void kernel_symbols_free(struct kernel_symbols *symbols);
DEFINE_OWNED(kernel_symbols);

/* NULL for an address in no known function. */
const char *kernel_symbols_find(struct kernel_symbols *symbols, uint64_t address);
