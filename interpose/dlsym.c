/* Programs that look the drivers' functions up by handle get our hooks instead. */
#include "interpose/real.h"

#include <dlfcn.h>

/* The last call here is the one that the program asked for, so dlerror is as it would be. */
static void *look_up_in_handle(void *handle, const char *name)
{
    enum gg_api api = GG_OPENCL;
    gg_is_hooked(name, &api);
    void *address = gg_real_dlsym()(handle, name);
    /* Any other definition, such as a vendor's own that the ICD loader asks for, is left alone. */
    void *answer = address ? gg_hook_for_address(api, address) : NULL;
    return gg_real_dlsym()(handle, name) ? answer : NULL;
}

/* Our export must not make an absent driver look present. */
static void *look_up_past_us(void *handle, const char *name)
{
    (void)handle;
    void *address = gg_real_dlsym()(RTLD_NEXT, name);
    __asm__ volatile("" ::: "memory"); /* a tail call would search from our caller */
    return address;
}

static bool searches_everywhere(void *handle, const char *name)
{
    return handle == RTLD_DEFAULT ||
           gg_real_dlsym()(handle, name) == gg_real_dlsym()(RTLD_DEFAULT, name);
}

gg_dlsym_function *gg_route_dlsym(void *handle, const char *name);

__attribute__((used, no_sanitize("address", "thread"))) gg_dlsym_function *
gg_route_dlsym(void *handle, const char *name)
{
    enum gg_api api;
    if (handle == RTLD_NEXT || !name || name[0] != 'c' || (name[1] != 'l' && name[1] != 'u') ||
        name[2] < 'A' || name[2] > 'Z' || !gg_is_hooked(name, &api))
        return gg_real_dlsym();
    if (!searches_everywhere(handle, name))
        return look_up_in_handle;
    return gg_real_by_name(name) ? gg_real_dlsym() : look_up_past_us;
}

/* The C library searches from its caller's address, so it must be reached by a jump, with the
 * program's own return address in place. C cannot promise that. */
#if defined(__x86_64__)
#define DLSYM_BODY                           \
    "endbr64\n"                              \
    "push %rdi\n .cfi_adjust_cfa_offset 8\n" \
    "push %rsi\n .cfi_adjust_cfa_offset 8\n" \
    "push %rax\n .cfi_adjust_cfa_offset 8\n" \
    "call gg_route_dlsym\n"                  \
    "pop %rsi\n .cfi_adjust_cfa_offset -8\n" \
    "pop %rsi\n .cfi_adjust_cfa_offset -8\n" \
    "pop %rdi\n .cfi_adjust_cfa_offset -8\n" \
    "jmp *%rax\n"
#elif defined(__aarch64__)
#define DLSYM_BODY                                                                     \
    "hint #34\n" /* bti c */                                                           \
    "stp x29, x30, [sp, #-32]!\n .cfi_adjust_cfa_offset 32\n .cfi_rel_offset x30, 8\n" \
    "stp x0, x1, [sp, #16]\n"                                                          \
    "bl gg_route_dlsym\n"                                                              \
    "mov x16, x0\n"                                                                    \
    "ldp x0, x1, [sp, #16]\n"                                                          \
    "ldp x29, x30, [sp], #32\n .cfi_adjust_cfa_offset -32\n .cfi_restore x30\n"        \
    "br x16\n"
#else
#error "gpuguard hooks dlsym on x86-64 and aarch64 only"
#endif

__asm__(".pushsection .text\n"
        ".p2align 4\n"
        ".globl dlsym\n"
        ".type dlsym, %function\n"
        "dlsym:\n"
        ".cfi_startproc\n" DLSYM_BODY ".cfi_endproc\n"
        ".size dlsym, . - dlsym\n"
        ".popsection\n");
