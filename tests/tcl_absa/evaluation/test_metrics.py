import numpy as np
import pytest
from scipy.special import softmax

from tcl_absa.evaluation import metrics
from tcl_absa.evaluation.trainer_metrics import evaluated_scores


def test_accuracy_and_macro_f1_through_evaluate():
    assert evaluated_scores([0, 0, 1, 2], [0, 1, 1, 2]) == pytest.approx({"accuracy": 3 / 4, "macro_f1": 7 / 9})
    assert evaluated_scores([0, 1, 2], [0, 2, 2])["macro_f1"] == pytest.approx(5 / 6)  # class 1 has no rows


def test_ars_needs_every_variant_right():
    assert metrics.aspect_robustness([True, False, True, True, True], "aabbc") == pytest.approx(2 / 3)


def test_calibration_error_by_bins():
    probabilities = np.array([[0.9, 0.1], [0.9, 0.1], [0.45, 0.55], [1.0, 0.0]])
    assert metrics.calibration_error(probabilities, np.array([0, 1, 1, 0])) == pytest.approx((0.8 + 0.45) / 4)


def test_the_temperature_undoes_overconfidence_and_does_not_sharpen_without_evidence():
    random = np.random.default_rng(0)
    logits = 2 * random.normal(size=(4000, 3))
    labels = random.multinomial(1, softmax(logits, axis=1)).argmax(axis=1)
    assert metrics.fit_temperature(3 * logits, labels) == pytest.approx(3, rel=0.08)
    assert metrics.fit_temperature(logits, logits.argmax(axis=1)) == pytest.approx(1, abs=1e-3)


def test_span_f1_is_exact():
    assert metrics.span_f1([[(0, 3), (5, 8)], []], [[(0, 3), (5, 9)], [(1, 2)]]) == pytest.approx(2 / 5)


def test_the_bootstrap_draws_whole_sentences():
    references, predictions = np.zeros(400, int), np.repeat([0, 1], 200)
    by_aspect = metrics.bootstrap_intervals(predictions, references, list(map(str, range(400))))["accuracy"]
    by_sentence = metrics.bootstrap_intervals(predictions, references, [str(n // 4) for n in range(400)])["accuracy"]
    assert by_aspect == pytest.approx([0.451, 0.549], abs=0.01) and by_sentence == pytest.approx([0.4, 0.6], abs=0.02)
