"""Fits an Explainable Boosting Machine with its defaults, on one core.

Reads training and test rows from two CSV files, whose response is `y`. Prints
the processor seconds that it took, and then a prediction for each test row.
"""

import sys
import time

import pandas as pd
from interpret import glassbox

kind, *paths = sys.argv[1:]
train, test = (pd.read_csv(path, keep_default_na=False) for path in paths)
y = train.pop("y")
start = time.process_time()
if kind == "classes":
    model = glassbox.ExplainableBoostingClassifier(n_jobs=1).fit(train, y)
    predictions = model.predict_proba(test[train.columns])[:, 1]
else:
    model = glassbox.ExplainableBoostingRegressor(n_jobs=1).fit(train, y)
    predictions = model.predict(test[train.columns])
print(time.process_time() - start, *predictions, sep="\n")
