"""scikit-learn's own checks, on every estimator."""

import pytest
from sklearn.base import is_classifier
from sklearn.utils import estimator_checks as checks

import sknbdiag
from tests.family import ESTIMATORS, quick

pytestmark = pytest.mark.usefixtures("one_repeat")


INSTANCES = [quick(cls) for cls in ESTIMATORS] + [
    sknbdiag.Discretizer(binning="mdl"),
    sknbdiag.DependencyDiagnostics(output="merged", candidates=()),
    sknbdiag.SymmetricGNB(significance_test="exact", smoothing="paper", n_jobs=2),
]
TRANSFORMERS = [e for e in INSTANCES if not is_classifier(e)]


def expected_failures(estimator):
    if getattr(estimator, "output", None) != "errors":
        return {}
    reason = "fit_transform gives out-of-fold values, and transform does not"
    names = "check_transformer_general", "check_transformer_data_not_an_array"
    return dict.fromkeys(names, reason)


@checks.parametrize_with_checks(INSTANCES, expected_failed_checks=expected_failures)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "check",
    [
        checks.check_dtype_object,
        checks.check_estimators_pickle,
        checks.check_fit2d_1feature,
        checks.check_fit2d_1sample,
        checks.check_sample_weight_equivalence_on_dense_data,
        checks.check_sample_weight_equivalence_on_sparse_data,
    ],
)
def test_the_checks_of_odd_input_with_every_candidate(check):
    check("DependencyDiagnostics", sknbdiag.DependencyDiagnostics())


@pytest.mark.parametrize("estimator", INSTANCES, ids=repr)
def test_column_names_consistency(estimator):
    checks.check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
@pytest.mark.parametrize("estimator", TRANSFORMERS, ids=repr)
@pytest.mark.parametrize(
    "check",
    [
        checks.check_get_feature_names_out_error,
        checks.check_transformer_get_feature_names_out,
        checks.check_transformer_get_feature_names_out_pandas,
        checks.check_set_output_transform,
        checks.check_set_output_transform_pandas,
        checks.check_set_output_transform_polars,
        checks.check_global_output_transform_pandas,
        checks.check_global_set_output_transform_polars,
    ],
)
def test_output_names_and_containers(estimator, check):
    check(type(estimator).__name__, estimator)
