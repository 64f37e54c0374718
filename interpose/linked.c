#include "interpose/linked.h"

#include <link.h>
#include <string.h>

#define OUR_NAME "libgpuguard.so"

static bool lists_us(const ElfW(Dyn) * entries, uintptr_t base)
{
    uintptr_t names = 0;
    for (const ElfW(Dyn) *entry = entries; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_STRTAB)
            names = entry->d_un.d_ptr;
    /* The loader relocates the entries only where they are writable. */
    names += names < base ? base : 0;
    for (const ElfW(Dyn) *entry = entries; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_NEEDED &&
            !strncmp((const char *)(names + entry->d_un.d_val), OUR_NAME, strlen(OUR_NAME)))
            return true;
    return false;
}

static int needs_us(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)size;
    (void)unused;
    for (size_t i = 0; i < object->dlpi_phnum; i++)
        if (object->dlpi_phdr[i].p_type == PT_DYNAMIC)
            return lists_us((const ElfW(Dyn) *)(object->dlpi_addr + object->dlpi_phdr[i].p_vaddr),
                            object->dlpi_addr);
    return false;
}

bool gg_is_linked(void)
{
    return dl_iterate_phdr(needs_us, NULL) != 0;
}
