#include "schedule/running_quantile.h"

#include <algorithm>
#include <cmath>
#include <functional>

namespace tunewright {
namespace {

template <typename Order>
void push(std::vector<double>& heap, double score, Order order) {
  heap.push_back(score);
  std::push_heap(heap.begin(), heap.end(), order);
}

template <typename Order>
double pop(std::vector<double>& heap, Order order) {
  std::pop_heap(heap.begin(), heap.end(), order);
  const double top = heap.back();
  heap.pop_back();
  return top;
}

}  // namespace

double RunningQuantile::position() const {
  const auto last = static_cast<double>(lower_.size() + upper_.size() - 1);
  // Unlike last * (1 - 1 / factor), this is exact where the answer is whole.
  return last - (last / factor_);
}

void RunningQuantile::add(double score) {
  if (lower_.empty() || score <= lower_.front()) {
    push(lower_, score, std::less());
  } else {
    push(upper_, score, std::greater());
  }
  const std::size_t wanted = static_cast<std::size_t>(position()) + 1;
  while (lower_.size() > wanted) {
    push(upper_, pop(lower_, std::less()), std::greater());
  }
  while (lower_.size() < wanted) {
    push(lower_, pop(upper_, std::greater()), std::less());
  }
}

std::optional<double> RunningQuantile::value() const {
  if (lower_.empty()) {
    return std::nullopt;
  }
  const double below = lower_.front();
  const double fraction = position() - std::floor(position());
  if (fraction == 0 || std::isinf(below)) {
    return below;
  }
  const double above = upper_.front();
  return std::isinf(above) ? above : std::lerp(below, above, fraction);
}

void RunningQuantile::save(NumberWriter& writer) const {
  writer.write_all(lower_);
  writer.write_all(upper_);
}

void RunningQuantile::load(NumberReader& reader) {
  lower_ = reader.all();
  upper_ = reader.all();
}

}  // namespace tunewright
