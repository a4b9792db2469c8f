# What another package's model says about itself.

abort_unreadable <- function(reason, parent = NULL, env = parent.frame()) {
  abort(
    "predict",
    reason,
    i = "Give {.fn wrap_model} a {.code predict = function(model, newdata)}
         that returns one number per row, on the scale of the response.",
    parent = parent,
    env = env
  )
}

# A model's own `[[` method may mean something else.
model_field <- function(model, name) {
  if (is.list(model)) .subset2(model, name)
}

model_call <- function(model) {
  call <- attr(model, "call") %||% model_field(model, "call")
  if (is.call(call)) call
}

model_family <- function(model) {
  family <- if (inherits(model, c("merMod", "glmmTMB"))) {
    stats::family(model)
  } else {
    model_field(model, "family")
  }
  if (is.list(family)) family
}

# The formula that a model was fitted with, if it keeps one with a response.
model_formula <- function(model) {
  if (inherits(model, "workflow")) {
    formula <- model$pre$actions$formula$formula
    return(formula %||% model$fit$actions$model$formula)
  }
  if (inherits(model, "model_fit")) {
    return(model$preproc$terms %||% model_formula(model$fit))
  }
  kept <- if (is.object(model)) {
    c(
      attempt(formula(model)),
      lapply(c("terms", "Terms"), model_field, model = model)
    )
  }
  Find(
    function(x) rlang::is_call(x, "~", n = 2),
    c(kept, as.list(model_call(model))[-1])
  )
}
