/* kernel_layout.h: where the running kernel keeps the fields that the sampler reads, by its BTF.
 * libbpf's CO-RE would find them too, but takes longer over it than all else in a short recording:
 * it copies the whole BTF, and searches it once for each structure. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "ipc/live_sample.h"

/* Fills in the sampler's layout, and with `traces` that of the other programs too. */
bool kernel_layout_read(bool traces, struct live_settings *settings, struct error *err);

/* Fails if the BTF is damaged, or lacks a field. */
bool kernel_layout_parse(const uint8_t *btf, size_t size, bool traces,
                         struct live_settings *settings, struct error *err);
