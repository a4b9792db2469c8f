#include "bind.h"
#include "core/joint/pass.h"

using namespace whylm;
using namespace whylm::bind;

namespace {

// See new_joint_family() in R/solve-joint_families.R.
FamilyPointer named_family(const std::string& name, const Vector& settings) {
  if (name == "negbin") return negative_binomial_family(false);
  if (name == "two-part poisson") return two_part_family(poisson_family(true));
  if (name == "two-part negbin") return two_part_family(negative_binomial_family(true));
  if (name == "two-part Gamma") return two_part_family(gamma_family());
  if (name == "censored") {
    require(length(settings) == 2 && settings[0] < settings[1]);
    return censored_family(settings[0], settings[1]);
  }
  require(length(settings) == 1 && settings[0] >= 2);
  const auto classes = static_cast<Index>(settings[0]);
  return name == "ordinal" ? ordinal_family(classes) : multinomial_family(classes);
}

// See joint_rows() in R/solve-joint.R.
JointModel as_joint_model(SEXP rows, Index size) {
  const MatrixIn y = as_matrix(field(rows, "y"));
  require(Rf_isString(field(rows, "name")) && y.rows > 0);
  JointModel model{
      [name = std::string(CHAR(STRING_ELT(field(rows, "name"), 0))),
       settings = as_vector(field(rows, "settings"))] { return named_family(name, settings); },
      {},
      {},
      y.data,
      as_weights(field(rows, "weights"), y.rows)};
  SEXP designs = field(rows, "designs");
  for (Index d = 0; d < Rf_xlength(designs); ++d) {
    Design columns = as_design(field(VECTOR_ELT(designs, d), "view"));
    const Matrix triangle = as_square(field(VECTOR_ELT(designs, d), "triangle"), columns.width());
    require(columns.rows() == y.rows);
    model.designs.push_back({std::move(columns), Triangle(triangle.in())});
  }
  const Indices used = as_indices(field(rows, "used"), length(model.designs));
  const Indices firsts = as_indices(field(rows, "firsts"), size + 1);
  SEXP offsets = field(rows, "offsets");
  require(firsts.size() == used.size() && Rf_xlength(offsets) == length(used) &&
          model.family()->eta.columns() == length(used));
  for (Index a = 0; a < length(used); ++a) {
    require(firsts[a] + model.designs[used[a]].columns.width() <= size);
    model.predictors.push_back({used[a], firsts[a], as_weights(VECTOR_ELT(offsets, a), y.rows)});
  }
  return model;
}

}  // namespace

// `scores` and `residuals` are empty unless `keep_rows`.
// [[Rcpp::export(rng = false)]]
SEXP core_joint_pass(SEXP rows, SEXP parameters, bool keep_rows) {
  return guarded([&] {
    const Vector at = as_vector(parameters);
    const JointModel model = as_joint_model(rows, length(at));
    const Index kept = keep_rows ? model.designs.front().columns.rows() : 0;
    const Output scores(kept, length(at));
    const Output residuals(kept);
    const JointTotals totals =
        joint_pass(model, at, scores.span, keep_rows ? residuals.span.data : nullptr);
    return named_list({{"deviance", to_r(-2 * totals.log_likelihood)},
                       {"reach", to_r(totals.reach)},
                       {"gradient", to_r(totals.gradient)},
                       {"information", to_r(totals.information)},
                       {"scores", scores.object},
                       {"residuals", residuals.object}});
  });
}

// [[Rcpp::export(rng = false)]]
SEXP core_positive_root(SEXP information) {
  return guarded([&] {
    const MatrixIn matrix = as_matrix(information);
    require(matrix.rows == matrix.columns);
    return to_r(positive_root(matrix));
  });
}
