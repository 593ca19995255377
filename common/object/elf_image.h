/* elf_image.h: an ELF file, and where its bytes are meant to be loaded. Use from one thread.
 * An "address" here is the file's own virtual address, before any load bias. An "offset" counts
 * from the start of the descriptor's file, even for an image that lies inside another file. */
#pragma once

#include <elfutils/libdw.h>
#include <gelf.h>

#include "base/error.h"
#include "base/owned.h"
#include "object/architecture.h"

enum {
    /* The most that is read into memory as one piece. */
    ELF_MAX_TABLE_BYTES = 128 << 20,
};

struct elf_image;
/* Borrows fd, which must outlive the image. */
struct elf_image *elf_image_new(int fd, struct error *err);
/* The image whose code is at `offset` of a file that holds it uncompressed, as an APK does. */
struct elf_image *elf_image_new_around(int fd, uint64_t offset, struct error *err);
/* Keeps what has been read of it in memory, until one more elf_image_free. */
struct elf_image *elf_image_hold(const struct elf_image *image);
void elf_image_free(struct elf_image *image);
DEFINE_OWNED(elf_image);

Elf *elf_image_handle(const struct elf_image *image);
/* In hexadecimal, or NULL. */
const char *elf_image_build_id(const struct elf_image *image);
/* NULL for one that pcd cannot unwind. */
const struct architecture *elf_image_architecture(const struct elf_image *image);
/* Where the program starts, or 0. */
uint64_t elf_image_entry(const struct elf_image *image);
/* The loaded segments, and NULL after the last. */
const GElf_Phdr *elf_image_segment(const struct elf_image *image, size_t index);
/* NULL if there is none of this name with bytes in the file. */
Elf_Scn *elf_image_section(const struct elf_image *image, const char *name, GElf_Shdr *header);
/* Whether a table of this size may be read into memory, and kept as long as the image. */
bool elf_image_make_room(const struct elf_image *image, uint64_t size);
/* For dwarf_cfi_end. NULL if there is none, or it is too large. */
Dwarf_CFI *elf_image_open_eh_frame(const struct elf_image *image);

/* Reads what would be loaded at an address. */
bool elf_image_read(const struct elf_image *image, uint64_t address, void *bytes, size_t size);
/* The same, but stops at the end of the segment, and gives the number of bytes read. */
size_t elf_image_read_some(const struct elf_image *image, uint64_t address, void *bytes,
                           size_t size);
/* How far an address is from the start of its segment. */
uint64_t elf_image_bytes_before(const struct elf_image *image, uint64_t address);
bool elf_image_address_of(const struct elf_image *image, uint64_t offset, uint64_t *address);
bool elf_image_offset_of(const struct elf_image *image, uint64_t address, uint64_t *offset);
/* Whether an executable segment holds this offset. */
bool elf_image_has_code_at(const struct elf_image *image, uint64_t offset);
/* Reads up to the end of that segment, and gives the number of bytes read: 0 outside one. */
size_t elf_image_read_code(const struct elf_image *image, uint64_t offset, void *bytes,
                           size_t size);
