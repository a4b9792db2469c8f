#pragma once

#include "core/platform/types.h"

// MinGW's GCC misaligns spilled AVX registers (GCC bug 54412), so Windows is portable only.
#if defined(__x86_64__) && !defined(_WIN32)
#define WHYLM_HAS_AVX_KERNELS
#endif

namespace whylm {

bool cpu_has_avx2();
bool cpu_has_avx512();

// Half the cores that the affinity mask and any quota allow, and two if that many are allowed.
int default_thread_count();

// Physical memory in bytes, lowered by any limit on this process or its container.
double memory_limit();

// Asks for large pages under fresh memory, whose page faults can cost more than filling it.
void expect_large_write(void* start, std::size_t bytes);

}  // namespace whylm
