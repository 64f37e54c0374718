/* The value of an #if. */
#ifndef GG_OPENCL_CONDITION_H
#define GG_OPENCL_CONDITION_H

#include "interpose/opencl/source/lexer.h"

enum gg_truth gg_evaluate_condition(struct gg_scan *scan, struct gg_tokens line);

#endif
