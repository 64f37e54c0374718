/* One file with no outside references: page.html, with its style, data and script inside. */
#include "cli/report/timeline.h"
#include "cli/report/views.h"

/* With the timeline's own limit, these keep any page under 5 MiB. */
enum { MOST_KERNELS = 300, MOST_PROCESSES = 48, TEXT_ROOM = 256 };

#define EMBED(symbol, path)                                                       \
    __asm__(".pushsection .rodata\n" #symbol ":\n.incbin \"" path "\"\n.byte 0\n" \
            ".popsection\n");                                                     \
    extern const char symbol[] /* NOLINT(bugprone-macro-parentheses): a declarator */

EMBED(gg_page_html, "cli/report/page.html");
EMBED(gg_page_css, "cli/report/page.css");
EMBED(gg_page_js, "cli/report/page.js");

void gg_write_page(const struct gg_analysis *analysis, FILE *out)
{
    fprintf(out, "%s<style>\n%s</style>\n<script id=\"data\" type=\"application/json\">",
            gg_page_html, gg_page_css);
    struct gg_sink sink = gg_sink_open(out, true);
    gg_json_open(&sink.json, NULL, '{');
    gg_put_analysis(analysis, &sink,
                    (struct gg_json_limits){MOST_KERNELS, MOST_PROCESSES, TEXT_ROOM});
    gg_timeline_write(analysis->timeline, &sink);
    gg_json_close(&sink.json, '}');
    gg_sink_close(&sink);
    fprintf(out, "</script>\n<script>\n%s</script>\n", gg_page_js);
}
