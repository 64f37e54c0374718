/* An ordinary OpenCL program that knows nothing of gpuguard: one launch, with no local size, in
 * which every work-item applies sin to its element again and again. At the default sizes it
 * outlasts a desktop GPU's watchdog.
 *
 *     long_sine [ITEMS [ITERATIONS]] */
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { MOST_PLATFORMS = 16, MOST_ITEMS = 1 << 28, MOST_ITERATIONS = INT32_MAX };

static const char *source = "__kernel void long_sine(__global float *values, int iterations) {\n"
                            "    size_t i = get_global_id(0);\n"
                            "    float value = values[i];\n"
                            "    for (int n = 0; n < iterations; n++)\n"
                            "        value = sin(value);\n"
                            "    values[i] = value;\n"
                            "}\n";

static void check(cl_int status, const char *step)
{
    if (status == CL_SUCCESS)
        return;
    fprintf(stderr, "long_sine: %s failed with OpenCL error %d\n", step, status);
    exit(1);
}

static long read_size(int argc, char **argv, int index, long largest)
{
    if (index >= argc)
        return 1000000;
    char *end;
    long size = strtol(argv[index], &end, 10);
    if (*end || size < 1 || size > largest) {
        fprintf(stderr, "long_sine: \"%s\" is not a whole number from 1 to %ld\n", argv[index],
                largest);
        fprintf(stderr, "usage: long_sine [ITEMS [ITERATIONS]]\n");
        exit(2);
    }
    return size;
}

static cl_device_id find_device(cl_device_type type)
{
    cl_platform_id platforms[MOST_PLATFORMS];
    cl_uint count = 0;
    cl_device_id device;
    check(clGetPlatformIDs(MOST_PLATFORMS, platforms, &count), "finding a platform");
    for (cl_uint i = 0; i < count && i < MOST_PLATFORMS; i++)
        if (clGetDeviceIDs(platforms[i], type, 1, &device, NULL) == CL_SUCCESS)
            return device;
    return NULL;
}

static cl_device_id choose_device(void)
{
    char name[1024] = "";
    cl_device_id gpu = find_device(CL_DEVICE_TYPE_GPU);
    cl_device_id device = gpu ? gpu : find_device(CL_DEVICE_TYPE_ALL);
    check(device ? CL_SUCCESS : CL_DEVICE_NOT_FOUND, "finding a device");
    clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL);
    printf("%s: %s\n", gpu ? "gpu" : "cpu", name);
    fflush(stdout);
    return device;
}

static cl_kernel build_kernel(cl_context context)
{
    cl_int status;
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &status);
    check(status, "clCreateProgramWithSource");
    check(clBuildProgram(program, 0, NULL, NULL, NULL, NULL), "clBuildProgram");
    cl_kernel kernel = clCreateKernel(program, "long_sine", &status);
    check(status, "clCreateKernel");
    clReleaseProgram(program);
    return kernel;
}

static double now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static void compute(cl_device_id device, float *values, size_t items, cl_int iterations)
{
    cl_int status;
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status, "clCreateContext");
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, &status);
    check(status, "clCreateCommandQueue");
    size_t size = items * sizeof *values;
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, size, values, &status);
    check(status, "clCreateBuffer");
    cl_kernel kernel = build_kernel(context);
    check(clSetKernelArg(kernel, 0, sizeof buffer, &buffer), "clSetKernelArg");
    check(clSetKernelArg(kernel, 1, sizeof iterations, &iterations), "clSetKernelArg");

    double start_ms = now_ms();
    check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, NULL, 0, NULL, NULL),
          "the launch");
    check(clFinish(queue), "clFinish");
    printf("milliseconds: %.0f\n", now_ms() - start_ms);

    check(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, size, values, 0, NULL, NULL), "the read");
    clReleaseKernel(kernel);
    clReleaseMemObject(buffer);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
}

/* FNV-1a over every bit of the result. */
static uint64_t checksum(const void *data, size_t size)
{
    uint64_t sum = UINT64_C(0xcbf29ce484222325);
    for (size_t i = 0; i < size; i++)
        sum = (sum ^ ((const unsigned char *)data)[i]) * UINT64_C(0x100000001b3);
    return sum;
}

int main(int argc, char **argv)
{
    size_t items = (size_t)read_size(argc, argv, 1, MOST_ITEMS);
    cl_int iterations = (cl_int)read_size(argc, argv, 2, MOST_ITERATIONS);
    float *values = malloc(items * sizeof *values);
    check(values ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY, "malloc");
    for (size_t i = 0; i < items; i++)
        values[i] = (float)(i + 1) / (float)items;
    compute(choose_device(), values, items, iterations);
    printf("checksum: %016" PRIx64 "\n", checksum(values, items * sizeof *values));
    free(values);
    return 0;
}
