#include "namer/name_reply.h"

#include <string.h>

#include "ipc/bounds.h"
#include "symbols/source_frame.h"

enum {
    MAX_ANSWER_BYTES = 64 << 10,
    FRAMING_BYTES = 48, /* more than the numbers and tags of any one message */
};

G_STATIC_ASSERT(2 * MAX_ANSWER_BYTES + 2 * LIMIT_NAME_BYTES < CHANNEL_MAX_BYTES);

struct name_reply {
    GPtrArray *namings;
    GPtrArray *code;
    GPtrArray *parts; /* all that they point to */
    size_t bytes;
};

struct name_reply *name_reply_new(void)
{
    struct name_reply *reply = g_new0(struct name_reply, 1);
    reply->namings = g_ptr_array_new_with_free_func(g_free);
    reply->code = g_ptr_array_new_with_free_func(message_free);
    reply->parts = g_ptr_array_new_with_free_func(g_free);
    return reply;
}

void name_reply_free(struct name_reply *reply)
{
    if (!reply)
        return;
    g_ptr_array_unref(reply->namings);
    g_ptr_array_unref(reply->code);
    g_ptr_array_unref(reply->parts);
    g_free(reply);
}

bool name_reply_is_full(const struct name_reply *reply)
{
    return reply->bytes > MAX_ANSWER_BYTES;
}

static char *text_for_the_wire(const char *text)
{
    char *valid = g_utf8_make_valid(text ? text : "", -1);
    if (strlen(valid) > LIMIT_NAME_BYTES) {
        static const char ellipsis[] = "…";
        char *cut = g_utf8_find_prev_char(valid, valid + LIMIT_NAME_BYTES - sizeof ellipsis);
        memcpy(cut, ellipsis, sizeof ellipsis);
    }
    return valid;
}

static void *keep(struct name_reply *reply, void *part)
{
    g_ptr_array_add(reply->parts, part);
    return part;
}

void name_reply_add(struct name_reply *reply, const GArray *frames, uint64_t function_offset,
                    const Ipc__Piece *piece)
{
    Ipc__SourceLine **lines = keep(reply, g_new(Ipc__SourceLine *, frames->len + 1));
    size_t bytes = FRAMING_BYTES;
    /* From the outside in: what is left without the innermost calls is still true. */
    size_t first = frames->len;
    for (; first > 0; first--) {
        const struct source_frame *frame = &g_array_index(frames, struct source_frame, first - 1);
        Ipc__SourceLine line = IPC__SOURCE_LINE__INIT;
        line.function = keep(reply, text_for_the_wire(frame->function));
        line.file = keep(reply, text_for_the_wire(frame->file));
        line.line = frame->line;
        line.start_line = frame->start_line;
        size_t more = strlen(line.function) + strlen(line.file) + FRAMING_BYTES;
        if (bytes + more > MAX_ANSWER_BYTES)
            break;
        bytes += more;
        lines[first - 1] = keep(reply, g_memdup2(&line, sizeof line));
    }
    Ipc__Naming naming = IPC__NAMING__INIT;
    naming.lines = lines + first;
    naming.n_lines = frames->len - first;
    naming.function_offset = function_offset;
    naming.piece = piece && piece->size ? keep(reply, g_memdup2(piece, sizeof *piece)) : NULL;
    g_ptr_array_add(reply->namings, g_memdup2(&naming, sizeof naming));
    reply->bytes += bytes;
}

void name_reply_add_code(struct name_reply *reply, Ipc__PieceCode *code)
{
    g_ptr_array_add(reply->code, code);
    reply->bytes += ipc__piece_code__get_packed_size(code) + FRAMING_BYTES;
}

bool name_reply_send(const struct name_reply *reply, const char *problem, int channel,
                     struct error *err)
{
    g_autofree char *valid = text_for_the_wire(problem);
    Ipc__NameReply message = IPC__NAME_REPLY__INIT;
    message.namings = (Ipc__Naming **)reply->namings->pdata;
    message.n_namings = reply->namings->len;
    message.code = (Ipc__PieceCode **)reply->code->pdata;
    message.n_code = reply->code->len;
    message.problem = valid;
    return channel_send(channel, &message.base, NULL, 0, err);
}
