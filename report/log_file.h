/* The descriptor behind the log, which the program may close or reuse at any time. */
#ifndef GG_REPORT_LOG_FILE_H
#define GG_REPORT_LOG_FILE_H

#include <limits.h>
#include <stdbool.h>
#include <sys/types.h>

struct gg_log_file {
    char path[PATH_MAX];
    int fd; /* non-blocking; -1 if it could not be opened */
    dev_t device;
    ino_t inode;
    bool is_regular;
};

/* Sets the path from a pattern with % escapes. False if it is too long. */
bool gg_log_file_name(struct gg_log_file *file, const char *pattern);
/* Returns 0 or an errno value. Never closes an earlier descriptor, which is no longer ours. */
int gg_log_file_open(struct gg_log_file *file);
bool gg_log_file_is_ours(const struct gg_log_file *file);
/* True if a writer died in the middle of the last line. */
bool gg_log_file_ends_cut(const struct gg_log_file *file);

#endif
