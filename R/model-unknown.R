# Refuses a model that cannot be read directly, and names the way in.

#' @export
convert_model.default <- function(fit) {
  if (is.data.frame(fit) || !is.object(fit)) {
    abort(
      "argument",
      "{.arg fit} must be a fitted model, not {.obj_type_friendly {fit}}.",
      i = "Fit one with {.fn fit_ols}, or give any other to {.fn wrap_model}."
    )
  }
  response <- attempt(formula(fit))
  response <- if (length(response) == 3) response[[2]] else quote(y)
  if (rlang::is_call(response, "Surv") && !inherits(fit, "tobit")) {
    refuse_survival(as_code(response))
  }
  response <- if (is.symbol(response)) {
    as.character(response)
  } else {
    call("~", response)
  }
  abort(
    c("unknown_model", "argument"),
    "whylm cannot read a model of class {.cls {class(fit)[[1]]}} directly.",
    i = "Wrap it with labelled rows that it has not seen:",
    " " = "{.code wrap_model(model, data = test,
                             response = {as_code(response)})}",
    i = "{.fn audit}, {.fn evaluate}, {.fn find_slices}, {.fn check_data} and
         {.fn why} then work from its predictions.",
    i = own_fitter_advice(fit)
  )
}

own_fitter_advice <- function(fit) {
  family <- switch(
    class(fit)[[1]],
    hurdle = ,
    zeroinfl = "two_part()",
    tobit = ,
    censReg = "censored()",
    clm = ,
    polr = "\"ordinal\"",
    multinom = "\"multinomial\""
  )
  if (!is.null(family)) {
    paste0("For every tool, use `fit_glm(family = ", family, ")`.")
  }
}
