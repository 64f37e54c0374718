// One kernel that outlasts a watchdog: each thread applies sin to its element, many times over.
// Usage: long_sine_cuda [ELEMENTS [ITERATIONS]]. The checksum covers every bit of the result.
#include <chrono>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

extern "C" __global__ void long_sine(float *values, size_t count, unsigned iterations)
{
    size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= count)
        return;
    float value = values[i];
    for (unsigned n = 0; n < iterations; n++)
        value = sinf(value);
    values[i] = value;
}

static void check(cudaError_t error)
{
    if (error == cudaSuccess)
        return;
    fprintf(stderr, "long_sine: %s\n", cudaGetErrorString(error));
    exit(1);
}

static uint64_t checksum(const std::vector<float> &values)
{
    uint64_t sum = 0;
    for (float value : values) {
        uint32_t bits;
        memcpy(&bits, &value, sizeof bits);
        sum = sum * 1000003 + bits;
    }
    return sum;
}

int main(int argc, char **argv)
{
    constexpr unsigned THREADS = 256;
    size_t count = argc > 1 ? strtoull(argv[1], nullptr, 10) : 1000000;
    unsigned iterations = argc > 2 ? strtoul(argv[2], nullptr, 10) : 1000000;
    if (!count || argc > 3) {
        fprintf(stderr, "usage: %s [ELEMENTS [ITERATIONS]]\n", argv[0]);
        return 2;
    }
    std::vector<float> values(count);
    for (size_t i = 0; i < count; i++)
        values[i] = (float)(i % 1000 + 1) / 1000;
    float *on_device;
    check(cudaMalloc(&on_device, count * sizeof(float)));
    check(cudaMemcpy(on_device, values.data(), count * sizeof(float), cudaMemcpyHostToDevice));

    auto start = std::chrono::steady_clock::now();
    long_sine<<<(count + THREADS - 1) / THREADS, THREADS>>>(on_device, count, iterations);
    check(cudaGetLastError());
    check(cudaDeviceSynchronize());
    std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;

    check(cudaMemcpy(values.data(), on_device, count * sizeof(float), cudaMemcpyDeviceToHost));
    printf("seconds %.4f\nchecksum %016" PRIx64 "\n", took.count(), checksum(values));
    return 0;
}
