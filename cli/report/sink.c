#include "cli/report/sink.h"

#include "cli/memory.h"

#include <stdlib.h>
#include <string.h>

struct gg_sink gg_sink_open(FILE *out, bool is_in_html)
{
    const size_t size = (size_t)2 * GG_SINK_ROOM;
    return (struct gg_sink){{.text = gg_needed(malloc(size)), .size = size}, out, is_in_html};
}

static void write_out(const struct gg_sink *sink, size_t size)
{
    const char *text = sink->json.text, *end = text + size, *angle;
    for (; sink->is_in_html && (angle = memchr(text, '<', (size_t)(end - text)));
         text = angle + 1) {
        fwrite(text, 1, (size_t)(angle - text), sink->out);
        fputs("\\u003c", sink->out);
    }
    fwrite(text, 1, (size_t)(end - text), sink->out);
}

/* The last byte stays, since it tells the writer whether a comma is due. */
struct gg_json *gg_sink_room(struct gg_sink *sink)
{
    struct gg_json *json = &sink->json;
    if (json->used > GG_SINK_ROOM) {
        write_out(sink, json->used - 1);
        json->text[0] = json->text[json->used - 1];
        json->used = 1;
    }
    return json;
}

void gg_sink_close(struct gg_sink *sink)
{
    write_out(sink, sink->json.used);
    fputc('\n', sink->out);
    free(sink->json.text);
}
