#include "report/wording.h"

#include "host/append.h"
#include "policy/spelling.h"
#include "report/packages.h"
#include "report/quote.h"
#include "report/text.h"

#include <string.h>

enum { MOST_DETAIL_LINES = 40, LINE_SIZE = 512 };

static const struct cause {
    const char *name;
    enum gg_weight weight;
    const char *what, *evidence, *fix;
} causes[GG_CAUSE_COUNT] = {
#define GG_CAUSE(name, ...) [GG_##name] = {#name, __VA_ARGS__},
#include "host/setup/causes.def"
#undef GG_CAUSE
};

static const struct {
    const char *name, *words[2];
} terms[] = {
    {"group", {[GG_OPENCL] = "work-group", [GG_CUDA] = "block"}},
    {"item", {[GG_OPENCL] = "work-item", [GG_CUDA] = "thread"}},
    {"local", {[GG_OPENCL] = "local", [GG_CUDA] = "shared"}},
};

struct speaker {
    const struct gg_finding *finding;
    enum gg_api api;
    enum gg_distribution distribution;
};

static const char *value_of(const struct speaker *speaker, const char *name)
{
    if (*name >= '1' && *name < '1' + GG_FACTS)
        return speaker->finding->facts[*name - '1'];
    for (size_t i = 0; i < sizeof terms / sizeof *terms; i++)
        if (!strcmp(terms[i].name, name))
            return terms[i].words[speaker->api];
    return name;
}

static void append_field(char *text, size_t size, const struct speaker *speaker, const char *field)
{
    if (*field == '\'')
        gg_append_quoted(text, size, value_of(speaker, field + 1));
    else if (*field == '+')
        gg_append(text, size, "%s",
                  gg_install_command(value_of(speaker, field + 1), speaker->distribution));
    else
        gg_append(text, size, "%s", value_of(speaker, field));
}

static void expand(char *text, size_t size, const struct speaker *speaker, const char *form)
{
    while (*form) {
        char field[32] = "";
        bool is_field = *form == '{';
        size_t length = strcspn(form, is_field ? "}" : "{");
        if (is_field) {
            GG_APPEND(field, "%.*s", (int)length - 1, form + 1);
            append_field(text, size, speaker, field);
        } else {
            gg_append(text, size, "%.*s", (int)length, form);
        }
        form += length + is_field;
    }
}

enum gg_weight gg_weight_of(enum gg_cause cause)
{
    return causes[cause].weight;
}

void gg_word_finding(struct gg_wording *wording, const struct gg_finding *finding, enum gg_api api,
                     enum gg_distribution distribution)
{
    const struct cause *cause = &causes[finding->cause];
    const struct speaker speaker = {finding, api, distribution};
    memset(wording, 0, sizeof *wording);
    for (size_t i = 0; cause->name[i]; i++)
        wording->cause[i] = gg_lower(cause->name[i]);
    expand(wording->what, sizeof wording->what, &speaker, cause->what);
    expand(wording->evidence, sizeof wording->evidence, &speaker, cause->evidence);
    expand(wording->fix, sizeof wording->fix, &speaker, cause->fix);
}

static void show(char *text, size_t size, const char *before, const char *raw, const char *after)
{
    gg_append(text, size, "%s", before);
    size_t used = strlen(text);
    if (size - used > 8)
        gg_escape_for_terminal(text + used, size - used - 4, raw);
    gg_append(text, size, "%s", after);
}

static void show_detail(char *text, size_t size, const char *detail)
{
    for (int lines = 0; *detail && lines < MOST_DETAIL_LINES; lines++) {
        char line[LINE_SIZE] = "";
        GG_APPEND(line, "%.*s", (int)strcspn(detail, "\r\n"), detail);
        for (char *tab = line; (tab = strchr(tab, '\t'));)
            *tab = ' ';
        show(text, size, "    | ", line, "\n");
        detail += strcspn(detail, "\n");
        detail += strspn(detail, "\n");
    }
    if (*detail)
        gg_append(text, size, "    | ...\n");
}

void gg_wording_show(char *text, size_t size, const char *start, const struct gg_wording *wording)
{
    show(text, size, "", start, "");
    show(text, size, "", wording->what, ".\n");
    if (*wording->evidence)
        show(text, size, "  Evidence: ", wording->evidence, "\n");
    if (wording->detail)
        show_detail(text, size, wording->detail);
    show(text, size, "  Fix: ", wording->fix, "\n");
    for (size_t i = 0; i < 2 && *wording->commands[i]; i++)
        show(text, size, "    ", wording->commands[i], "\n");
}

void gg_wording_put(struct gg_json *json, const struct gg_wording *wording, size_t room)
{
    gg_json_word(json, "cause", wording->cause);
    gg_json_string(json, "what", wording->what, room);
    gg_json_string(json, "evidence", wording->evidence, room);
    gg_json_string(json, "fix", wording->fix, room);
    if (wording->detail)
        gg_json_string(json, "detail", wording->detail, room);
    if (!*wording->commands[0])
        return;
    gg_json_open(json, "commands", '[');
    for (size_t i = 0; i < 2 && *wording->commands[i]; i++)
        gg_json_string(json, NULL, wording->commands[i], room);
    gg_json_close(json, ']');
}
