"""Real configurations beside the values of GLoBES 3.2.18, where both are present."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from helpers import published
from mobayes.experiments.globes.to_design import globes_design
from mobayes.formats.aedl import read_globes
from mobayes.formats.aedl.values import Weighted
from models import General

OTHER = {"NO": "IO", "IO": "NO"}


@pytest.fixture(scope="module", params=["dune-tdr", "nova", "t2k", "reactor2"])
def file(request):
    return read_globes(next(published(f"globes/{request.param}").glob("*.glb")))


def reference(file, what):
    return pd.read_csv(published(f"../reference/globes/{file.path.parent.name}_{what}.csv"))


def models_of(design):
    return {ordering: General(design, ordering) for ordering in OTHER}


def point(model, degrees):
    values = model.true_point
    values[1] = np.radians(degrees)
    return values


def test_rules(file):
    models = models_of(globes_design(file))
    for (ordering, delta, name), rows in reference(file, "rates").groupby(["ordering", "delta_deg", "rule"]):
        rates = models[ordering].signal_and_background(point(models[ordering], delta))[name]
        np.testing.assert_allclose(np.transpose(rates), rows[["signal", "background"]], rtol=1e-6)
        assert file.rules[name].kept.tolist() == rows.in_window.tolist()


def test_channels(file):
    first = next(iter(file.rules.values()))
    alone = {name: replace(first, signal=(Weighted(1.0, name),) * len(first.signal)) for name in file.channels}
    models = models_of(globes_design(replace(file, rules=alone)))
    rates = {ordering: model.signal_and_background(point(model, -90)) for ordering, model in models.items()}
    for (ordering, name), rows in reference(file, "channels").groupby(["ordering", "channel"]):
        np.testing.assert_allclose(rates[ordering][name][0] / len(first.signal), rows.rate, rtol=1e-6)


@pytest.mark.parametrize("systematics, column", [(True, "chi2_sys"), (False, "chi2_file_sys_off")])
def test_chi2_at_fixed_oscillation_parameters(file, systematics, column):
    models = models_of(globes_design(file, systematics=systematics))
    for row in reference(file, "chi2_fixed").query("rule == 'ALL'").itertuples():
        truth, other = models[row.truth], models[OTHER[row.truth]]
        fixed = dict(zip(other.names[:7], point(other, row.delta_deg), strict=False))
        chi2 = other.fit(truth.expected(point(truth, row.delta_deg)[None]), fixed=fixed).value[0]
        assert chi2 == pytest.approx(getattr(row, column), abs=1e-3)


def test_no_global_fit_is_above_that_of_globes(file):
    models = models_of(globes_design(file))
    for row in reference(file, "chi2_min_full").itertuples():
        truth = models[row.truth]
        assert (
            models[OTHER[row.truth]].fit(truth.expected(point(truth, row.delta_deg)[None])).value[0] < row.chi2 + 0.01
        )


def test_only_t2k_counts_events_twice(file):
    repeating = [sample.name for sample in globes_design(file).samples if sample.repeats]
    assert repeating == (["NU_E_Appearance_CC", "NU_E_BAR_Appearance_CC"] if file.path.stem == "T2K" else [])
