#pragma once

#include <cstddef>
#include <span>

// The searchers' hot loops, compiled for several instruction sets and chosen at run time. Results
// repeat exactly on one kind of processor, and may differ in their last bits on another.
namespace tunewright::simd {

// A Parzen mixture is stored in blocks of this many kernels. A block holds one column of minus log
// weights, then one column of centres per axis.
inline constexpr std::size_t kBlockRows = 64;

// A kernel falls by the factor exp(-min((scale * gap)^2, cap)) along an axis.
struct Axis {
  float scale;
  float cap;
};

// For each query, a row of one coordinate per axis, the log of the weighted sum of all kernels. A
// NaN in a query leaves that axis out.
void log_kernel_sums(std::span<const float> blocks, std::span<const Axis> axes,
                     std::span<const float> queries, std::span<double> sums);

// Points by dimension: coordinate j of point i is data[j * stride + i].
struct Columns {
  const double* data;
  std::size_t stride;
};

// The functions below cap gaps at 1, which changes nothing in the unit cube and puts all choices
// equally far apart. distances[i] = sum over j of weights[j] * min(gap(i, j)^2, 1), where gap(i, j)
// is x[j] minus coordinate j of point i.
void squared_distances(Columns points, std::span<const double> x, std::span<const double> weights,
                       std::span<double> distances);
// sums[j] = sum over i of factors[i] * min(gap(i, j)^2, 1).
void sum_squared_gaps(Columns points, std::span<const double> x, std::span<const double> factors,
                      std::span<double> sums);
// sums[j] = sum over i of factors[i] * gap(i, j).
void sum_gaps(Columns points, std::span<const double> x, std::span<const double> factors,
              std::span<double> sums);

// Replaces squared distances by `variance` times the Matern 5/2 correlation.
void matern(double variance, std::span<double> values);
// Replaces each squared distance by its factor times the derivative of the Matern covariance at
// that distance. Returns the sum of the covariances times `factors`.
double matern_slopes(double variance, std::span<const double> factors, std::span<double> values);

double dot(std::span<const double> left, std::span<const double> right);

// `lower` is a triangular matrix L, packed by rows. These solve L x = b and L' x = b in place, with
// the leading rows and columns of L that match b.
void solve_lower(const double* lower, std::span<double> b);
void solve_upper(const double* lower, std::span<double> b);

// The same solves for a panel of this many right-hand sides, stored by row. Rows before `first` are
// skipped.
inline constexpr std::size_t kPanelWidth = 32;
void solve_lower_panel(const double* lower, std::size_t first, std::span<double> panel);
void solve_upper_panel(const double* lower, std::size_t first, std::span<double> panel);

// Where a row of a packed triangular matrix starts.
constexpr std::size_t row_start(std::size_t row) { return row * (row + 1) / 2; }

}  // namespace tunewright::simd
