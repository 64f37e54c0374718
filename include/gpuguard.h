/* The interface for programs that link libgpuguard. */
#ifndef GPUGUARD_H
#define GPUGUARD_H

#ifdef __cplusplus
extern "C" {
#endif

/* The version of this header. */
#define GPUGUARD_VERSION "0.1.0"

/* The version of the library that is loaded, as "major.minor.patch". */
const char *gpuguard_version(void);

#ifdef __cplusplus
}
#endif

#endif
