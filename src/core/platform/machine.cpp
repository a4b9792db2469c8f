#include "core/platform/machine.h"

#include <algorithm>
#include <fstream>
#include <memory>
#include <thread>

#ifdef _WIN32
#define NOMINMAX
#include <windows.h>
#else
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>
#endif

namespace whylm {

#ifdef WHYLM_HAS_AVX_KERNELS
bool cpu_has_avx2() { return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"); }
bool cpu_has_avx512() { return cpu_has_avx2() && __builtin_cpu_supports("avx512f"); }
#else
bool cpu_has_avx2() { return false; }
bool cpu_has_avx512() { return false; }
#endif

int default_thread_count() {
  static const int count = std::max(2, static_cast<int>(std::thread::hardware_concurrency() / 2));
  return count;
}

double memory_limit() {
#ifdef _WIN32
  MEMORYSTATUSEX status;
  status.dwLength = sizeof(status);
  GlobalMemoryStatusEx(&status);
  return static_cast<double>(status.ullTotalPhys);
#else
  double bytes =
      static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
  rlimit limit{};
  if (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY) {
    bytes = std::min(bytes, static_cast<double>(limit.rlim_cur));
  }
  // A container's limit. The file is absent, or says "max", where there is none.
  double allowed = 0;
  if (std::ifstream("/sys/fs/cgroup/memory.max") >> allowed) bytes = std::min(bytes, allowed);
  return bytes;
#endif
}

void expect_large_write([[maybe_unused]] double* data, [[maybe_unused]] Index count) {
#ifdef MADV_HUGEPAGE
  constexpr std::size_t kLargePage = std::size_t{1} << 21;
  void* start = data;
  std::size_t bytes = count * sizeof(double);
  if (std::align(kLargePage, kLargePage, start, bytes) != nullptr) {
    madvise(start, bytes / kLargePage * kLargePage, MADV_HUGEPAGE);
  }
#endif
}

}  // namespace whylm
