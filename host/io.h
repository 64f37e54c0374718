/* File operations that leave the host program undisturbed. */
#ifndef GG_HOST_IO_H
#define GG_HOST_IO_H

#include <limits.h>
#include <stdbool.h>
#include <sys/types.h>

/* One write(2) that raises no SIGPIPE, SIGXFSZ or SIGTTOU. */
ssize_t gg_write_quietly(int fd, const void *data, size_t size);
/* Reads until `size` bytes or the end. Returns how many, or -1. */
ssize_t gg_read_fully(int fd, void *data, size_t size);
/* The start of a file, terminated. Returns its length; or -1, with an empty text. */
ssize_t gg_read_text(const char *path, char *text, size_t size);
/* A path that stays right when the program changes its folder. False if it is too long. */
bool gg_absolute_path(const char *path, char absolute[PATH_MAX]);

/* Between these two calls the thread cannot be cancelled, which would strand a lock or a
 * descriptor. The second restores errno. */
struct gg_shelter {
    int error, cancel_state;
};

struct gg_shelter gg_shelter_enter(void);
void gg_shelter_leave(struct gg_shelter shelter);

#endif
