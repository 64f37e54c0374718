/* Finds a driver's library among those loaded: with RTLD_LOCAL it is hidden from RTLD_NEXT. */
#ifndef GG_INTERPOSE_LOADED_H
#define GG_INTERPOSE_LOADED_H

/* A handle of a library other than ours that defines the function `anchor`, or NULL. One whose file
 * name starts with `prefix` is preferred; some vendors ship theirs under another. */
void *gg_open_loaded(const char *prefix, const char *anchor);

#endif
