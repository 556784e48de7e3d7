#include "search/numerics/simd.h"

// Highway includes this file again for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "search/numerics/simd_gp.cpp"
#include <hwy/foreach_target.h>
// These must follow foreach_target.h.
#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tunewright::simd::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Doubles = hn::CappedTag<double, kPanelWidth / 4>;
using Single = hn::CappedTag<double, 1>;

// Calls step(tag, index) over [0, size): with whole vectors, then with the last few one by one.
template <typename Step>
HWY_INLINE void each(std::size_t size, Step step) {
  const std::size_t lanes = hn::Lanes(Doubles());
  std::size_t index = 0;
  for (; index + lanes <= size; index += lanes) {
    step(Doubles(), index);
  }
  for (; index < size; ++index) {
    step(Single(), index);
  }
}

// Like `each`, but sums the vectors that term(tag, index) returns.
template <typename Term>
HWY_INLINE double total(std::size_t size, Term term) {
  const Doubles d;
  auto sums = hn::Zero(d);
  std::size_t index = 0;
  for (; index + hn::Lanes(d) <= size; index += hn::Lanes(d)) {
    sums = hn::Add(sums, term(d, index));
  }
  double rest = 0;
  for (; index < size; ++index) {
    rest += hn::GetLane(term(Single(), index));
  }
  return hn::GetLane(hn::SumOfLanes(d, sums)) + rest;
}

template <typename Tag>
HWY_INLINE auto capped_square(Tag d, double x, const double* column) {
  const auto gap = hn::Sub(hn::Set(d, x), hn::LoadU(d, column));
  return hn::Min(hn::Mul(gap, gap), hn::Set(d, 1.0));
}

// The squared distances of four vectors of points. Four sums hide the latency of an addition.
HWY_INLINE void block_distances(Columns points, std::span<const double> x,
                                std::span<const double> weights, double* distances) {
  const Doubles d;
  const std::size_t lanes = hn::Lanes(d);
  auto first = hn::Zero(d);
  auto second = first;
  auto third = first;
  auto fourth = first;
  for (std::size_t j = 0; j < x.size(); ++j) {
    const double* column = points.data + (j * points.stride);
    const auto weight = hn::Set(d, weights[j]);
    first = hn::MulAdd(weight, capped_square(d, x[j], column), first);
    second = hn::MulAdd(weight, capped_square(d, x[j], column + lanes), second);
    third = hn::MulAdd(weight, capped_square(d, x[j], column + (2 * lanes)), third);
    fourth = hn::MulAdd(weight, capped_square(d, x[j], column + (3 * lanes)), fourth);
  }
  hn::StoreU(first, d, distances);
  hn::StoreU(second, d, distances + lanes);
  hn::StoreU(third, d, distances + (2 * lanes));
  hn::StoreU(fourth, d, distances + (3 * lanes));
}

// sqrt(5) times the distance, capped so that its exponential is not denormal, which is slow.
template <typename Tag>
HWY_INLINE auto matern_argument(Tag d, const double* squared) {
  return hn::Min(hn::Sqrt(hn::Mul(hn::LoadU(d, squared), hn::Set(d, 5.0))), hn::Set(d, 100.0));
}

// panel[row] = (panel[row] - the sum of factor(other) * panel[other] over [from, to)) / pivot.
template <typename Factor>
HWY_INLINE void eliminate(double* panel, std::size_t row, std::size_t from, std::size_t to,
                          double pivot, Factor factor) {
  const Doubles d;
  const std::size_t lanes = hn::Lanes(d);
  for (std::size_t column = 0; column < kPanelWidth; column += 4 * lanes) {
    double* target = panel + (row * kPanelWidth) + column;
    auto first = hn::LoadU(d, target);
    auto second = hn::LoadU(d, target + lanes);
    auto third = hn::LoadU(d, target + (2 * lanes));
    auto fourth = hn::LoadU(d, target + (3 * lanes));
    for (std::size_t other = from; other < to; ++other) {
      const double* source = panel + (other * kPanelWidth) + column;
      const auto times = hn::Set(d, factor(other));
      first = hn::NegMulAdd(times, hn::LoadU(d, source), first);
      second = hn::NegMulAdd(times, hn::LoadU(d, source + lanes), second);
      third = hn::NegMulAdd(times, hn::LoadU(d, source + (2 * lanes)), third);
      fourth = hn::NegMulAdd(times, hn::LoadU(d, source + (3 * lanes)), fourth);
    }
    const auto inverse = hn::Set(d, 1 / pivot);
    hn::StoreU(hn::Mul(first, inverse), d, target);
    hn::StoreU(hn::Mul(second, inverse), d, target + lanes);
    hn::StoreU(hn::Mul(third, inverse), d, target + (2 * lanes));
    hn::StoreU(hn::Mul(fourth, inverse), d, target + (3 * lanes));
  }
}

HWY_INLINE double sum_products(const double* left, const double* right, std::size_t size) {
  return total(size, [=](auto d, std::size_t i) HWY_ATTR {
    return hn::Mul(hn::LoadU(d, left + i), hn::LoadU(d, right + i));
  });
}

}  // namespace

void squared_distances(Columns points, std::span<const double> x, std::span<const double> weights,
                       std::span<double> distances) {
  const std::size_t block = 4 * hn::Lanes(Doubles());
  std::size_t done = 0;
  for (; done + block <= distances.size(); done += block) {
    block_distances({points.data + done, points.stride}, x, weights, &distances[done]);
  }
  each(distances.size() - done, [=](auto d, std::size_t rest) HWY_ATTR {
    const std::size_t i = done + rest;
    auto sum = hn::Zero(d);
    for (std::size_t j = 0; j < x.size(); ++j) {
      const auto square = capped_square(d, x[j], points.data + (j * points.stride) + i);
      sum = hn::MulAdd(hn::Set(d, weights[j]), square, sum);
    }
    hn::StoreU(sum, d, &distances[i]);
  });
}

void sum_squared_gaps(Columns points, std::span<const double> x, std::span<const double> factors,
                      std::span<double> sums) {
  for (std::size_t j = 0; j < x.size(); ++j) {
    const double* column = points.data + (j * points.stride);
    sums[j] = total(factors.size(), [=](auto d, std::size_t i) HWY_ATTR {
      return hn::Mul(hn::LoadU(d, &factors[i]), capped_square(d, x[j], column + i));
    });
  }
}

void sum_gaps(Columns points, std::span<const double> x, std::span<const double> factors,
              std::span<double> sums) {
  for (std::size_t j = 0; j < x.size(); ++j) {
    const double* column = points.data + (j * points.stride);
    sums[j] = total(factors.size(), [=](auto d, std::size_t i) HWY_ATTR {
      return hn::Mul(hn::LoadU(d, &factors[i]),
                     hn::Sub(hn::Set(d, x[j]), hn::LoadU(d, column + i)));
    });
  }
}

// k = variance (1 + s + s^2 / 3) exp(-s)
void matern(double variance, std::span<double> values) {
  each(values.size(), [=](auto d, std::size_t i) HWY_ATTR {
    const auto s = matern_argument(d, &values[i]);
    const auto one = hn::Set(d, 1.0);
    const auto polynomial = hn::MulAdd(s, hn::MulAdd(s, hn::Set(d, 1.0 / 3), one), one);
    const auto decay = hn::Mul(hn::Set(d, variance), hn::Exp(d, hn::Neg(s)));
    hn::StoreU(hn::Mul(polynomial, decay), d, &values[i]);
  });
}

// dk / d(distance^2) = -5/6 variance (1 + s) exp(-s)
double matern_slopes(double variance, std::span<const double> factors, std::span<double> values) {
  return total(values.size(), [=](auto d, std::size_t i) HWY_ATTR {
    const auto s = matern_argument(d, &values[i]);
    const auto linear = hn::Add(s, hn::Set(d, 1.0));
    const auto scale = hn::Mul(hn::Set(d, variance), hn::LoadU(d, &factors[i]));
    const auto decay = hn::Mul(scale, hn::Exp(d, hn::Neg(s)));
    hn::StoreU(hn::Mul(hn::Mul(linear, decay), hn::Set(d, -5.0 / 6)), d, &values[i]);
    return hn::Mul(hn::MulAdd(hn::Mul(s, s), hn::Set(d, 1.0 / 3), linear), decay);
  });
}

double dot(std::span<const double> left, std::span<const double> right) {
  return sum_products(left.data(), right.data(), left.size());
}

void solve_lower(const double* lower, std::span<double> b) {
  for (std::size_t row = 0; row < b.size(); ++row) {
    const double* entries = lower + row_start(row);
    // A reciprocal can be computed before the earlier rows are done, unlike a division.
    b[row] = (b[row] - sum_products(entries, b.data(), row)) * (1 / entries[row]);
  }
}

void solve_upper(const double* lower, std::span<double> b) {
  for (std::size_t row = b.size(); row-- > 0;) {
    const double* entries = lower + row_start(row);
    const double solved = b[row] *= 1 / entries[row];
    each(row, [=](auto d, std::size_t i) HWY_ATTR {
      hn::StoreU(hn::NegMulAdd(hn::Set(d, solved), hn::LoadU(d, entries + i), hn::LoadU(d, &b[i])),
                 d, &b[i]);
    });
  }
}

void solve_lower_panel(const double* lower, std::size_t first, std::span<double> panel) {
  for (std::size_t row = first; row < panel.size() / kPanelWidth; ++row) {
    const double* entries = lower + row_start(row);
    eliminate(panel.data(), row, first, row, entries[row],
              [=](std::size_t other) { return entries[other]; });
  }
}

void solve_upper_panel(const double* lower, std::size_t first, std::span<double> panel) {
  const std::size_t rows = panel.size() / kPanelWidth;
  for (std::size_t row = rows; row-- > first;) {
    eliminate(panel.data(), row, row + 1, rows, lower[row_start(row) + row],
              [=](std::size_t other) { return lower[row_start(other) + row]; });
  }
}

}  // namespace tunewright::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tunewright::simd {

HWY_EXPORT(squared_distances);
HWY_EXPORT(sum_squared_gaps);
HWY_EXPORT(sum_gaps);
HWY_EXPORT(matern);
HWY_EXPORT(matern_slopes);
HWY_EXPORT(dot);
HWY_EXPORT(solve_lower);
HWY_EXPORT(solve_upper);
HWY_EXPORT(solve_lower_panel);
HWY_EXPORT(solve_upper_panel);

void squared_distances(Columns points, std::span<const double> x, std::span<const double> weights,
                       std::span<double> distances) {
  HWY_DYNAMIC_DISPATCH(squared_distances)(points, x, weights, distances);
}

void sum_squared_gaps(Columns points, std::span<const double> x, std::span<const double> factors,
                      std::span<double> sums) {
  HWY_DYNAMIC_DISPATCH(sum_squared_gaps)(points, x, factors, sums);
}

void sum_gaps(Columns points, std::span<const double> x, std::span<const double> factors,
              std::span<double> sums) {
  HWY_DYNAMIC_DISPATCH(sum_gaps)(points, x, factors, sums);
}

void matern(double variance, std::span<double> values) {
  HWY_DYNAMIC_DISPATCH(matern)(variance, values);
}

double matern_slopes(double variance, std::span<const double> factors, std::span<double> values) {
  return HWY_DYNAMIC_DISPATCH(matern_slopes)(variance, factors, values);
}

double dot(std::span<const double> left, std::span<const double> right) {
  return HWY_DYNAMIC_DISPATCH(dot)(left, right);
}

void solve_lower(const double* lower, std::span<double> b) {
  HWY_DYNAMIC_DISPATCH(solve_lower)(lower, b);
}

void solve_upper(const double* lower, std::span<double> b) {
  HWY_DYNAMIC_DISPATCH(solve_upper)(lower, b);
}

void solve_lower_panel(const double* lower, std::size_t first, std::span<double> panel) {
  HWY_DYNAMIC_DISPATCH(solve_lower_panel)(lower, first, panel);
}

void solve_upper_panel(const double* lower, std::size_t first, std::span<double> panel) {
  HWY_DYNAMIC_DISPATCH(solve_upper_panel)(lower, first, panel);
}

}  // namespace tunewright::simd
#endif
