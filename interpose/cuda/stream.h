/* The context of a thread's last stream. Asking the driver would add 2% to a short launch. */
#ifndef GG_CUDA_STREAM_H
#define GG_CUDA_STREAM_H

#include "interpose/cuda/thread.h"

/* As gg_cuda_context_of. */
CUcontext gg_cuda_recall_context(struct gg_cuda_thread *thread, CUstream stream);
/* Before streams are destroyed, since the driver reuses their handles. */
void gg_cuda_streams_forget(void);

#endif
