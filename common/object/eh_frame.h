/* eh_frame.h: an image's .eh_frame, as libdw has read it. Images whose tables are the same, byte
 * for byte, have one between them, as do the replicas of a service. Use from one thread. */
#pragma once

#include "object/elf_image.h"

struct eh_frame;
/* NULL if it has none, or that is too large. It may outlive the image's descriptor. */
struct eh_frame *eh_frame_new(const struct elf_image *image);
void eh_frame_free(struct eh_frame *frames);
DEFINE_OWNED(eh_frame);

Dwarf_CFI *eh_frame_handle(const struct eh_frame *frames);
