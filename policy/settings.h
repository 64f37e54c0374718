/* The settings. One table, in settings.c, feeds the environment, the flags, the help and the
 * manual. */
#ifndef GG_POLICY_SETTINGS_H
#define GG_POLICY_SETTINGS_H

#include <stdbool.h>
#include <stdint.h>

enum gg_split_mode { GG_SPLIT_OFF, GG_SPLIT_AUTO, GG_SPLIT_FORCE };
enum gg_level { GG_SILENT, GG_ERROR, GG_WARN, GG_INFO, GG_DEBUG };

#define GG_WATCHDOG_DETECT UINT64_MAX

struct gg_settings {
    uint64_t slice_ns; /* 0: derive it from the watchdog */
    enum gg_split_mode split;
    const char *skip;     /* comma-separated globs, or NULL */
    uint64_t watchdog_ns; /* 0: none; or GG_WATCHDOG_DETECT */
    uint64_t max_items;   /* 0: no limit */
    const char *log;      /* a path with its % escapes, or NULL */
    enum gg_level level;
    bool summary;
    const char *cache; /* a folder, or NULL when off */
    const char *sysroot;
};

/* Receives one sentence about a value that was refused, naming the setting. */
typedef void gg_complaint(const char *text, void *context);

/* Fills `settings` from an environment block, which may be NULL. Refused values keep their
 * defaults. Strings are copied. */
void gg_settings_read(struct gg_settings *settings, char *const *environment,
                      gg_complaint *complain, void *context);
/* The time that one slice aims for on a device with this watchdog (0: none). */
uint64_t gg_settings_slice_ns(const struct gg_settings *settings, uint64_t watchdog_ns);
bool gg_settings_skips(const struct gg_settings *settings, const char *kernel);

#endif
