// Sums the even values and the odd values of an array, by shared memory and atomicAdd.
// Usage: even_odd_cuda [COUNT]. With no count the array is [5, 8, 0, -6, 2], which gives [4, 5].
#include <cstdio>
#include <cstdlib>
#include <random>
#include <vector>

// atomicAdd has no signed 64-bit form, and unsigned addition gives the same bits.
using sum = unsigned long long;

extern "C" __global__ void even_odd(const int *values, size_t count, sum *totals)
{
    __shared__ sum partial[2];
    if (threadIdx.x < 2)
        partial[threadIdx.x] = 0;
    __syncthreads();
    size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count)
        atomicAdd(&partial[values[i] & 1], (sum)values[i]);
    __syncthreads();
    if (threadIdx.x < 2)
        atomicAdd(&totals[threadIdx.x], partial[threadIdx.x]);
}

static void check(cudaError_t error)
{
    if (error == cudaSuccess)
        return;
    fprintf(stderr, "even_odd: %s\n", cudaGetErrorString(error));
    exit(1);
}

static std::vector<int> random_values(size_t count)
{
    std::vector<int> values(count);
    std::minstd_rand random;
    for (int &value : values)
        value = (int)(random() % 2000001) - 1000000;
    return values;
}

static void sum_on_device(const std::vector<int> &values, long long totals[2])
{
    constexpr unsigned THREADS = 256;
    size_t count = values.size();
    int *input;
    sum *output;
    check(cudaMalloc(&input, count * sizeof(int)));
    check(cudaMalloc(&output, 2 * sizeof(sum)));
    check(cudaMemcpy(input, values.data(), count * sizeof(int), cudaMemcpyHostToDevice));
    check(cudaMemset(output, 0, 2 * sizeof(sum)));
    if (count)
        even_odd<<<(count + THREADS - 1) / THREADS, THREADS>>>(input, count, output);
    check(cudaGetLastError());
    check(cudaMemcpy(totals, output, 2 * sizeof(sum), cudaMemcpyDeviceToHost));
}

int main(int argc, char **argv)
{
    std::vector<int> values = {5, 8, 0, -6, 2};
    if (argc > 1)
        values = random_values(strtoull(argv[1], nullptr, 10));
    long long totals[2], expected[2] = {0, 0};
    sum_on_device(values, totals);
    for (int value : values)
        expected[value & 1] += value;
    printf("[%lld, %lld]\n", totals[0], totals[1]);
    if (totals[0] == expected[0] && totals[1] == expected[1])
        return 0;
    fprintf(stderr, "even_odd: the host finds [%lld, %lld]\n", expected[0], expected[1]);
    return 1;
}
