/* Text that a shell will read back as it was. */
#ifndef GG_REPORT_QUOTE_H
#define GG_REPORT_QUOTE_H

#include <stdbool.h>
#include <stddef.h>

/* Appends one word. What a terminal cannot show goes in $'...', which bash, zsh and ksh read. */
void gg_append_quoted(char *text, size_t size, const char *word);
/* Appends this process's command; or stand-ins, rather than one that is cut short. */
void gg_append_own_command(char *text, size_t size);

#endif
