#include "core/repair/digits.h"

#include <cmath>
#include <cstdint>

#include "core/repair/noise.h"

namespace whylm {
namespace {

// A value with more significant digits than this was computed, and not typed.
constexpr int kMostTyped = 9;
constexpr int kComputed = kMostTyped + 1;
constexpr int kFixedGrids = 14;

// Each grid has this many values before any is seen: about one column in ten has a lone value that
// is finer than the rest.
constexpr double kPriorCount = 0.02;

// Within one power of ten the two ways of rounding agree, and fixed decimals are the commoner.
constexpr double kSignificantShare = 0.05;
constexpr int kPasses = 25;

double power(int exponent) { return std::pow(10.0, exponent); }

}  // namespace

Digits::Form Digits::form_of(double value) {
  const int first = static_cast<int>(std::floor(std::log10(std::abs(value)) + 1e-12));
  const double scaled = std::abs(value) / power(first - kMostTyped + 1);
  if (!(std::abs(scaled - std::round(scaled)) < 1e-4)) return {first, first - kComputed + 1};
  int last = first - kMostTyped + 1;
  for (auto rest = static_cast<std::int64_t>(std::round(scaled)); last < first && rest % 10 == 0;
       rest /= 10) {
    ++last;
  }
  return {first, last};
}

// Each grid's step at a value of this form, or zero if the value is not on it.
Vector Digits::steps(Form form) const {
  const auto [first, last] = form;
  const bool typed = first - last < kMostTyped;
  Vector step(kFixedGrids + kComputed);
  for (int k = 0; k < kFixedGrids; ++k) {
    if (typed && finest_ + k <= last) step[k] = power(finest_ + k);
  }
  for (int digits = first - last + 1; digits <= kComputed; ++digits) {
    step[kFixedGrids + digits - 1] = std::min(power(first - digits + 1), widest_);
  }
  return step;
}

Digits::Digits(const Vector& values, double widest)
    : widest_(widest), finest_(form_of(widest).first - kFixedGrids + 1) {
  std::map<Form, double> forms;
  for (const double value : values) {
    if (value != 0) ++forms[form_of(value)];
  }
  counts_.assign(kFixedGrids, 1);
  counts_.resize(kFixedGrids + kComputed, kSignificantShare);
  std::vector<std::pair<Vector, double>> seen;
  for (const auto& [form, count] : forms) {
    seen.emplace_back(steps(form), count);
    total_ += count;
  }
  for (int pass = 0; pass < kPasses; ++pass) {
    Vector next(counts_.size());
    for (const auto& [step, count] : seen) {
      double sum = 0;
      for (Index k = 0; k < length(step); ++k) sum += counts_[k] * step[k];
      for (Index k = 0; k < length(step); ++k) next[k] += count * counts_[k] * step[k] / sum;
    }
    counts_ = next;
  }
  Vector widths;
  for (const auto& [form, count] : forms) {
    const Vector step = steps(form);
    known_[form] = {mixed_width(step, false), mixed_width(step, true)};
    widths.insert(widths.end(), static_cast<Index>(count), known_[form][0]);
  }
  usual_width_ = widths.empty() ? widest : quantile(widths, 0.5);
}

double Digits::mixed_width(const Vector& step, bool counted) const {
  double sum = 0;
  for (Index k = 0; k < length(step); ++k) sum += counts_[k] * step[k];
  double width = 0;
  for (Index k = 0; k < length(step); ++k) {
    const double own = counted && sum > 0 ? counts_[k] * step[k] / sum : 0;
    width += (std::max(counts_[k] - own, 0.0) + kPriorCount) * step[k];
  }
  return width / std::max(total_, 1.0);
}

bool Digits::has_precision_of(double value) const {
  if (value == 0) return true;
  const Vector step = steps(form_of(value));
  double count = 0;
  for (Index k = 0; k < length(step); ++k) count += step[k] > 0 ? counts_[k] : 0;
  return count > 0.5;
}

double Digits::width(double value, bool counted) const {
  if (value == 0) return usual_width_;
  const Form form = form_of(value);
  const auto found = known_.find(form);
  const double mixed =
      found != known_.end() ? found->second[counted ? 1 : 0] : mixed_width(steps(form), false);
  // A computed value has no grid, so its width must not jump at each power of ten.
  return form.first - form.second < kMostTyped ? mixed
                                               : mixed * std::abs(value) / power(form.first);
}

}  // namespace whylm
