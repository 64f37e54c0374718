#include "report/log_file.h"

#include "host/clock.h"
#include "host/identity.h"
#include "host/io.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Clear of the standard streams and of the numbers that the program is about to get, yet under 64,
 * past which the kernel stalls the process to grow its table. */
enum { PREFERRED_FD = 57 };

/* False if `letter` is no escape. */
static bool expand_escape(char letter, char text[GG_HOST_NAME_SIZE])
{
    if (letter == 'p')
        snprintf(text, GG_HOST_NAME_SIZE, "%d", (int)getpid());
    else if (letter == 'r')
        snprintf(text, GG_HOST_NAME_SIZE, "%d", gg_rank() < 0 ? 0 : gg_rank());
    else if (letter == 'h')
        gg_host_name(text);
    else
        return letter == '%';
    return true;
}

bool gg_log_file_name(struct gg_log_file *file, const char *pattern)
{
    char path[PATH_MAX] = "";
    for (size_t used = 0; *pattern; pattern++) {
        char piece[GG_HOST_NAME_SIZE] = {*pattern};
        if (*pattern == '%' && expand_escape(pattern[1], piece))
            pattern++;
        used += (size_t)snprintf(path + used, sizeof path - used, "%s", piece);
        if (used >= sizeof path)
            return false;
    }
    return gg_absolute_path(path, file->path);
}

static int move_aside(int fd)
{
    int moved = fcntl(fd, F_DUPFD_CLOEXEC, PREFERRED_FD);
    if (moved < 0)
        moved = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (moved < 0 && fd > STDERR_FILENO)
        return fd;
    close(fd);
    return moved;
}

int gg_log_file_open(struct gg_log_file *file)
{
    file->fd = -1;
    int fd =
        open(file->path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NONBLOCK | O_NOCTTY, 0666);
    if (fd < 0)
        return errno;
    struct stat status = {0};
    fstat(fd, &status);
    file->device = status.st_dev;
    file->inode = status.st_ino;
    file->is_regular = S_ISREG(status.st_mode);
    file->fd = move_aside(fd);
    return file->fd < 0 ? EMFILE : 0;
}

bool gg_log_file_is_ours(const struct gg_log_file *file)
{
    struct stat status;
    return fstat(file->fd, &status) == 0 && status.st_dev == file->device &&
           status.st_ino == file->inode;
}

bool gg_log_file_ends_cut(const struct gg_log_file *file)
{
    int fd = file->is_regular ? open(file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    if (fd < 0)
        return false;
    off_t size = lseek(fd, 0, SEEK_END);
    char last = '\n';
    bool cut = size > 0 && pread(fd, &last, 1, size - 1) == 1 && last != '\n';
    if (cut) {
        /* A live writer's line shows a page at a time, so see whether this one goes on. */
        gg_sleep_ns(20 * GG_MS);
        cut = pread(fd, &last, 1, size) != 1 || last == '{';
    }
    close(fd);
    return cut;
}
