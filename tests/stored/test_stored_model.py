"""An MLflow model as the first release logged it. It is never remade."""

from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest

import rnad_core
from tests.kit import game_of

MODEL = Path(__file__).parent / "v1" / "mlflow_model"
PASSING = [
    *(0.392689, 0.414452, 0.372864, 0.378998, 0.413152, 0.433466),
    *(0.428430, 0.421631, 0.414341, 0.409523, 0.449377, 0.436599),
]
"""What that release's model gave for the first action, in each of Kuhn poker's views."""


def test_a_model_predicts_what_it_did_from_lists_and_data_frames():
    model, views = mlflow.pyfunc.load_model(MODEL), game_of("kuhn_poker").views
    given = {"observation": views.observation.tolist(), "legal": views.legal.tolist()}
    expected = np.array([[chance, 1 - chance] for chance in PASSING])
    for form in (given, pd.DataFrame(given)):
        np.testing.assert_allclose(model.predict(form), expected, atol=2e-6)
    one_row = {name: rows[3] for name, rows in given.items()}
    np.testing.assert_allclose(model.predict(one_row), expected[3:4], atol=2e-6)
    with pytest.raises(rnad_core.RnadError, match="needs 'legal'"):
        model.predict(given | {"legal": [[1, 1, 1]]})
