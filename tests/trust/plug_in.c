/* A library that uses the device in a context of its own, and releases everything. */
#include "interpose/opencl/api.h"

enum { ITEMS = 4096 };

int plug_in_run(void);

int plug_in_run(void)
{
    const char *source = "kernel void mark(global uint *v) { v[get_global_id(0)] += 1; }";
    const size_t global = ITEMS, local = 16;
    cl_uint values[ITEMS] = {0};
    cl_platform_id platform;
    cl_device_id device;
    if (clGetPlatformIDs(1, &platform, NULL) ||
        clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL))
        return 1;
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    cl_int failed = clBuildProgram(program, 0, NULL, NULL, NULL, NULL);
    cl_kernel kernel = clCreateKernel(program, "mark", NULL);
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof values, values, NULL);
    failed |= clSetKernelArg(kernel, 0, sizeof buffer, &buffer);
    failed |= clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, &local, 0, NULL, NULL);
    failed |= clReleaseKernel(kernel) | clReleaseProgram(program);
    failed |= clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof values, values, 0, NULL, NULL);
    failed |= clReleaseMemObject(buffer) | clReleaseCommandQueue(queue) | clReleaseContext(context);
    for (size_t i = 0; i < ITEMS; i++)
        failed |= values[i] != 1;
    return failed != 0;
}
