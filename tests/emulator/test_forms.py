"""The check of every form must itself be able to fail."""

import pytest

from helihubot.export.modules import model_files
from tests.emulator import forms
from tests.models import fixed_rows, made_up_model


@pytest.mark.parametrize("form", ["viper", "unrolled"])
def test_a_form_that_load_drops_does_not_pass_on_the_answers_of_another(m0, monkeypatch, form):
    model = made_up_model(2, 2)
    files = model_files(model)
    name = f"perceptron_model_{form}.py"
    files[name] = model_files(made_up_model(2, 2, seed=1))[name]
    monkeypatch.setattr(forms, "model_files", lambda _: files)
    with pytest.raises(AssertionError, match=f"dropped the {form} form"):
        forms.assert_every_form_answers_as_the_reference(m0, model, fixed_rows(model, 8))
