#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "search/numerics/simd.h"

// Highway includes this file again for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "search/numerics/simd_parzen.cpp"
#include <hwy/foreach_target.h>
// These must follow foreach_target.h.
#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tunewright::simd::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::CappedTag<float, kBlockRows / 4>;
using Vector = hn::Vec<Floats>;

// A kernel whose log is this far below the largest does not change a float sum.
constexpr float kNegligible = 20;

HWY_INLINE Vector add_fall(Vector sum, const float* centres, Vector scale, Vector scaled_query,
                           float cap) {
  const Floats d;
  const Vector gap = hn::MulSub(hn::LoadU(d, centres), scale, scaled_query);
  return cap == std::numeric_limits<float>::infinity()
             ? hn::MulAdd(gap, gap, sum)
             : hn::Add(sum, hn::Min(hn::Mul(gap, gap), hn::Set(d, cap)));
}

// Writes minus the log of each of a block's kernels at the query, and returns the least.
HWY_INLINE float block_falls(const float* block, std::span<const Axis> axes, const float* query,
                             float* falls) {
  const Floats d;
  const std::size_t lanes = hn::Lanes(d);
  Vector least = hn::Set(d, std::numeric_limits<float>::max());
  // Four sums at a time hide the latency of an addition.
  for (std::size_t row = 0; row < kBlockRows; row += 4 * lanes) {
    const float* column = block + row;
    Vector first = hn::LoadU(d, column);
    Vector second = hn::LoadU(d, column + lanes);
    Vector third = hn::LoadU(d, column + (2 * lanes));
    Vector fourth = hn::LoadU(d, column + (3 * lanes));
    for (std::size_t axis = 0; axis < axes.size(); ++axis) {
      column += kBlockRows;
      if (std::isnan(query[axis])) {
        continue;
      }
      const Vector scale = hn::Set(d, axes[axis].scale);
      const Vector scaled = hn::Mul(scale, hn::Set(d, query[axis]));
      const float cap = axes[axis].cap;
      first = add_fall(first, column, scale, scaled, cap);
      second = add_fall(second, column + lanes, scale, scaled, cap);
      third = add_fall(third, column + (2 * lanes), scale, scaled, cap);
      fourth = add_fall(fourth, column + (3 * lanes), scale, scaled, cap);
    }
    hn::StoreU(first, d, falls + row);
    hn::StoreU(second, d, falls + row + lanes);
    hn::StoreU(third, d, falls + row + (2 * lanes));
    hn::StoreU(fourth, d, falls + row + (3 * lanes));
    least = hn::Min(least, hn::Min(hn::Min(first, second), hn::Min(third, fourth)));
  }
  return hn::GetLane(hn::MinOfLanes(d, least));
}

// The sum of exp(least - fall) over a block.
HWY_INLINE float block_sum(const float* falls, float least) {
  const Floats d;
  Vector sum = hn::Zero(d);
  for (std::size_t row = 0; row < kBlockRows; row += hn::Lanes(d)) {
    const Vector exponent = hn::Sub(hn::Set(d, least), hn::LoadU(d, falls + row));
    sum = hn::Add(sum, hn::Exp(d, hn::Max(exponent, hn::Set(d, -2 * kNegligible))));
  }
  return hn::GetLane(hn::SumOfLanes(d, sum));
}

}  // namespace

void log_kernel_sums(std::span<const float> blocks, std::span<const Axis> axes,
                     std::span<const float> queries, std::span<double> sums, float* least) {
  alignas(64) std::array<float, kBlockRows> falls{};
  const std::size_t block_size = (axes.size() + 1) * kBlockRows;
  // The loop over blocks is outermost, so that each is read from memory once and then from cache.
  // The newest come first, because they tend to be nearest and make the others negligible.
  for (std::size_t end = blocks.size(); end > 0; end -= block_size) {
    for (std::size_t query = 0; query < sums.size(); ++query) {
      const float fall = block_falls(&blocks[end - block_size], axes,
                                     queries.data() + (query * axes.size()), falls.data());
      if (fall < least[query]) {
        sums[query] *= std::exp(std::max(fall - least[query], -2 * kNegligible));
        least[query] = fall;
      }
      if (fall - least[query] < kNegligible) {
        sums[query] += block_sum(falls.data(), least[query]);
      }
    }
  }
}

}  // namespace tunewright::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
#include <vector>

namespace tunewright::simd {

HWY_EXPORT(log_kernel_sums);

void log_kernel_sums(std::span<const float> blocks, std::span<const Axis> axes,
                     std::span<const float> queries, std::span<double> sums) {
  std::vector<float> least(sums.size(), std::numeric_limits<float>::max());
  std::ranges::fill(sums, 0.0);
  HWY_DYNAMIC_DISPATCH(log_kernel_sums)(blocks, axes, queries, sums, least.data());
  for (std::size_t query = 0; query < sums.size(); ++query) {
    sums[query] = std::log(sums[query]) - least[query];
  }
}

}  // namespace tunewright::simd
#endif
