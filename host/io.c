#include "host/io.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void discard_signal(int number, const sigset_t *pending_before)
{
    /* One that was pending already is the program's, and ours has merged with it. */
    if (sigismember(pending_before, number))
        return;
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    while (sigtimedwait(&only, NULL, &(struct timespec){0}) < 0 && errno == EINTR)
        continue;
}

ssize_t gg_write_quietly(int fd, const void *data, size_t size)
{
    sigset_t quiet, mask, pending;
    sigemptyset(&quiet);
    sigaddset(&quiet, SIGPIPE);
    sigaddset(&quiet, SIGXFSZ);
    sigaddset(&quiet, SIGTTOU);
    pthread_sigmask(SIG_BLOCK, &quiet, &mask);
    sigpending(&pending);

    ssize_t written = TEMP_FAILURE_RETRY(write(fd, data, size));
    int error = errno;
    if (written < 0 && (error == EPIPE || error == EFBIG))
        discard_signal(error == EPIPE ? SIGPIPE : SIGXFSZ, &pending);

    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    errno = error;
    return written;
}

ssize_t gg_read_fully(int fd, void *data, size_t size)
{
    size_t done = 0;
    while (done < size) {
        ssize_t got = TEMP_FAILURE_RETRY(read(fd, (char *)data + done, size - done));
        if (got < 0)
            return -1;
        if (got == 0)
            break;
        done += (size_t)got;
    }
    return (ssize_t)done;
}

ssize_t gg_read_text(const char *path, char *text, size_t size)
{
    text[0] = '\0';
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0)
        return -1;
    ssize_t length = gg_read_fully(fd, text, size - 1);
    close(fd);
    text[length < 0 ? 0 : length] = '\0';
    return length;
}

bool gg_absolute_path(const char *path, char absolute[PATH_MAX])
{
    bool relative = *path != '/' && getcwd(absolute, PATH_MAX);
    size_t used = relative ? strlen(absolute) : 0;
    int added = snprintf(absolute + used, PATH_MAX - used, "%s%s", relative ? "/" : "", path);
    return added >= 0 && (size_t)added < PATH_MAX - used;
}

struct gg_shelter gg_shelter_enter(void)
{
    struct gg_shelter shelter = {.error = errno};
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &shelter.cancel_state);
    return shelter;
}

void gg_shelter_leave(struct gg_shelter shelter)
{
    pthread_setcancelstate(shelter.cancel_state, NULL);
    errno = shelter.error;
}
