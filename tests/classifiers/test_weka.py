"""The classifiers that Weka also has give Weka's probabilities."""

import shutil

import numpy as np
import pytest
from sklearn import datasets
from sklearn.model_selection import train_test_split

from benchmarks._weka import JAR, run_java, write_arff
from sknbdiag import AODE, HNB, WAODE, Discretizer, NaiveBayes
from tests.conftest import require

# Two, three, three and ten classes. Each has under 1,000 training rows, so that no
# product of two probabilities is under the 1e-6 at which Weka's HNB drops a term.
DATASETS = ["breast_cancer", "iris", "wine", "digits"]
MODELS = [NaiveBayes, AODE, WAODE, HNB]
# Weka's command line prints three decimals, and this prints them all.
DRIVER = """
import java.io.*;
import weka.classifiers.Classifier;
import weka.core.Instances;

public class Predict {
    static Instances read(String file) throws Exception {
        Instances rows = new Instances(new FileReader(file));
        rows.setClassIndex(rows.numAttributes() - 1);
        return rows;
    }

    public static void main(String[] args) throws Exception {
        for (String data : args[0].split(",")) {
            Instances train = read(data + "-train.arff");
            Instances test = read(data + "-test.arff");
            for (String name : args[1].split(",")) {
                Classifier model = Classifier.forName(
                    "weka.classifiers.bayes." + name, new String[0]);
                model.buildClassifier(train);
                try (PrintWriter out = new PrintWriter(data + "-" + name + ".txt")) {
                    for (int i = 0; i < test.numInstances(); i++) {
                        for (double p : model.distributionForInstance(test.instance(i)))
                            out.print(p + " ");
                        out.println();
                    }
                }
            }
        }
    }
}
"""


def binned_split(name):
    """Return rows of levels with the label last, and no constant column."""
    X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    X_train, X_test, y_train, y_test = train_test_split(
        X[:700, :32], y[:700], test_size=0.3, random_state=0
    )
    discretizer = Discretizer(n_bins=5).fit(X_train)
    train = np.column_stack([discretizer.transform(X_train), y_train])
    test = np.column_stack([discretizer.transform(X_test), y_test])
    varies = np.ptp(train, axis=0) > 0
    return train[:, varies], test[:, varies]


@pytest.fixture(scope="module")
def weka(tmp_path_factory):
    """Run Weka once, and return its folder of results and the splits."""
    require(JAR.is_file(), "needs Weka 3.6: install Debian's weka, or set WEKA_JAR")
    require(shutil.which("javac"), "needs a JDK: install default-jdk-headless")
    folder = tmp_path_factory.mktemp("weka")
    splits = {name: binned_split(name) for name in DATASETS}
    for name, (train, test) in splits.items():
        write_arff(folder / f"{name}-train.arff", train, train)
        write_arff(folder / f"{name}-test.arff", test, train)
    arguments = ",".join(DATASETS), ",".join(model.__name__ for model in MODELS)
    run_java("Predict", DRIVER, folder, *arguments)
    return folder, splits


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("name", DATASETS)
def test_probabilities_equal_weka(weka, name, model):
    folder, splits = weka
    train, test = splits[name]
    fitted = model(categorical_features="all", alpha=1.0).fit(
        train[:, :-1], train[:, -1]
    )
    expected = np.loadtxt(folder / f"{name}-{model.__name__}.txt")
    np.testing.assert_allclose(
        fitted.predict_proba(test[:, :-1]), expected, rtol=0, atol=1e-9
    )
