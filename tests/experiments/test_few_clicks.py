import json

import numpy as np
from scipy.spatial import KDTree

from experiments.entry import main
from experiments.few_clicks import __main__ as experiment
from experiments.few_clicks.clicking import SimulatedPerson


def test_the_smoke_budget_scores_every_row_draws_them_and_resumes(tmp_path, monkeypatch):
    words = ["--budget", "smoke", "--out", str(tmp_path)]
    main(experiment.few_clicks, words)
    methods, table = json.loads((tmp_path / "results.json").read_text())["methods"], (tmp_path / "table.md").read_text()
    assert methods["snapjax"]["simulated street"]["random"][0][0]["miou"] > 50
    assert all(method in table for method in experiment.ABLATIONS)
    assert (tmp_path / "few-clicks.png").read_bytes().startswith(b"\x89PNG")

    monkeypatch.delattr(experiment, "Scene")
    monkeypatch.delenv("CGAL_PYTHON", raising=False)
    main(experiment.few_clicks, words)
    assert (tmp_path / "table.md").read_text().startswith(table.partition("\n\n")[0])


def test_the_person_clicks_each_class_and_then_at_most_twice_on_one_mistake(small_street):
    person, truth = SimulatedPerson(small_street, KDTree(small_street.points.xyz), 0), small_street.classes
    assert truth[person.first_clicks()].tolist() == list(small_street.names)
    assert truth[person.corrections(np.where(truth == 6, 5, truth))].tolist() == [6, 6]
    assert not len(person.corrections(truth))
