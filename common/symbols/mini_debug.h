/* mini_debug.h: MiniDebugInfo, a small ELF file of symbols that Fedora and its kin compress into a
 * stripped file. It leaves out what .dynsym has. */
#pragma once

#include "symbols/section_table.h"

struct mini_debug;
/* The table is not needed afterwards. The error's kind is ERROR_NOT_FOUND where there is none. */
struct mini_debug *mini_debug_new(const struct section_table *table, struct error *err);
void mini_debug_free(struct mini_debug *mini);
DEFINE_OWNED(mini_debug);

Elf *mini_debug_handle(const struct mini_debug *mini);
