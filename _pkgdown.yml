destination: site

template:
  bootstrap: 5

reference:
  - title: Least squares
    contents:
      - fit_ols
      - summary.whylm_ols
      - predict.whylm_ols
      - vcov.whylm_ols
      - covariances
      - test_terms
      - tidy.whylm_ols
      - update.whylm_ols
      - as_lm
      - lm_differences
  - title: Probabilities and counts
    contents:
      - fit_glm
      - summary.whylm_glm
      - predict.whylm_glm
      - confint.whylm_glm
      - anova.whylm_glm
      - tidy.whylm_glm
      - as_glm
      - families
      - summary.whylm_joint
      - predict.whylm_joint
  - title: Panels
    contents:
      - absorbed_effects
      - summary.whylm_panel
  - title: Mixed models
    contents:
      - fit_mixed
      - summary.whylm_mixed
      - predict.whylm_mixed
  - title: Instruments
    contents:
      - fit_iv
      - summary.whylm_iv
  - title: The lasso
    contents:
      - fit_lasso
      - cv_lasso
      - coef.whylm_lasso
      - stability
  - title: Explain and evaluate
    contents:
      - explain.whylm_fit
      - print.whylm_explanation
      - evaluate.whylm_fit
  - title: Debug
    contents:
      - audit
      - mend
      - revise
      - improve
      - write_report
      - why
      - diagnose
      - influential_rows
      - find_slices
      - check_data
      - suggest_terms
      - confounders
  - title: Other models and workflows
    contents:
      - wrap_model
      - whylm_engine
      - label_rows
      - tidy.whylm_table
  - title: Data
    contents:
      - chunks
      - heart
      - sharks

articles:
  - title: Articles
    navbar: ~
    contents:
      - messy
      - heart
      - counts
      - lasso
      - coefficients
      - panel
      - mixed
      - instruments
      - "`large-data`"
