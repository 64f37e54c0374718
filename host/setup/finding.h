/* What a check has found: a cause, and the facts that report/causes.def words it with. */
#ifndef GG_SETUP_FINDING_H
#define GG_SETUP_FINDING_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* clang-format off */
enum gg_cause {
    GG_NO_LOADER, GG_NO_OPENCL_DRIVER, GG_VENDORS_VARIABLE, GG_VENDORS_SLASH, GG_VARIABLE_IGNORED,
    GG_ICD_UNREADABLE, GG_ICD_DANGLING, GG_ICD_MISNAMED, GG_ICD_EMPTY, GG_ICD_STRAY_BYTES,
    GG_ICD_LIBRARY_MISSING, GG_ICD_LIBRARY_UNLOADABLE, GG_ICD_LIBRARY_FOREIGN, GG_NOT_AN_ICD,
    GG_ICD_NO_PLATFORM, GG_ICD_UNLISTED, GG_NO_OPENCL_DEVICE, GG_ONLY_CPU, GG_OTHER_PLATFORM,
    GG_NODE_DENIED, GG_RUSTICL_OFF, GG_NO_KERNEL_DRIVER, GG_NO_RUNTIME, GG_HYBRID_UNUSED,
    GG_HYBRID_CHOICE, GG_NOT_IN_CONTAINER, GG_DRIVER_CRASHES, GG_DRIVER_HANGS, GG_TEST_FAILED,

    GG_NO_NVIDIA_GPU, GG_NOUVEAU, GG_MODULE_NOT_LOADED, GG_SECURE_BOOT, GG_NO_LIBCUDA,
    GG_STUB_LIBCUDA, GG_COMPAT_LIBCUDA, GG_WSL_LIBCUDA, GG_VERSION_MISMATCH, GG_DEVICES_HIDDEN,
    GG_VISIBLE_DEVICES, GG_NO_UVM, GG_DRIVER_TOO_OLD, GG_NVCC_TOO_NEW, GG_NVCC_NEWER,
    GG_LIBRARY_MISSING, GG_WRONG_CUDART, GG_NO_ARCHITECTURE, GG_PTX_TOO_NEW,
    GG_NO_DEVICE_FOR_PROGRAM,

    GG_BAD_DIMENSIONS, GG_EMPTY_SIZE, GG_REQUIRED_SIZE, GG_GROUP_TOO_WIDE, GG_GROUP_TOO_LARGE,
    GG_TOO_MANY_REGISTERS, GG_KERNEL_GROUP_LIMIT, GG_INDIVISIBLE, GG_GRID_TOO_LARGE,
    GG_LOCAL_MEMORY, GG_SHARED_OPT_IN, GG_UNSET_ARGUMENT, GG_BAD_ARGUMENT, GG_NO_SUCH_KERNEL,
    GG_BUILD_OPTION, GG_BUILD_FAILED, GG_LATE_ERROR, GG_ERROR_CODE,
    GG_CAUSE_COUNT
};
/* clang-format on */

enum { GG_FACTS = 5, GG_FACT_SIZE = 1024, GG_MOST_FINDINGS = 48 };

struct gg_finding {
    enum gg_cause cause;
    char facts[GG_FACTS][GG_FACT_SIZE];
};

/* Starts zeroed. It holds no pointer, so a child process can fill it. Too large for a stack. */
struct gg_findings {
    size_t count;
    struct gg_finding items[GG_MOST_FINDINGS];
};

/* Ignores a repeat. Returns true, so that a check can end with it. */
bool gg_found(struct gg_findings *findings, enum gg_cause cause, const char *const facts[GG_FACTS]);
#define GG_FOUND(findings, cause, ...) \
    gg_found(findings, cause, (const char *[GG_FACTS]){__VA_ARGS__})

/* Returned by value, for use among the facts. */
struct gg_numeral {
    char text[24];
};

struct gg_numeral gg_numeral(uint64_t number);
/* "12.4" for 12040. */
struct gg_numeral gg_cuda_version_numeral(int version);

#endif
