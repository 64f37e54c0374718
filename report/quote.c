#include "report/quote.h"

#include "host/append.h"
#include "host/io.h"
#include "report/text.h"

#include <string.h>

#define PLAIN "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=/.,:@%"

enum { COMMAND_SIZE = 1024 };

static bool can_be_shown(const char *word)
{
    char shown[COMMAND_SIZE + 8];
    gg_escape_for_terminal(shown, sizeof shown, word);
    return !strcmp(shown, word);
}

void gg_append_quoted(char *text, size_t size, const char *word)
{
    if (*word && !word[strspn(word, PLAIN)]) {
        gg_append(text, size, "%s", word);
        return;
    }
    bool escapes = !can_be_shown(word);
    gg_append(text, size, "%s'", escapes ? "$" : "");
    for (const char *c = word; *c; c++) {
        if (escapes && !strchr(PLAIN " ", *c))
            gg_append(text, size, "\\x%02x", (unsigned char)*c);
        else if (*c == '\'')
            gg_append(text, size, "'\\''");
        else
            gg_append(text, size, "%c", *c);
    }
    gg_append(text, size, "'");
}

void gg_append_own_command(char *text, size_t size)
{
    char words[COMMAND_SIZE];
    size_t start = strlen(text);
    ssize_t length = gg_read_text("/proc/self/cmdline", words, sizeof words);
    for (ssize_t at = 0; at < length; at += (ssize_t)strlen(words + at) + 1) {
        gg_append(text, size, "%s", at ? " " : "");
        gg_append_quoted(text, size, words + at);
    }
    if (length > 0 && length < COMMAND_SIZE - 1 && strlen(text) < size - 1)
        return;
    text[start] = '\0';
    gg_append(text, size, "PROGRAM ARGUMENTS");
}
