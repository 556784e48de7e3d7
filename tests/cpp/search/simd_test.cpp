// Each kernel against its plain formula, on every instruction set that this processor has.
#include "search/numerics/simd.h"

#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "base/random.h"

namespace tunewright::simd {
namespace {

using Numbers = std::vector<double>;

// Sizes just below, at and above every vector width.
constexpr std::size_t kSizes[] = {0, 1, 3, 7, 8, 9, 17, 33, 70};

class Simd : public testing::TestWithParam<std::int64_t> {
 protected:
  void SetUp() override { hwy::SetSupportedTargetsForTest(GetParam()); }
  void TearDown() override { hwy::SetSupportedTargetsForTest(0); }

  Numbers draw(std::size_t size, double low, double high) {
    Numbers values(size);
    std::ranges::generate(values, [&] { return rng.uniform(low, high); });
    return values;
  }

  Rng rng{5};
};

void expect_near(const Numbers& values, const Numbers& expected) {
  ASSERT_EQ(values.size(), expected.size());
  for (std::size_t index = 0; index < values.size(); ++index) {
    EXPECT_NEAR(values[index], expected[index], 1e-11) << index << " of " << values.size();
  }
}

TEST_P(Simd, DistancesAndGaps) {
  constexpr std::size_t kAxes = 3;
  for (const std::size_t size : kSizes) {
    const std::size_t stride = size + 2;
    const Numbers data = draw(stride * kAxes, 0, 2);
    const Numbers x = draw(kAxes, 0, 1);
    const Numbers weights = draw(kAxes, 0, 5);
    const Numbers factors = draw(size, -1, 1);
    Numbers distances(size);
    Numbers squares(kAxes);
    Numbers gaps(kAxes);
    for (std::size_t point = 0; point < size; ++point) {
      for (std::size_t axis = 0; axis < kAxes; ++axis) {
        const double gap = x[axis] - data[(axis * stride) + point];
        distances[point] += weights[axis] * std::min(gap * gap, 1.0);
        squares[axis] += factors[point] * std::min(gap * gap, 1.0);
        gaps[axis] += factors[point] * gap;
      }
    }
    Numbers by_point(size);
    Numbers by_axis(kAxes);
    squared_distances({data.data(), stride}, x, weights, by_point);
    expect_near(by_point, distances);
    sum_squared_gaps({data.data(), stride}, x, factors, by_axis);
    expect_near(by_axis, squares);
    sum_gaps({data.data(), stride}, x, factors, by_axis);
    expect_near(by_axis, gaps);
  }
}

TEST_P(Simd, MaternAndItsSlopes) {
  for (const std::size_t size : kSizes) {
    Numbers squared = draw(size, -20, 12);
    std::ranges::transform(squared, squared.begin(), [](double x) { return std::exp(x); });
    const Numbers factors = draw(size, -1, 1);
    Numbers covariances;
    Numbers slopes;
    double sum = 0;
    for (std::size_t index = 0; index < size; ++index) {
      const double s = std::sqrt(5 * squared[index]);
      covariances.push_back(2 * (1 + s + (s * s / 3)) * std::exp(-s));
      slopes.push_back(-5.0 / 3 * (1 + s) * std::exp(-s) * factors[index]);
      sum += covariances[index] * factors[index];
    }
    Numbers values = squared;
    matern(2, values);
    expect_near(values, covariances);
    EXPECT_NEAR(dot(values, factors), sum, 1e-11);
    EXPECT_NEAR(matern_slopes(2, factors, squared), sum, 1e-11);
    expect_near(squared, slopes);
  }
}

// L x, or L' x, for `width` columns side by side. Rows before `first` stay as they are.
Numbers times(const Numbers& lower, bool transposed, const Numbers& x, std::size_t width,
              std::size_t first) {
  Numbers product = x;
  std::fill(product.begin() + static_cast<std::ptrdiff_t>(first * width), product.end(), 0);
  for (std::size_t row = first; row < x.size() / width; ++row) {
    for (std::size_t column = first; column <= row; ++column) {
      for (std::size_t lane = 0; lane < width; ++lane) {
        product[((transposed ? column : row) * width) + lane] +=
            lower[row_start(row) + column] * x[((transposed ? row : column) * width) + lane];
      }
    }
  }
  return product;
}

TEST_P(Simd, TriangularSolves) {
  for (const std::size_t size : kSizes) {
    Numbers lower = draw(row_start(size), -0.2, 0.2);
    for (std::size_t row = 0; row < size; ++row) {
      lower[row_start(row) + row] += 2;
    }
    const Numbers x = draw(size, -1, 1);
    const Numbers panel = draw(size * kPanelWidth, -1, 1);
    for (const bool upper : {false, true}) {
      Numbers b = times(lower, upper, x, 1, 0);
      (upper ? solve_upper : solve_lower)(lower.data(), b);
      expect_near(b, x);
      b = times(lower, upper, panel, kPanelWidth, size / 3);
      (upper ? solve_upper_panel : solve_lower_panel)(lower.data(), size / 3, b);
      expect_near(b, panel);
    }
  }
}

TEST_P(Simd, KernelSums) {
  const std::vector<Axis> axes{{3, INFINITY}, {40, INFINITY}, {16, 1.5F}};
  const std::size_t columns = axes.size() + 1;
  for (const std::size_t count : {1, 5}) {
    const Numbers cells = draw(count * columns * kBlockRows, 0, 1);
    const std::vector<float> blocks(cells.begin(), cells.end());
    Numbers coordinates = draw(7 * axes.size(), 0, 1);
    coordinates[1] = 1.5;  // so far from every centre that a plain sum of floats is 0
    coordinates[4] = coordinates[8] = NAN;
    const std::vector<float> queries(coordinates.begin(), coordinates.end());
    Numbers sums(7);
    log_kernel_sums(blocks, axes, queries, sums);

    for (std::size_t query = 0; query < sums.size(); ++query) {
      double sum = 0;
      for (std::size_t kernel = 0; kernel < count * kBlockRows; ++kernel) {
        const float* cell =
            &blocks[kernel / kBlockRows * columns * kBlockRows] + (kernel % kBlockRows);
        double fall = *cell;
        for (std::size_t axis = 0; axis < axes.size(); ++axis) {
          const double gap = cell[(axis + 1) * kBlockRows] - queries[(query * axes.size()) + axis];
          const double square = std::pow(axes[axis].scale * gap, 2);
          fall += std::isnan(gap) ? 0 : std::min<double>(square, axes[axis].cap);
        }
        sum += std::exp(-fall);
      }
      EXPECT_NEAR(sums[query], std::log(sum), 1e-5 * (1 + std::abs(std::log(sum))));
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Targets, Simd, testing::ValuesIn(hwy::SupportedAndGeneratedTargets()),
                         [](const auto& test) { return hwy::TargetName(test.param); });

}  // namespace
}  // namespace tunewright::simd
