#pragma once

#include <cstdint>
#include <vector>

namespace tunewright {

// A growing set of points in the plane that counts those in an upper left quadrant. Adding and
// counting take O(log^2 n), amortised: the points lie in static blocks of doubling size (Bentley
// and Saxe 1980), each a wavelet matrix (Claude, Navarro and Ordonez 2015). No coordinate may be
// NaN.
class PointCounter {
 public:
  struct Count {
    std::int64_t left = 0;        // points with x at most the given one
    std::int64_t upper_left = 0;  // those of them with y above the given one
  };

  void add(double x, double y) { recent_.push_back({x, y}); }
  // Not const: it first indexes the points that were added since.
  Count count(double x, double y);

 private:
  struct Point {
    double x;
    double y;
  };

  // One bit of each point's rank in y.
  struct Level {
    struct Word {
      std::uint64_t bits = 0;
      std::size_t ones_before = 0;
    };
    std::vector<Word> words;
    std::size_t zeros = 0;

    [[nodiscard]] std::size_t ones_before(std::size_t position) const;
  };

  struct Block {
    std::vector<double> xs;            // rising
    std::vector<double> ys;            // rising
    std::vector<std::uint32_t> ranks;  // xs[i] belongs with ys[ranks[i]]
    std::vector<Level> levels;         // from the highest bit down

    static Block of(std::vector<Point> points);
    static Block merge(const Block& first, const Block& second);
    void build_levels();
    [[nodiscard]] Count count(double x, double y) const;
  };

  void index_recent();

  std::vector<Point> recent_;
  std::vector<Block> blocks_;  // largest first
};

}  // namespace tunewright
