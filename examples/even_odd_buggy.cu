// even_odd.cu as a beginner might write it. docs/debugging.md finds its five faults.
// Usage: even_odd_buggy_cuda [COUNT], which repeats [5, 8, 0, -6, 2] up to COUNT values.
#include <cstdio>
#include <cstdlib>
#include <vector>

extern "C" __global__ void even_odd(const int *values, size_t count, int *totals)
{
    __shared__ int partial[2];
    size_t i = blockIdx.x * count + threadIdx.x;
    if (threadIdx.x < count)
        partial[values[i] & 1] += values[i];
    __syncthreads();
    if (threadIdx.x < 2)
        atomicAdd(&totals[threadIdx.x], partial[threadIdx.x]);
}

int main(int argc, char **argv)
{
    const int pattern[] = {5, 8, 0, -6, 2};
    size_t count = argc > 1 ? strtoull(argv[1], nullptr, 10) : 5;
    std::vector<int> values(count);
    int *input, *output, totals[2] = {0, 0}, expected[2] = {0, 0};
    for (size_t i = 0; i < count; i++) {
        values[i] = pattern[i % 5];
        expected[values[i] & 1] += values[i];
    }
    cudaMalloc(&input, count * sizeof(int));
    cudaMalloc(&output, sizeof totals);
    cudaMemcpy(input, values.data(), count * sizeof(int), cudaMemcpyHostToDevice);
    even_odd<<<(count + 255) / 256, 256>>>(input, count, output);
    cudaMemcpy(totals, output, sizeof totals, cudaMemcpyDeviceToHost);
    printf("[%d, %d], and should be [%d, %d]\n", totals[0], totals[1], expected[0], expected[1]);
}
