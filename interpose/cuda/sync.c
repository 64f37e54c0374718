#include "interpose/cuda/sync.h"

#include "interpose/cuda/capture.h"
#include "interpose/cuda/wait.h"
#include "interpose/sync.h"

void gg_cuda_sync(const struct gg_cuda_job *job)
{
    struct gg_cuda_context *context = job->kernel->context;
    struct gg_sync sync =
        gg_sync_begin(&context->device->common, context->handle, gg_cuda_line_of(job->stream));
    struct gg_cuda_scope scope = gg_cuda_scope_open(context->handle);
    struct gg_cuda_queue *queue = gg_cuda_queue_for(context, job->stream);
    CUresult result = !queue || gg_cuda_is_capturing(job->stream)
                          ? CUDA_SUCCESS
                          : gg_cuda_await_stream(context, queue, job->stream);
    gg_cuda_scope_close(scope);
    gg_sync_end(&sync, result != CUDA_ERROR_NOT_READY, (int)result);
}
