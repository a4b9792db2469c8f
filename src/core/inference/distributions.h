#pragma once

// Each gives NaN for a NaN argument or degrees of freedom that are not positive.
namespace whylm {

double t_two_sided_p(double statistic, double df);
double t_critical_value(double level, double df);
double f_upper_p(double statistic, double df1, double df2);
double chi_squared_upper_p(double statistic, double df);

}  // namespace whylm
