/* The PTX that the driver compiles for us. */
#include "interpose/cuda/image/gate.h"

#include <stdio.h>

/* More bytes of parameters need PTX 8.1, which older drivers do not read. */
enum { OLD_PTX_PARAMETERS_MAX = 4096 };

/* The padding puts the range where the gated kernel has it, so the compiler encodes the whole
 * check. The trap keeps it from being optimised away, and is not copied. */
#define CHECK_PTX                                                           \
    ".version %s\n"                                                         \
    ".target sm_70\n"                                                       \
    ".address_size 64\n"                                                    \
    ".visible .entry " GG_CHECK_KERNEL "(%s.param .align 8 .b8 range[8])\n" \
    "{\n"                                                                   \
    "    .reg .u32 x, y, z, nx, ny, first, count;\n"                        \
    "    .reg .pred outside;\n"                                             \
    "    mov.u32 x, %%ctaid.x;\n"                                           \
    "    mov.u32 y, %%ctaid.y;\n"                                           \
    "    mov.u32 z, %%ctaid.z;\n"                                           \
    "    mov.u32 nx, %%nctaid.x;\n"                                         \
    "    mov.u32 ny, %%nctaid.y;\n"                                         \
    "    ld.param.u32 first, [range];\n"                                    \
    "    ld.param.u32 count, [range+4];\n"                                  \
    "    mad.lo.u32 y, z, ny, y;\n"                                         \
    "    mad.lo.u32 x, y, nx, x;\n"                                         \
    "    sub.u32 x, x, first;\n"                                            \
    "    setp.ge.u32 outside, x, count;\n"                                  \
    "    @outside exit;\n"                                                  \
    "    trap;\n"                                                           \
    "}\n"

void gg_gate_ptx(uint32_t range_offset, char ptx[GG_GATE_PTX_SIZE])
{
    char padding[64] = "";
    bool old = range_offset + sizeof(struct gg_block_range) <= OLD_PTX_PARAMETERS_MAX;
    if (range_offset)
        snprintf(padding, sizeof padding, ".param .align 8 .b8 padding[%u], ", range_offset);
    snprintf(ptx, GG_GATE_PTX_SIZE, CHECK_PTX, old ? "7.0" : "8.1", padding);
}

const char gg_probe_ptx[] = ".version 7.0\n"
                            ".target sm_70\n"
                            ".address_size 64\n"
                            ".visible .global .align 4 .u32 " GG_PROBE_VARIABLE ";\n"
                            ".visible .entry " GG_PROBE_KERNEL "(.param .u64 runs)\n"
                            "{\n"
                            "    .reg .u32 x, y, z, nx, ny;\n"
                            "    .reg .u64 counter;\n"
                            "    mov.u32 x, %ctaid.x;\n"
                            "    mov.u32 y, %ctaid.y;\n"
                            "    mov.u32 z, %ctaid.z;\n"
                            "    mov.u32 nx, %nctaid.x;\n"
                            "    mov.u32 ny, %nctaid.y;\n"
                            "    mad.lo.u32 y, z, ny, y;\n"
                            "    mad.lo.u32 x, y, nx, x;\n"
                            "    ld.param.u64 counter, [runs];\n"
                            "    mad.wide.u32 counter, x, 4, counter;\n"
                            "    red.global.add.u32 [counter], 1;\n"
                            "    red.global.add.u32 [" GG_PROBE_VARIABLE "], 1;\n"
                            "    ret;\n"
                            "}\n";
