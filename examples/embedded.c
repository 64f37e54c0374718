/* A program that links gpuguard and steers it. It needs no LD_PRELOAD:
 *
 *     cc embedded.c $(pkg-config --cflags --libs gpuguard) -lOpenCL */
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <gpuguard.h>
#include <inttypes.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static const size_t items = 1 << 16, group = 64;
static const char *source = "__kernel void roots(__global float *out) {\n"
                            "    out[get_global_id(0)] = sqrt((float)get_global_id(0));\n"
                            "}\n";
static sem_t reported;

static void *made(void *object, const char *what)
{
    if (object)
        return object;
    fprintf(stderr, "embedded: OpenCL gave no %s\n", what);
    exit(1);
}

/* May run on one of gpuguard's threads, and must not call OpenCL. */
static void print_launch(const struct gpuguard_record *record, void *context)
{
    if (strcmp(record->type, "launch") != 0)
        return;
    printf("%s ran %s (%s)\n", record->kernel, record->slices > 1 ? "in slices" : "whole",
           record->reason);
    sem_post(context);
}

/* A record comes a little after its launch has ended. */
static void launch(cl_command_queue queue, cl_kernel kernel)
{
    clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, &group, 0, NULL, NULL);
    clFinish(queue);
    sem_timedwait(&reported, &(struct timespec){.tv_sec = time(NULL) + 2});
}

static void steer(cl_command_queue queue, cl_kernel kernel)
{
    gpuguard_set("SPLIT", "off");
    launch(queue, kernel);

    gpuguard_set("SPLIT", "auto");
    gpuguard_set("MAX_ITEMS", "8192");
    launch(queue, kernel);

    gpuguard_exempt_begin();
    launch(queue, kernel);
    gpuguard_exempt_end();

    struct gpuguard_counters counters;
    gpuguard_read_counters(&counters, sizeof counters);
    printf("gpuguard %s saw %" PRIu64 " launches and split %" PRIu64 "\n", gpuguard_version(),
           counters.launches, counters.splits);
}

int main(void)
{
    sem_init(&reported, 0, 0);
    gpuguard_listen(print_launch, &reported);

    cl_device_id device = NULL;
    clGetDeviceIDs(NULL, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    made(device, "device");
    cl_context context = made(clCreateContext(NULL, 1, &device, NULL, NULL, NULL), "context");
    cl_command_queue queue = made(clCreateCommandQueue(context, device, 0, NULL), "queue");
    cl_mem out = made(clCreateBuffer(context, 0, items * sizeof(float), NULL, NULL), "buffer");
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    clBuildProgram(program, 0, NULL, NULL, NULL, NULL);
    cl_kernel kernel = made(clCreateKernel(program, "roots", NULL), "kernel");
    clSetKernelArg(kernel, 0, sizeof out, &out);
    steer(queue, kernel);

    gpuguard_listen(NULL, NULL);
    clReleaseKernel(kernel);
    clReleaseProgram(program);
    clReleaseMemObject(out);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
    return 0;
}
