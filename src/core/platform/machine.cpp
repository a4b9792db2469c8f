#include "core/platform/machine.h"

#include <algorithm>
#include <cmath>
#include <memory>
#include <thread>

#include "core/platform/cgroup.h"

#ifdef _WIN32
#ifndef NOMINMAX
#define NOMINMAX
#endif
#include <windows.h>
#else
#include <sched.h>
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
  static const double quota = std::ceil(cgroup_processors());
  static const int cores = std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
  int usable = cores;
#ifdef __linux__
  // Read each time, since a forked worker may be given a mask of its own.
  cpu_set_t mask;
  if (sched_getaffinity(0, sizeof(mask), &mask) == 0) usable = CPU_COUNT(&mask);
#endif
  if (quota < usable) usable = static_cast<int>(quota);
  return std::min(usable, std::max(2, usable / 2));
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
  return std::min(bytes, cgroup_memory_bytes());
#endif
}

void expect_large_write([[maybe_unused]] void* start, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
  constexpr std::size_t kLargePage = std::size_t{1} << 21;
  if (std::align(kLargePage, kLargePage, start, bytes) != nullptr) {
    madvise(start, bytes / kLargePage * kLargePage, MADV_HUGEPAGE);
  }
#endif
}

}  // namespace whylm
