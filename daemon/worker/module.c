#include "worker/module.h"

#include <string.h>
#include <zlib.h>

#include "base/clock.h"
#include "ipc/bounds.h"

enum {
    END_BYTES = 4096
};

/* Of the first and last bytes, which hold the headers and the build ID. */
static uint32_t sum_ends(const struct module *module)
{
    uint8_t ends[2 * END_BYTES] = {0};
    off_t last = MAX(module->as_opened.st_size - END_BYTES, 0);
    bool is_read = pread(module->fd, ends, END_BYTES, 0) >= 0 &&
                   pread(module->fd, ends + END_BYTES, END_BYTES, last) >= 0;
    return is_read ? (uint32_t)crc32(0, ends, sizeof ends) : 0;
}

struct module *module_new(uint32_t id, Pcd__Module__Kind kind, const char *path, int fd,
                          const char *problem)
{
    struct module *module = g_new0(struct module, 1);
    module->id = id;
    module->n_references = 1;
    module->kind = kind;
    module->path = g_strdup(path);
    module->fd = fd;
    module->problem = g_strdup(problem);
    module->debug = NO_DEBUG_FILES;
    module->sites = g_ptr_array_new();
    if (fstat(fd, &module->as_opened) == 0 && kind == PCD__MODULE__KIND__FILE)
        module->sum_of_ends = sum_ends(module);
    char magic[SELFMAG];
    module->starts_like_elf = kind == PCD__MODULE__KIND__FILE &&
                              pread(fd, magic, SELFMAG, 0) == SELFMAG &&
                              memcmp(magic, ELFMAG, SELFMAG) == 0;
    return module;
}

struct module *module_ref(struct module *module)
{
    module->n_references++;
    return module;
}

void module_forget_sites(struct module *module)
{
    for (guint i = 0; i < module->sites->len; i++) {
        struct site *site = module->sites->pdata[i];
        site_name_free(site->name);
        g_free(site);
    }
    g_ptr_array_set_size(module->sites, 0);
    pair_map_clear(&module->site_numbers);
}

void module_unref(struct module *module)
{
    if (!module || --module->n_references)
        return;
    module_forget_sites(module);
    g_ptr_array_unref(module->sites);
    rule_book_free(module->rules);
    elf_image_free(module->image);
    debug_files_close(&module->debug);
    g_free(module->runtime_build);
    g_free(module->distribution);
    fd_close(&module->fd);
    g_free(module->problem);
    g_free(module->path);
    g_free(module);
}

static void give_up(struct module *module, const char *problem)
{
    rule_book_free(MOVE(module->rules));
    elf_image_free(MOVE(module->image));
    debug_files_close(&module->debug);
    fd_close(&module->fd);
    module->problem = g_strdup(problem);
}

/* Most mapped files are never sampled, and so never read. */
static void load(struct module *module, uint64_t offset)
{
    struct error err;
    bool is_first = !module->rules;
    if (is_first) {
        module->rules = rule_book_new(module->fd);
        module->image = elf_image_new(module->fd, &err);
    }
    bool is_open = rule_book_open(module->rules, offset, &err);
    bool has_changed = is_first && module_has_changed(module);
    if (!is_open || has_changed)
        give_up(module, has_changed ? FILE_OVERWRITTEN : err.cause);
}

struct site *module_site(struct module *module, uint64_t offset)
{
    uint32_t number = pair_map_get(&module->site_numbers, offset, 0);
    if (number)
        return module->sites->pdata[number - 1];

    if (module->kind == PCD__MODULE__KIND__FILE && module->fd >= 0 && !(offset & NAME_OF_DATA))
        load(module, offset);
    struct site *site = g_new0(struct site, 1);
    site->module = module;
    site->offset = offset;
    site->naming = module->fd >= 0 ? SITE_UNASKED : SITE_ANSWERED;
    g_ptr_array_add(module->sites, site);
    pair_map_put(&module->site_numbers, offset, 0, module->sites->len);
    return site;
}

const char *module_build_id(const struct module *module)
{
    return module->rules ? rule_book_build_id(module->rules) : NULL;
}

uint64_t module_address_of(const struct module *module, uint64_t offset)
{
    uint64_t address = 0;
    if (module->image && offset & NAME_OF_DATA)
        return offset & ~NAME_OF_DATA;
    if (module->image)
        elf_image_address_of(module->image, offset, &address);
    return address;
}

const struct elf_image *module_image(const struct module *module)
{
    return module->image;
}

struct site *module_variable(struct module *module, uint64_t address)
{
    const GElf_Phdr *segment;
    for (size_t i = 0; module->image && (segment = elf_image_segment(module->image, i)); i++)
        if (segment->p_flags & PF_W && address - segment->p_vaddr < segment->p_memsz)
            return module_site(module, address | NAME_OF_DATA);
    return NULL;
}

void module_check_older_than(struct module *module, uint64_t mapped_ns)
{
    /* The time of a write can be set, and that of a change cannot. But unlinking is a change. */
    const struct stat *file = &module->as_opened;
    struct timespec stamp = file->st_nlink ? file->st_ctim : file->st_mtim;
    uint64_t changed_ns = (uint64_t)stamp.tv_sec * NS_PER_S + (uint64_t)stamp.tv_nsec;
    /* A stamp from the future, as a file server may give, wraps round and counts as old. */
    uint64_t age_ns = clock_read_ns(CLOCK_REALTIME) - changed_ns;
    if (module->fd >= 0 && age_ns < clock_since(mapped_ns, clock_now_ns()))
        give_up(module, FILE_OVERWRITTEN);
}

static bool is_same_time(struct timespec a, struct timespec b)
{
    return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

bool module_has_changed(const struct module *module)
{
    const struct stat *then = &module->as_opened;
    struct stat now;
    if (module->kind != PCD__MODULE__KIND__FILE || fstat(module->fd, &now) < 0)
        return false;
    /* `cp -p` may keep the size and the time of writing. It moves the time of change, as does `mv`.
     */
    return now.st_size != then->st_size || !is_same_time(now.st_mtim, then->st_mtim) ||
           (!is_same_time(now.st_ctim, then->st_ctim) && sum_ends(module) != module->sum_of_ends);
}
