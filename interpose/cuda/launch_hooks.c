/* The entry points of launches, each in its plain and its per-thread form. */
#include "interpose/cuda/launch.h"

#define SHAPE_AND_STREAM                                                                   \
    unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x, unsigned block_y, \
        unsigned block_z, unsigned shared_bytes, CUstream stream
#define CONFIG                                                                           \
    &(CUlaunchConfig)                                                                    \
    {                                                                                    \
        grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes, stream, NULL, 0 \
    }

static CUresult launch_kernel(enum gg_cuda_entry entry, bool per_thread,
                              const CUlaunchConfig *config, CUfunction function, void **parameters,
                              void **extra)
{
    return gg_cuda_launch(&(struct gg_cuda_call){.entry = entry,
                                                 .per_thread = per_thread,
                                                 .config = config,
                                                 .function = function,
                                                 .parameters = parameters,
                                                 .extra = extra});
}

static CUresult launch_graph(bool per_thread, CUgraphExec graph, CUstream stream)
{
    return gg_cuda_launch(&(struct gg_cuda_call){.entry = GG_ENTRY_GRAPH,
                                                 .per_thread = per_thread,
                                                 .config = &(CUlaunchConfig){.hStream = stream},
                                                 .graph = graph});
}

#define DEFINE_HOOKS(suffix, per_thread)                                                           \
    GG_EXPORT CUresult cuLaunchKernel##suffix(CUfunction function, SHAPE_AND_STREAM,               \
                                              void **parameters, void **extra)                     \
    {                                                                                              \
        return launch_kernel(GG_ENTRY_PLAIN, per_thread, CONFIG, function, parameters, extra);     \
    }                                                                                              \
    GG_EXPORT CUresult cuLaunchKernelEx##suffix(const CUlaunchConfig *config, CUfunction function, \
                                                void **parameters, void **extra)                   \
    {                                                                                              \
        return launch_kernel(GG_ENTRY_EX, per_thread, config, function, parameters, extra);        \
    }                                                                                              \
    GG_EXPORT CUresult cuLaunchCooperativeKernel##suffix(CUfunction function, SHAPE_AND_STREAM,    \
                                                         void **parameters)                        \
    {                                                                                              \
        return launch_kernel(GG_ENTRY_COOPERATIVE, per_thread, CONFIG, function, parameters,       \
                             NULL);                                                                \
    }                                                                                              \
    GG_EXPORT CUresult cuGraphLaunch##suffix(CUgraphExec graph, CUstream stream)                   \
    {                                                                                              \
        return launch_graph(per_thread, graph, stream);                                            \
    }
DEFINE_HOOKS(, false)
DEFINE_HOOKS(_ptsz, true)
