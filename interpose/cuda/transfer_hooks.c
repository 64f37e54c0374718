/* Copies, fills and host functions: forwarded unchanged, in their turn. */
#include "interpose/cuda/turn.h"

static bool await_turn(CUstream stream, bool per_thread)
{
    if (!gg_cuda_enter())
        return false;
    stream = gg_cuda_stream_meant(stream, per_thread);
    gg_cuda_submission_begin(gg_cuda_context_of(stream), stream);
    return true;
}

#define SPREAD(...) __VA_ARGS__
#define DEFINE_HOOK(name, parameters, arguments, stream, per_thread) \
    GG_EXPORT CUresult name parameters                               \
    {                                                                \
        bool began = await_turn(stream, per_thread);                 \
        CUresult result = GG_CU(name, SPREAD arguments);             \
        if (began)                                                   \
            gg_cuda_submission_end();                                \
        return result;                                               \
    }
#define GG_BLOCKING(name, parameters, arguments)          \
    DEFINE_HOOK(name, parameters, arguments, NULL, false) \
    DEFINE_HOOK(name##_ptds, parameters, arguments, NULL, true)
#define GG_STREAMED(name, parameters, arguments)            \
    DEFINE_HOOK(name, parameters, arguments, stream, false) \
    DEFINE_HOOK(name##_ptsz, parameters, arguments, stream, true)
#include "interpose/cuda/transfers.def"
