#include Q(h)
#include <h>
#define P(a, ...) a##_id(0, ##__VA_ARGS__)
#if defined(__V) && (1 << 3) / 2u >= -A || __has_feature(x) ? ~1 : 0x7 % 2
#define T double
#elif !cl_khr_fp16
#undef T
#else
#warning "no" \
 types
#endif
#ifndef T
typedef struct __attribute__((packed)) s { local int *p; } T, (*U)[2];
#endif
constant int c[] = <% 1, 'a' %>, *d; /* comment */
_Pragma("unroll") T __f(T x) { static int n; asm volatile("add.u32 %0, 1;\n" : "=r"(n)); }
kernel void k(global T *x) { *x = __f(P(get_local)) + H(A); } // end
