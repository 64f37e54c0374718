#ifndef GG_HOST_SELDOM_H
#define GG_HOST_SELDOM_H

/* Keeps a function out of its caller, which every short launch runs: inlined, it would have that
 * caller save registers that only it needs. */
#define GG_SELDOM __attribute__((noinline))

#endif
