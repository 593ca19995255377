#include "worker/sampler.h"

#include <linux/perf_event.h>

#include "base/cursor.h"
#include "worker/unwind/unwinder.h"

enum {
    MAX_KERNEL_FRAMES = 512,
    MAX_USER_FRAMES = 32000, /* readers take stacks of up to 32,768 locations */
};

struct sampler {
    struct module_table *modules;
    struct live_control *control;
    struct site *frames[MAX_KERNEL_FRAMES + MAX_USER_FRAMES];
    uint64_t sps[MAX_USER_FRAMES];
};

struct sampler *sampler_new(struct module_table *modules, struct live_control *control)
{
    struct sampler *sampler = g_new(struct sampler, 1);
    sampler->modules = modules;
    sampler->control = control;
    return sampler;
}

void sampler_free(struct sampler *sampler)
{
    g_free(sampler);
}

/* Leaves in `user` the part of the chain that follows the kernel's own frames. */
static size_t walk_kernel(struct sampler *sampler, struct span chain, struct pointer_chain *user)
{
    size_t n_frames = 0;
    struct cursor c = cursor_over(chain.bytes, chain.size);
    while (c.left >= sizeof(uint64_t)) {
        uint64_t address = cursor_u64(&c);
        if (address == (uint64_t)PERF_CONTEXT_USER)
            break;
        if (address < (uint64_t)PERF_CONTEXT_MAX && n_frames < MAX_KERNEL_FRAMES) {
            bool is_return_address = n_frames > 0;
            sampler->frames[n_frames++] =
                module_site(module_table_kernel(sampler->modules), address - is_return_address);
        }
    }
    *user = (struct pointer_chain){c.at, c.left / sizeof(uint64_t)};
    return n_frames;
}

static struct unwind_code find_code(void *context, uint64_t address, enum arrival arrival)
{
    const struct process *process = context;
    struct site *site = address_space_find(process->space, address);
    if (!site)
        return (struct unwind_code){0};
    if (process->runtime && runtime_claims(process->runtime, site))
        return (struct unwind_code){.frame = site, .is_guided = true};
    struct rule_book *book = site->module->rules;
    if (!book)
        return (struct unwind_code){.frame = site, .has_unread_rules = site->module->problem};
    if (arrival == ARRIVAL_DOUBTED && !rule_book_may_return_after(book, site->offset, &site->memo))
        return (struct unwind_code){0};
    return (struct unwind_code){.frame = site,
                                .rule = rule_book_find(book, site->offset, arrival, &site->memo)};
}

static void *find_hidden(void *the_switch, void *caller, bool *is_exact)
{
    const struct site *from = the_switch;
    struct site *site = caller;
    struct rule_book *book = site->module == from->module ? site->module->rules : NULL;
    uint64_t offset =
        book ? rule_book_find_hidden(book, site->offset, from->offset, &site->memo) : 0;
    *is_exact = site->memo.hidden_is_exact;
    return offset ? module_site(site->module, offset) : NULL;
}

static enum guidance guide(void *process, struct guided_step *step)
{
    return runtime_guide(((struct process *)process)->runtime, step);
}

static void weave(struct runtime *runtime, const struct record *record, struct unwinder *unwinder,
                  struct sample *sample)
{
    struct woven_stack stack = {(struct site **)unwinder->frames, unwinder->sps, unwinder->n_frames,
                                MAX_USER_FRAMES, sample->walk};
    runtime_weave(runtime, record, &stack);
    unwinder->n_frames = stack.n_frames;
    sample->walk = stack.walk;
}

/* While exec builds an address space, and while exit tears one down, the kernel still reports user
 * registers. They belong to no code that is there. */
static bool has_user_stack(const struct record *record, const struct stack_memory *memory,
                           struct thread *thread)
{
    if (!record->sample.user.known)
        return false;
    uint64_t word;
    if (record->sample.in_kernel &&
        !stack_memory_read(memory, record->sample.user.value[REGISTER_SP], &word))
        return !thread->process->in_exec && !thread->has_exited;
    thread->process->in_exec = false;
    return true;
}

static void tune_window(const struct sampler *sampler, const struct record *record,
                        const struct sample *sample, uint64_t last_sp)
{
    struct process *process = sample->thread->process;
    uint8_t log2 = record->sample.window_log2;
    uint64_t used_bytes = last_sp - record->sample.user.value[REGISTER_SP];
    /* A walk that crossed to another stack says nothing of this one's depth. */
    stack_window_learn(&process->window, log2, used_bytes >> MIN(log2, 63) ? 0 : used_bytes,
                       sample->walk == PCD__WALK__WALK_CUT_COPY_ENDED);
    sampler->control->windows_log2[process->pid % LIVE_WINDOWS] = process->window.log2;
}

void sampler_walk(struct sampler *sampler, const struct record *record, bool hides_kernel,
                  struct sample *sample)
{
    sample->frames = sampler->frames;
    struct pointer_chain chain;
    sample->n_frames =
        walk_kernel(sampler, hides_kernel ? (struct span){0} : record->kernel_chain, &chain);
    sample->walk = PCD__WALK__WALK_NO_USER_STACK;
    struct stack_range ranges[LIVE_MAX_RUNS];
    const struct architecture *architecture = record->sample.architecture;
    /* Any architecture will do to find the leaf. */
    const struct architecture *walked = architecture ? architecture : &architecture_x86;
    struct stack_memory memory = {ranges, record_stack_ranges(record, ranges), walked->word_bytes};
    if (!has_user_stack(record, &memory, sample->thread))
        return;

    struct process *process = sample->thread->process;
    struct unwinder unwinder = {.architecture = walked,
                                .find = find_code,
                                .find_hidden = find_hidden,
                                .guide = guide,
                                .context = process,
                                .chain = chain,
                                .frames = (void **)&sampler->frames[sample->n_frames],
                                .sps = process->runtime ? sampler->sps : NULL,
                                .max_frames = architecture ? MAX_USER_FRAMES : 1};
    sample->walk = unwinder_walk(&unwinder, &record->sample.user, &memory);
    if (record->sample.window_log2)
        tune_window(sampler, record, sample, unwinder.last_sp);
    if (!architecture)
        sample->walk = PCD__WALK__WALK_CUT_UNSUPPORTED;
    else if (process->runtime && unwinder.n_frames)
        weave(process->runtime, record, &unwinder, sample);
    sample->n_frames += unwinder.n_frames;

    if (!unwinder.n_frames) {
        sampler->frames[sample->n_frames++] =
            module_site(module_table_unknown(sampler->modules), 0);
        process_table_doubt(process, record->time_ns);
    }
}
