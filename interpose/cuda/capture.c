#include "interpose/cuda/capture.h"

#include "interpose/cuda/turn.h"

#include <stdatomic.h>

/* Each side counts itself and then looks at the other, so at least one of them gives way. */
static atomic_int captures, recorders;

bool gg_cuda_captures_exist(void)
{
    return atomic_load(&captures) != 0;
}

bool gg_cuda_is_capturing(CUstream stream)
{
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    CUresult result = GG_CU(cuStreamIsCapturing, stream, &status);
    /* The legacy stream answers with an error. Outside any capture an error has another cause,
     * which the launch will meet too, and that failure belongs in the log. */
    if (result != CUDA_SUCCESS)
        return result == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT || gg_cuda_captures_exist();
    return status != CU_STREAM_CAPTURE_STATUS_NONE;
}

CUresult gg_cuda_record_all_work(CUcontext context, CUevent event)
{
    atomic_fetch_add(&recorders, 1);
    CUresult result = gg_cuda_captures_exist() ? CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED
                                               : GG_CU(cuCtxRecordEvent, context, event);
    atomic_fetch_sub(&recorders, 1);
    return result;
}

static bool before_begin(CUstream stream, bool per_thread)
{
    if (!gg_cuda_enter())
        return false;
    stream = gg_cuda_stream_meant(stream, per_thread);
    gg_cuda_submission_begin(gg_cuda_context_of(stream), stream);
    atomic_fetch_add(&captures, 1);
    for (uint64_t start = gg_now_ns(); atomic_load(&recorders);)
        gg_pause_between_polls(gg_now_ns() - start);
    return true;
}

static CUresult after_begin(bool counted, CUresult result)
{
    if (!counted)
        return result;
    if (result != CUDA_SUCCESS)
        atomic_fetch_sub(&captures, 1);
    gg_cuda_submission_end();
    return result;
}

static bool reports_capture(CUstream stream)
{
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    return GG_CU(cuStreamIsCapturing, stream, &status) == CUDA_SUCCESS &&
           status != CU_STREAM_CAPTURE_STATUS_NONE;
}

/* Some failures end the capture and others do not, so ask the stream. A stream that only joined
 * the capture cannot end it. */
static CUresult end_capture(__typeof__(cuStreamEndCapture) *real, CUstream given, CUgraph *graph,
                            bool per_thread)
{
    if (!real)
        return CUDA_ERROR_NOT_FOUND;
    CUstream stream = gg_cuda_stream_meant(given, per_thread);
    bool was_capturing = gg_cuda_captures_exist() && reports_capture(stream);
    CUresult result = real(given, graph);
    if (was_capturing && result != CUDA_ERROR_STREAM_CAPTURE_UNMATCHED && !reports_capture(stream))
        atomic_fetch_sub(&captures, 1);
    return result;
}

#define DEFINE_HOOKS(suffix, per_thread)                                                          \
    GG_EXPORT CUresult cuStreamBeginCapture##suffix(CUstream stream)                              \
    {                                                                                             \
        bool counted = before_begin(stream, per_thread);                                          \
        return after_begin(counted, GG_CU(cuStreamBeginCapture##suffix, stream));                 \
    }                                                                                             \
    GG_EXPORT CUresult cuStreamBeginCapture_v2##suffix(CUstream stream, CUstreamCaptureMode mode) \
    {                                                                                             \
        bool counted = before_begin(stream, per_thread);                                          \
        return after_begin(counted, GG_CU(cuStreamBeginCapture_v2##suffix, stream, mode));        \
    }                                                                                             \
    GG_EXPORT CUresult cuStreamBeginCaptureToGraph##suffix(                                       \
        CUstream stream, CUgraph graph, const CUgraphNode *after,                                 \
        const struct CUgraphEdgeData_st *edges, size_t count, CUstreamCaptureMode mode)           \
    {                                                                                             \
        bool counted = before_begin(stream, per_thread);                                          \
        return after_begin(counted, GG_CU(cuStreamBeginCaptureToGraph##suffix, stream, graph,     \
                                          after, edges, count, mode));                            \
    }                                                                                             \
    GG_EXPORT CUresult cuStreamEndCapture##suffix(CUstream stream, CUgraph *graph)                \
    {                                                                                             \
        gg_cuda_enter();                                                                          \
        return end_capture(gg_real.cuStreamEndCapture##suffix, stream, graph, per_thread);        \
    }
DEFINE_HOOKS(, false)
DEFINE_HOOKS(_ptsz, true)
