#pragma once

#include <Rcpp/Lightest>
#include <atomic>

#include "core/glm/family.h"
#include "core/linalg/design.h"
#include "core/linalg/products.h"

// Conversions between R objects and the core. Inputs are viewed in place, never copied.
namespace whylm::bind {

// Applies the whylm.threads and whylm.kernel options.
void apply_options();

[[noreturn]] void raise(const char* kind, const char* message);

// Every entry point runs its body through this, so that failures become classed R errors.
template <typename Body>
Rcpp::RObject guarded(Body body) {
  try {
    apply_options();
    return Rcpp::RObject(body());
  } catch (const Error& error) {
    raise(error.kind(), error.what());
  } catch (const std::bad_alloc&) {
    raise("memory", "Ran out of memory. Use fewer columns, or read the rows in chunks().");
  }
}

// While it lives, passes its count to an R function whenever the core polls for interrupts.
class ProgressReport {
 public:
  explicit ProgressReport(SEXP report);
  ~ProgressReport();
  ProgressReport(const ProgressReport&) = delete;
  ProgressReport& operator=(const ProgressReport&) = delete;

  void send() const { report_(static_cast<double>(done)); }
  std::atomic<Index> done{0};

 private:
  Rcpp::Function report_;
};

// Throws unless the condition holds: R code and the core disagree about a shape or a type.
void require(bool condition);

SEXP field(SEXP list, const char* name);
double number_field(SEXP list, const char* name);
bool flag_field(SEXP list, const char* name);
// The positions of the variance and the link in their enumerations, from one.
Family as_family(SEXP codes);
Design as_design(SEXP view);
Groups as_groups(SEXP codes, Index rows);
// A vector is one column, and NULL is a null span.
MatrixIn as_matrix(SEXP values);
MatrixIn as_matrix(SEXP values, Index rows);
Matrix as_square(SEXP values, Index size);
const double* as_weights(SEXP weights, Index rows);
Vector as_vector(SEXP values);
// From R's one-based positions, each at most `size`.
Indices as_indices(SEXP positions, Index size);

Rcpp::RObject allocate(SEXPTYPE type, Index size);

// An uninitialised double vector or matrix for the core to fill.
struct Output {
  explicit Output(Index size);
  Output(Index rows, Index columns);
  Rcpp::RObject object;
  MatrixOut span;
};

Rcpp::RObject to_r(const Matrix& matrix);
Rcpp::RObject to_r(const Vector& values);
Rcpp::RObject to_r(const Indices& indices);
Rcpp::RObject to_r(double value);
Rcpp::RObject to_r(bool value);
Rcpp::RObject named_list(std::initializer_list<std::pair<const char*, Rcpp::RObject>> fields);

}  // namespace whylm::bind
