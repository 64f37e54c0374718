/* A launch that was found short earns a pass for launches like it, which then skip the cost model
 * and its lock. Safe across threads. */
#ifndef GG_POLICY_PASSES_H
#define GG_POLICY_PASSES_H

#include "policy/launch.h"

/* The launches that one pass admits. The one after them is a moment to time one. */
enum { GG_PASS_USES = 255 };

enum gg_pass { GG_NO_PASS, GG_PASSED, GG_PASS_EXPIRED };

/* Stands for the launch's kernel, shape and arguments, until passes are next revoked. */
uint64_t gg_pass_key(const struct gg_launch *launch);
/* With GG_PASSED, sets the launch's estimate and reason. */
enum gg_pass gg_pass_use(uint64_t key, struct gg_launch *launch);
void gg_pass_grant(uint64_t key, const struct gg_launch *launch);
/* Some kernel has turned out long. */
void gg_passes_revoke(void);

#endif
