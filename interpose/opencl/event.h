/* The event of a split launch is that of an empty kernel. We answer for its times and failure. */
#ifndef GG_OPENCL_EVENT_H
#define GG_OPENCL_EVENT_H

#include "interpose/opencl/api.h"
#include "interpose/registry.h"

typedef void(CL_CALLBACK *gg_cl_event_callback)(cl_event, cl_int, void *);

/* On the device's clock. */
struct gg_cl_span {
    cl_ulong start, end;
};

struct gg_cl_stand_in {
    struct gg_record record;
    /* Both are set before the event completes. */
    atomic_int error;
    _Atomic cl_ulong start, end; /* 0 if the driver has no timestamps */
};

/* A new reference, or NULL. */
struct gg_cl_stand_in *gg_cl_stand_in_new(void);
/* Call before the program gets the event. */
void gg_cl_stand_in_attach(struct gg_cl_stand_in *stand_in, cl_event event);
/* Call when a slice has failed, so that waits begin to look for failures. */
void gg_cl_note_failure(void);
bool gg_cl_any_launch_failed(cl_uint count, const cl_event *events);

/* The driver's own word: CL_COMPLETE, an error below it, or a stage above. The first returns the
 * error of the question itself, and the second takes that for the event's. */
cl_int gg_cl_ask_status(cl_event event, cl_int *status);
cl_int gg_cl_event_status(cl_event event);
/* False if the driver has no real timestamps for it. */
bool gg_cl_event_span(cl_event event, struct gg_cl_span *span);

#endif
