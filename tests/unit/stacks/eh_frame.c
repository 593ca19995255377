#include "own_code.h"

#include "object/eh_frame.h"

#include <sys/mman.h>

static const char marker;

/* A copy of this program, with the last byte of its .eh_frame changed by so much. */
static struct own_code *copy_of_self(uint8_t change)
{
    OWNED(own_code) self = own_code_at(&marker);
    GElf_Shdr header;
    assert_non_null(elf_image_section(self->image, ".eh_frame", &header));
    g_autofree char *bytes = NULL;
    size_t size = 0;
    assert_true(g_file_get_contents("/proc/self/exe", &bytes, &size, NULL));
    ((uint8_t *)bytes)[header.sh_offset + header.sh_size - 1] += change;
    struct own_code *copy = g_new0(struct own_code, 1);
    copy->fd = memfd_create("copy", MFD_CLOEXEC);
    assert_int_equal(write(copy->fd, bytes, size), size);
    copy->image = elf_image_new(copy->fd, &(struct error){0});
    copy->address = elf_image_entry(copy->image);
    return copy;
}

TEST(twin_shares_the_table_and_keeps_it_when_the_first_file_has_gone)
{
    struct own_code *first = copy_of_self(0);
    OWNED(own_code) twin = copy_of_self(0);
    struct eh_frame *firsts = eh_frame_new(first->image);
    OWNED(eh_frame) twins = eh_frame_new(twin->image);
    assert_ptr_equal(firsts, twins);
    eh_frame_free(firsts);
    own_code_free(first);
    g_autofree Dwarf_Frame *frame = NULL;
    assert_int_equal(dwarf_cfi_addrframe(eh_frame_handle(twins), twin->address, &frame), 0);
}

TEST(file_with_the_same_build_id_and_one_other_byte_has_its_own)
{
    OWNED(own_code) forged = copy_of_self(1);
    OWNED(own_code) real = copy_of_self(0);
    OWNED(eh_frame) forgeds = eh_frame_new(forged->image);
    OWNED(eh_frame) reals = eh_frame_new(real->image);
    assert_non_null(forgeds);
    assert_ptr_not_equal(forgeds, reals);
}
