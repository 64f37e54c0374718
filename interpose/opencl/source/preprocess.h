/* Follows the directives of one unit, and hands its expanded text to an outline. */
#ifndef GG_OPENCL_PREPROCESS_H
#define GG_OPENCL_PREPROCESS_H

#include "interpose/opencl/source/headers.h"
#include "interpose/opencl/source/outline.h"

/* `headers` names the unit and its options. */
void gg_preprocess(struct gg_headers *headers, struct gg_outline *outline);

#endif
