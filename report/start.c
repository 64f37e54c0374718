#include "report/start.h"

#include "gpuguard.h"
#include "host/identity.h"
#include "host/io.h"
#include "policy/spelling.h"
#include "report/line.h"

#include <string.h>

enum { COMMAND_SIZE = 4096 };

static void put_settings(struct gg_json *json, const struct gg_settings *settings)
{
    gg_json_open(json, "settings", '{');
    for (size_t i = 0; i < gg_setting_count; i++) {
        const struct gg_setting *setting = &gg_setting_table[i];
        char key[32] = "", buffer[GG_NUMBER_SIZE];
        for (size_t j = 0; setting->name[j] && j < sizeof key - 1; j++)
            key[j] = gg_lower(setting->name[j]);
        gg_json_string(json, key, gg_setting_show(setting, settings, buffer), json->size / 12);
    }
    gg_json_close(json, '}');
}

/* As many words as fit; then "...". */
static void put_command(struct gg_json *json)
{
    char words[COMMAND_SIZE];
    ssize_t length = gg_read_text("/proc/self/cmdline", words, sizeof words);
    size_t room = json->size / 8;
    ssize_t at = 0;
    gg_json_open(json, "command", '[');
    for (; at < length && json->size - json->used > room + 32;
         at += (ssize_t)strlen(words + at) + 1)
        gg_json_string(json, NULL, words + at, room);
    if (at < length || length == COMMAND_SIZE - 1)
        gg_json_word(json, NULL, "...");
    gg_json_close(json, ']');
}

void gg_log_start(const struct gg_settings *settings)
{
    char host[GG_HOST_NAME_SIZE];
    gg_host_name(host);
    int rank = gg_rank();
    struct gg_line line;
    struct gg_json *json = gg_line_begin(&line, "start", (size_t)4 * COMMAND_SIZE);
    gg_json_word(json, "version", GPUGUARD_VERSION);
    gg_json_string(json, "host", host, 2 * sizeof host);
    gg_json_optional(json, "rank", (uint64_t)rank, (uint64_t)-1);
    put_settings(json, settings);
    put_command(json);
    gg_line_end(&line);
}
