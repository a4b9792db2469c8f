#include "core/kernels/kernels.h"

namespace whylm {
namespace {

const Kernels* selected = nullptr;

std::vector<const Kernels*> detect_kernels() {
  std::vector<const Kernels*> found;
#ifdef WHYLM_HAS_AVX_KERNELS
  if (cpu_has_avx512()) found.push_back(&avx512_kernels());
  if (cpu_has_avx2()) found.push_back(&avx2_kernels());
#endif
  found.push_back(&portable_kernels());
  return found;
}

}  // namespace

const std::vector<const Kernels*>& available_kernels() {
  static const std::vector<const Kernels*> found = detect_kernels();
  return found;
}

void select_kernels(const std::string& name) {
  std::string choices;
  for (const Kernels* candidate : available_kernels()) {
    if (name.empty() || name == candidate->name) {
      selected = candidate;
      return;
    }
    choices += std::string(choices.empty() ? "" : ", ") + candidate->name;
  }
  throw Error("argument",
              "On this processor, option `whylm.kernel` must be one of " + choices + ".");
}

const Kernels& kernels() { return selected != nullptr ? *selected : *available_kernels().front(); }

}  // namespace whylm
