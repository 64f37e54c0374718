#include "cli/executable.h"

#include "host/io.h"
#include "report/message.h"

#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

enum { LONGEST_SCRIPT_LINE = 256, MOST_INTERPRETERS = 4 };

enum linkage { NOT_ELF, OTHER_WORD_SIZE, OTHER_MACHINE, STATIC, DYNAMIC };

/* This command's own header, which the linker provides. */
extern const ElfW(Ehdr) __ehdr_start;

static bool has_interpreter(int fd, const ElfW(Ehdr) * header)
{
    ElfW(Phdr) segment;
    for (size_t i = 0; i < header->e_phnum; i++) {
        off_t at = (off_t)(header->e_phoff + i * sizeof segment);
        if (pread(fd, &segment, sizeof segment, at) == sizeof segment &&
            segment.p_type == PT_INTERP)
            return true;
    }
    return false;
}

static enum linkage read_linkage(int fd)
{
    ElfW(Ehdr) header = {0};
    if (gg_read_fully(fd, &header, sizeof header) < (ssize_t)sizeof(Elf32_Ehdr) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return NOT_ELF;
    if (header.e_ident[EI_CLASS] != __ehdr_start.e_ident[EI_CLASS])
        return OTHER_WORD_SIZE;
    if (header.e_machine != __ehdr_start.e_machine)
        return OTHER_MACHINE;
    return has_interpreter(fd, &header) ? DYNAMIC : STATIC;
}

static enum linkage linkage_of(const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return NOT_ELF;
    enum linkage linkage = read_linkage(fd);
    close(fd);
    return linkage;
}

bool gg_is_native(const char *path)
{
    enum linkage linkage = linkage_of(path);
    return linkage == STATIC || linkage == DYNAMIC;
}

static bool is_runnable(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

bool gg_locate_program(const char *program, char path[PATH_MAX])
{
    if (strchr(program, '/'))
        return snprintf(path, PATH_MAX, "%s", program) < PATH_MAX && is_runnable(path);
    const char *folders = getenv("PATH");
    for (folders = folders ? folders : "/bin:/usr/bin";; folders++) {
        int length = (int)strcspn(folders, ":");
        if (snprintf(path, PATH_MAX, "%.*s%s%s", length, folders, length ? "/" : "", program) <
                PATH_MAX &&
            is_runnable(path))
            return true;
        folders += length;
        if (!*folders)
            return false;
    }
}

static bool replace_by_interpreter(char path[PATH_MAX])
{
    char line[LONGEST_SCRIPT_LINE];
    if (gg_read_text(path, line, sizeof line) < 2 || strncmp(line, "#!", 2) != 0)
        return false;
    const char *name = line + 2 + strspn(line + 2, " \t");
    snprintf(path, PATH_MAX, "%.*s", (int)strcspn(name, " \t\n"), name);
    return true;
}

static bool gains_privileges(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return false;
    return (status.st_mode & S_ISUID) ||
           ((status.st_mode & S_ISGID) && (status.st_mode & S_IXGRP)) ||
           (getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0);
}

/* The loader has no interpreter either, but run as a program it does preload. */
static bool is_loader(const char *path)
{
    return !strncmp(basename(path), "ld-", 3) || !strncmp(basename(path), "ld.so", 5);
}

static const char *obstacle(const char *path)
{
    enum linkage linkage = linkage_of(path);
    if (linkage == OTHER_WORD_SIZE && sizeof(void *) == 8)
        return "is a 32-bit program, which cannot load this 64-bit library. Use a 64-bit build";
    if (linkage == OTHER_WORD_SIZE || linkage == OTHER_MACHINE)
        return "is built for another processor than the library. Use a native build";
    if (linkage == STATIC && !is_loader(path))
        return "is statically linked, so it loads no library. Use a dynamically linked build";
    if (gains_privileges(path))
        return "is setuid or setgid or has capabilities, and the loader ignores LD_PRELOAD when "
               "those take effect. Use a plain copy";
    return NULL;
}

void gg_warn_if_unguardable(const char *program)
{
    char path[PATH_MAX];
    if (!gg_locate_program(program, path))
        return;
    for (int depth = 0; depth < MOST_INTERPRETERS && replace_by_interpreter(path); depth++)
        continue;
    const char *why = obstacle(path);
    if (why)
        gg_say(GG_WARN, "%s %s, or its own launches go unguarded.", path, why);
}
