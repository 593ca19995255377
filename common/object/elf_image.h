/* elf_image.h: an ELF file, and where its bytes are meant to be loaded. Use from one thread.
 * An "address" here is the file's own virtual address, before any load bias. */
#pragma once

#include <libelf.h>

#include "base/error.h"
#include "base/owned.h"

struct elf_image;
/* Borrows fd, which must outlive the image. */
struct elf_image *elf_image_new(int fd, struct error *err);
void elf_image_free(struct elf_image *image);
DEFINE_OWNED(elf_image);

Elf *elf_image_handle(const struct elf_image *image);
/* In hexadecimal, or NULL. */
const char *elf_image_build_id(const struct elf_image *image);
bool elf_image_is_x86_64(const struct elf_image *image);
/* Where the program starts, or 0. */
uint64_t elf_image_entry(const struct elf_image *image);

/* Reads what would be loaded at an address. */
bool elf_image_read(const struct elf_image *image, uint64_t address, void *bytes, size_t size);
bool elf_image_address_of(const struct elf_image *image, uint64_t offset, uint64_t *address);
