/* Keeps a launch's buffers and samplers alive until its slices have run, though the program
 * releases them. An argument's type is not known, so nothing is retained until the program, by
 * releasing a value, shows that it is a handle. */
#ifndef GG_OPENCL_LOANS_H
#define GG_OPENCL_LOANS_H

#include "interpose/opencl/arguments.h"

/* False, with nothing borrowed, if memory ran out. */
bool gg_cl_borrow(const struct gg_cl_arguments *arguments);
/* From now on the program's releases are its own. Those that we took over are carried out by
 * gg_cl_loans_release, which may call the program back. */
struct gg_cl_loan *gg_cl_give_back(const struct gg_cl_arguments *arguments);
void gg_cl_loans_release(struct gg_cl_loan *closed);

#endif
