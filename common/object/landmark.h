/* landmark.h: short runs of hand-written code that are known by their bytes, because no table
 * describes them: where programs, threads and coroutines start, and where signal handlers return.
 */
#pragma once

#include "object/elf_image.h"
#include "object/unwind_rule.h"

/* A new rule, or NULL. With `is_return`, the address is one byte before a return address. */
struct unwind_rule *landmark_rule(const struct elf_image *image, uint64_t address, bool is_return);
