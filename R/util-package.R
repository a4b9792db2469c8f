#' @section Where to start:
#' Give any fit to [audit()], and its findings to [mend()]. [why()] explains one
#' miss, and [improve()] looks for a better model. `vignette("messy")` is a
#' worked case. The fitters are [fit_ols()], [fit_glm()], [fit_mixed()],
#' [fit_iv()] and [fit_lasso()].
#'
#' @section Options:
#' * `whylm.threads`: the number of threads. The default is half the cores that
#'   the process may use, and two if it may use two or three. Results
#'   are the same bits at any thread count.
#' * `whylm.kernel`: `"avx512"`, `"avx2"` or `"portable"`. The default is the
#'   fastest that the processor can run. Kernels agree to rounding error.
#'
#' @section Conditions:
#' Errors have the class `whylm_error` and one that names their kind, such as
#' `whylm_error_argument`, `whylm_error_column`, `whylm_error_newdata` or
#' `whylm_error_memory`. Warnings have the class `whylm_warning`.
#'
#' @useDynLib whylm, .registration = TRUE
#' @importFrom Rcpp loadModule
#' @importFrom rlang %||% .data
#' @importFrom stats coef fitted formula model.frame model.matrix nobs predict
#'   residuals setNames terms vcov
#' @importFrom utils head
#' @keywords internal
"_PACKAGE"

#' @importFrom generics tidy
#' @export
generics::tidy

#' @importFrom generics glance
#' @export
generics::glance

#' @importFrom generics augment
#' @export
generics::augment

# These are aliases of their methods' pages, so that `?explain` opens the help.
#' @importFrom generics explain evaluate refit
#' @rawNamespace export(evaluate)
#' @rawNamespace export(explain)
#' @rawNamespace export(refit)
NULL
