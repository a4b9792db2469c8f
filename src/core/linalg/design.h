#pragma once

#include <cstdint>

#include "core/linalg/tile.h"

namespace whylm {

// One variable's share of a model column. It points into the caller's data.
struct Part {
  enum class Kind : std::uint8_t {
    kReal,       // values[row]
    kInteger,    // codes[row]
    kIndicator,  // codes[row] == level
    kLookup,     // values[codes[row] - 1]: one column of a contrast matrix
    kSparse      // values[k] in row codes[k], for k < size
  };
  Kind kind = Kind::kReal;
  const double* values = nullptr;
  const int* codes = nullptr;
  int size = 0;  // levels of a factor, or stored entries of a sparse column
  int level = 0;
};

// Most columns have one part, which is kept in place: a design is made for every pass, and an
// allocation for each level of a wide factor would cost as much as the pass.
class Parts {
 public:
  Parts() = default;
  explicit Parts(const Part& only) : first_(only), size_(1) {}

  bool empty() const { return size_ == 0; }
  Index size() const { return size_; }
  const Part& front() const { return first_; }
  const Part& operator[](Index k) const { return k == 0 ? first_ : rest_[k - 1]; }
  void push_back(const Part& part) {
    if (size_++ == 0) {
      first_ = part;
    } else {
      rest_.push_back(part);
    }
  }

 private:
  Part first_;
  Index size_ = 0;
  std::vector<Part> rest_;
};

// values[(codes[row] - 1) * stride]: what the row's level of an absorbed factor accounts for.
struct LevelEffect {
  const int* codes;
  const double* values;
  Index stride;
};

// The product of its parts, less any absorbed effects and a shift. With no parts it is the
// constant.
struct Column {
  Parts parts;
  double shift = 0;
  std::vector<LevelEffect> absorbed{};

  bool is(Part::Kind kind) const {
    return parts.size() == 1 && parts.front().kind == kind && absorbed.empty();
  }
  bool is_plain_indicator() const { return is(Part::Kind::kIndicator) && shift == 0; }

  void add_scaled(Rows rows, double scale, double* out) const;
  // These three take at most kTileRows rows. The values before the shift are in place where they
  // are plain data, and otherwise in `scratch`.
  const double* unshifted(Rows rows, double* scratch) const;
  void fill(Rows rows, double* out) const;
  double dot(Rows rows, const double* values) const;
};

// The unshifted indicator columns of one factor, which can be handled at one step per row.
struct IndicatorSet {
  const int* codes;
  Indices column_of_code;  // -1 for a level with no column; codes start at 1
  Indices columns;

  Index column_at(Index row) const {
    const Index code = codes[row];
    return code > 0 && code < length(column_of_code) ? column_of_code[code] : -1;
  }
};

// A model matrix that is never built: it hands out tiles straight from the data's columns.
class Design {
 public:
  Design(Index rows, std::vector<Column> columns);
  static Design of_matrix(MatrixIn matrix);

  Index rows() const { return rows_; }
  Index width() const { return length(columns_); }
  Rows all_rows() const { return {0, rows_}; }
  const Column& column(Index j) const { return columns_[j]; }

  // Every column is in exactly one of these.
  const std::vector<IndicatorSet>& indicator_sets() const { return indicator_sets_; }
  const Indices& dense_columns() const { return dense_columns_; }

  // The work per row of a product with a vector.
  Index row_cost() const { return length(dense_columns_) + length(indicator_sets_); }

  Design select(const Indices& columns) const;
  void fill(Rows rows, Tile& tile) const;
  void fill_indicators(Rows rows, Tile& tile) const;
  // Scales each row by the square root of its weight, unless `weights` is null.
  void fill_weighted(Rows rows, const double* weights, Tile& tile) const;

 private:
  Index rows_;
  std::vector<Column> columns_;
  std::vector<IndicatorSet> indicator_sets_;
  Indices dense_columns_;
};

// A central value of each column that occurs in the data; zero for constants and indicators.
// Subtracting it is exact where it matters, and frees the fit from the variable's origin.
Vector typical_values(const Design& design);

}  // namespace whylm
