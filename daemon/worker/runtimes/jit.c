#include "worker/runtimes/jit.h"

#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "worker/runtimes/jit_file.h"

enum {
    /* The wait before a first map is sought again doubles from the first of these to the second. */
    FIRST_RETRY_MS = 50,
    LAST_RETRY_MS = 3200,
};

struct source {
    struct jit_file file;
    struct jit_map *map; /* NULL until the file is first read */
    bool is_current;
    bool has_told_of_rejects;
};

struct jit {
    struct subject *subject;
    struct source dump; /* which is preferred, for its times */
    struct source perf_map;
    uint64_t dump_inode;
    uint64_t look;
    uint64_t retry_ns;
    uint64_t retry_ms;
};

struct jit *jit_new(struct subject *subject)
{
    struct jit *jit = g_new0(struct jit, 1);
    jit->subject = subject;
    jit->dump.file.fd = jit->perf_map.file.fd = -1;
    return jit;
}

static void forget_source(struct source *source)
{
    jit_map_free(source->map);
    *source = (struct source){.file.fd = source->file.fd};
}

void jit_forget(struct jit *jit)
{
    forget_source(&jit->dump);
    forget_source(&jit->perf_map);
    jit->look = 0;
}

void jit_free(struct jit *jit)
{
    if (!jit)
        return;
    jit_forget(jit);
    fd_close(&jit->dump.file.fd);
    fd_close(&jit->perf_map.file.fd);
    g_free(jit);
}

bool jit_is_dump_path(const char *path)
{
    const char *base = strrchr(path, '/');
    return base && g_str_has_prefix(base, "/jit-") && strstr(base, ".dump");
}

/* What is known stays, since code outlives the file that told of it. */
static void replace_file(struct source *source, int fd)
{
    fd_close(&source->file.fd);
    source->file = (struct jit_file){.fd = fd, .read_ns = source->file.read_ns};
}

void jit_note_dump(struct jit *jit, const struct sighting *seen)
{
    if (jit->dump_inode == seen->mapping->inode)
        return;
    Ipc__Query query = module_table_query(seen, seen->path);
    struct error err;
    int fd = broker_link_open(jit->subject->workshop->broker, &query, &err);
    if (fd < 0) {
        workshop_warn(jit->subject->workshop, "", "a jitdump cannot be read: %s", err.cause);
        return;
    }
    jit->dump_inode = seen->mapping->inode;
    replace_file(&jit->dump, fd);
}

static void seek_perf_map(struct jit *jit, uint64_t now_ns)
{
    struct stat status;
    /* A map that was removed still gives names, so its successor is sought in every look. */
    if (fstat(jit->perf_map.file.fd, &status) == 0 ? status.st_nlink > 0 : now_ns < jit->retry_ns)
        return;
    jit->retry_ms = CLAMP(jit->retry_ms * 2, FIRST_RETRY_MS, LAST_RETRY_MS);
    jit->retry_ns = now_ns + jit->retry_ms * NS_PER_MS;
    Ipc__Query query = IPC__QUERY__INIT;
    query.kind = IPC__QUERY__KIND__PERF_MAP;
    struct error err;
    int fd = -1;
    OWNED_MESSAGE(Ipc__Answer) answer = subject_ask(jit->subject, &query, &fd, &err);
    if (answer)
        replace_file(&jit->perf_map, fd);
    else if (err.kind != ERROR_NOT_FOUND)
        workshop_warn(jit->subject->workshop, err.hint, "a perf map was not read: %s", err.cause);
}

static void catch_up(struct workshop *workshop, struct source *source, jit_parse_fn *parse,
                     const char *title)
{
    struct jit_file *file = &source->file;
    if (file->fd < 0)
        return;
    if (!source->map)
        source->map = jit_map_new(workshop->glossary);
    uint64_t offset = file->offset;
    source->is_current = jit_file_catch_up(file, parse, source->map, workshop->cache,
                                           memory_cache_look(workshop->cache));
    if (file->offset != offset || !source->is_current)
        workshop_note_change(workshop, CODE_ADDED);
    if (file->n_rejected && !source->has_told_of_rejects)
        workshop_warn(workshop, "",
                      "%s has %" PRIu64 " entries that make no sense, and were left out", title,
                      file->n_rejected);
    source->has_told_of_rejects = file->n_rejected;
    if (file->was_skipped)
        workshop_warn(workshop, "a jitdump has no such limit",
                      "%s is so long that only its end was read, and older code has no names",
                      title);
}

static struct site *find_in(const struct source *source, uint64_t address, uint64_t time_ns)
{
    return source->is_current ? jit_map_find(source->map, address, time_ns) : NULL;
}

/* CPython's trampolines keep no frame pointer before 3.14. They are `sub $8, %rsp; call *%rcx`. */
static bool steps_over_trampoline(const struct site *site, struct guided_step *step)
{
    const struct registers *here = step->registers;
    uint64_t sp = here->value[REGISTER_SP];
    uint64_t word;
    uint64_t fp;
    if (step->unwinder->architecture != &architecture_x86_64 || step->is_exact ||
        !g_str_has_prefix(site->name->lines[0].function, "py::") ||
        !stack_memory_read(step->memory, sp + sizeof word, &word))
        return false;
    step->caller = *here;
    if (registers_get(here, REGISTER_FP, &fp) && fp == sp &&
        stack_memory_read(step->memory, sp, &fp))
        registers_set(&step->caller, REGISTER_FP, fp);
    registers_set(&step->caller, REGISTER_PC, word);
    registers_set(&step->caller, REGISTER_SP, sp + 2 * sizeof word);
    return true;
}

enum guidance jit_guide(struct jit *jit, struct guided_step *step)
{
    struct workshop *workshop = jit->subject->workshop;
    uint64_t look = memory_cache_look(workshop->cache);
    if (jit->look != look) {
        jit->look = look;
        seek_perf_map(jit, look);
        catch_up(workshop, &jit->dump, jit_dump_parse, "a jitdump");
        catch_up(workshop, &jit->perf_map, perf_map_parse, "a perf map");
    }
    uint64_t address = step->registers->value[REGISTER_PC] - !step->is_exact;
    struct site *site = find_in(&jit->dump, address, jit->subject->time_ns);
    /* A map's times are too rough to settle what a jitdump has left open. */
    if (!site && !jit->dump.file.offset)
        site = find_in(&jit->perf_map, address, jit->subject->time_ns);
    if (!site)
        return GUIDANCE_NONE;
    guided_step_add(step, site);
    return steps_over_trampoline(site, step) ? GUIDANCE_CALLER : GUIDANCE_NONE;
}
