// Precedes every kernel source, and gives one spelling to what CUDA and OpenCL C 1.2 spell differently.
//
//   INFEM_CONSTANT double table[2] = {1, 2};
//   INFEM_FUNCTION double first(const INFEM_LOCAL double* tile) { return tile[0]; }
//   INFEM_KERNEL(64) void example(int size, const INFEM_GLOBAL double* INFEM_RESTRICT x, INFEM_GLOBAL double* y) {
//     INFEM_SHARED double tile[64];  // at the kernel's outermost scope, of a constant size
//     ...
//     INFEM_BARRIER();  // every thread of the block must reach it, so no thread may return before it
//   }
//
// INFEM_KERNEL takes the most threads that a block is launched with. INFEM_GLOBAL, INFEM_LOCAL and INFEM_TABLE qualify
// pointers to buffers, to INFEM_SHARED arrays and to INFEM_CONSTANT arrays. `local`, `global`, `constant`, `private`,
// `kernel` and `half` are reserved words in OpenCL.
#ifdef __OPENCL_VERSION__

#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef long int64;
typedef unsigned long uint64;
#define INFEM_KERNEL(threads) __kernel
#define INFEM_FUNCTION static inline __attribute__((always_inline))
#define INFEM_CALLED static __attribute__((noinline))
#define INFEM_GLOBAL __global
#define INFEM_SHARED __local
#define INFEM_LOCAL __local
#define INFEM_CONSTANT __constant
#define INFEM_TABLE __constant
#define INFEM_RESTRICT restrict
#define INFEM_BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#define INFEM_THREAD_X ((int)get_local_id(0))
#define INFEM_THREAD_Y ((int)get_local_id(1))
#define INFEM_THREAD_Z ((int)get_local_id(2))
#define INFEM_BLOCK_X ((int)get_group_id(0))
#define INFEM_BLOCK_Y ((int)get_group_id(1))
#define INFEM_BLOCKS_X ((int)get_num_groups(0))
#define INFEM_INFINITY ((double)INFINITY)

#else

typedef long long int64;
typedef unsigned long long uint64;
#define INFEM_KERNEL(threads) extern "C" __global__ __launch_bounds__(threads)
#define INFEM_FUNCTION static __device__ __forceinline__
#define INFEM_CALLED static __device__ __noinline__
#define INFEM_GLOBAL
#define INFEM_SHARED __shared__
#define INFEM_LOCAL
#define INFEM_CONSTANT static __constant__ const
#define INFEM_TABLE const
#define INFEM_RESTRICT __restrict__
#define INFEM_BARRIER() __syncthreads()
#define INFEM_THREAD_X ((int)threadIdx.x)
#define INFEM_THREAD_Y ((int)threadIdx.y)
#define INFEM_THREAD_Z ((int)threadIdx.z)
#define INFEM_BLOCK_X ((int)blockIdx.x)
#define INFEM_BLOCK_Y ((int)blockIdx.y)
#define INFEM_BLOCKS_X ((int)gridDim.x)
#define INFEM_INFINITY __longlong_as_double(0x7ff0000000000000LL)

#endif

#define INFEM_UNROLL _Pragma("unroll")
#define INFEM_NO_UNROLL _Pragma("unroll 1")
