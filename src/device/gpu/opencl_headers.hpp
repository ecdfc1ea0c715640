#pragma once

// The table of entry points has its types only if the headers declare the newest version; infem calls those of 1.2.
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS

// OpenCL's vector types, which infem does not use, would pull in GCC's intrinsics, which the linter cannot parse.
#pragma push_macro("__MMX__")
#pragma push_macro("__SSE__")
#pragma push_macro("__SSE2__")
#pragma push_macro("__AVX__")
#undef __MMX__
#undef __SSE__
#undef __SSE2__
#undef __AVX__
#include <CL/cl_icd.h>
#pragma pop_macro("__AVX__")
#pragma pop_macro("__SSE2__")
#pragma pop_macro("__SSE__")
#pragma pop_macro("__MMX__")
