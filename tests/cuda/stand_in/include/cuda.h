// As much of the driver as the plug-in and its tests use. They look these up in libcuda.so.1, the stand-in's soname.
#pragma once

typedef enum { CUDA_SUCCESS } CUresult;
typedef struct stream *CUcontext;

#pragma GCC visibility push(default)
CUresult cuCtxGetCurrent(CUcontext *context);
CUresult cuCtxSetCurrent(CUcontext context);
CUresult cuDevicePrimaryCtxRetain(CUcontext *context, int ordinal);
#pragma GCC visibility pop
