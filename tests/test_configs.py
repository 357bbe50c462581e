import json
from pathlib import Path

import pytest
from helpers import claim, made_up, save, study_file, tiny

import skipbench
from skipbench.configs import files
from skipbench.configs.errors import SkipbenchError
from skipbench.configs.layers import parse_assignments

CLEAN = """description: Größe
base: {model: resnet20, track: shapes, recipe.learning_rate: 1e-3}
arms:
  deep:
    model.depth: 56
  plain:
    model: {short: none}
"""


def load(text):
    Path("study.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return skipbench.load_study("study.yaml")


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        f"---\n# A comment\n{CLEAN.replace(chr(10), '  ' + chr(10))}\n\n...".encode(),
        CLEAN.rstrip().replace("1e-3", "0.001").encode(),
    ],
)
def test_a_study_reads_the_same_however_an_editor_saved_it(saved):
    assert load(saved) == load(CLEAN)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("model.depth", "model.dpeth", ["arms.deep.model.dpeth", "Did you mean 'depth'?"]),
        ("arms:", "arm:", ["arm", "Did you mean 'arms'?"]),
        ("resnet20", "resnet2o", ["base.model", "Did you mean 'resnet20'?"]),
        ("short: none", "short: nnoe", ["arms.plain.model.short", "Did you mean 'none'?"]),
        ("short: none", "short: {kind: gate, bais: 1}", ["model.short.bais", "Did you mean 'bias'?"]),
        ("short: none", "norm: btach", ["model.norm", "Did you mean 'batch'?"]),
        ("56", "deep", ["arms.deep.model.depth", "integer", "'deep'"]),
        ("56", "true", ["arms.deep.model.depth", "integer"]),
        ("56", "21", ["arms.deep.model.depth", "6n+2", "20 or 26"]),
        ("56", "60002", ["arms.deep.model.depth", "2000"]),
        ("1e-3", ".nan", ["base.recipe.learning_rate", "finite"]),
        ("  plain:", "  deep:", ["line 6", "duplicate key"]),
        ("    model.depth", "\tmodel.depth", ["line 5"]),
        ("short: none", "short: concat", ["arms.plain.model.short", "widens the stream"]),
        ("short: none", "short: hyper", ["vit"]),
        ("short: none", "short: none, stochastic_depth: 0.1", ["stochastic_depth needs short skips"]),
        ("track: shapes", "track: shapes, track.task: segmentation", ["shapes data does not support"]),
        ("track: shapes, ", "", ["track", "required"]),
        ("arms:", "seeds: [1, 1, 2]\narms:", ["seeds", "twice"]),
        ("arms:", "seeds: 3\narms:", ["seeds", "a list"]),
        ("arms:", "claims: [{statement: s, conditions: [{a: deep, b: plian}]}]\narms:", ["Did you mean 'plain'?"]),
        ("arms:", "claims: [{statement: s, conditions: [{a: deep, b: plain, metric: test_loss}]}]\narms:", ["margin"]),
        ("arms:", "search: {grid: {recipe.batch: [8]}, seeds: [0]}\narms:", ["search.seeds"]),
        (CLEAN, "", ["keys and values"]),
    ],
)
def test_a_mistake_is_named_with_its_file_and_key(old, new, words):
    with pytest.raises(SkipbenchError) as error:
        load(CLEAN.replace(old, new))
    for word in ["study.yaml", *words]:
        assert word in str(error.value)


def test_a_file_that_expands_without_bound_is_refused():
    levels = "".join(f"l{n}: &l{n} [{', '.join([f'*l{n - 1}'] * 10)}]\n" for n in range(1, 12))
    with pytest.raises(SkipbenchError, match="limit"):
        load(f"l0: &l0 [1]\n{levels}")


def test_arms_on_different_tracks_are_not_compared():
    path = study_file({"a": {}, "b": {"track.samples": 32}}, claims=[claim({"a": "a", "b": "b"})])
    with pytest.raises(SkipbenchError, match=r"not comparable.*track\.samples"):
        skipbench.load_study(path)


def test_ids_follow_values_and_not_names_or_spelling():
    assert tiny(model__short="add").id == tiny(model__short__kind="add", track__name="other").id == tiny().id
    assert tiny(recipe__learning_rate=1).id == tiny(recipe__learning_rate=1.0).id
    changed = [tiny(), tiny(model__short="none"), tiny(recipe__momentum=0.8), tiny(5), tiny().replace(numerics=99)]
    assert len({entry.id for entry in changed}) == len(changed)
    assert [entry.track.id == tiny().track.id for entry in changed] == [True, True, True, False, True]


def test_a_record_from_before_a_field_existed_is_still_found():
    record = made_up(tiny(), 0, 50)
    store = save([record])
    content = json.loads(store.record(record.run).read_text())
    del content["run"]["entry"]["recipe"]["label_smoothing"]
    store.record(record.run).unlink()
    (store.records / "older.run.json").write_text(json.dumps(content))
    assert list(store.results().runs) == [record.run.id]


def test_a_scale_applies_to_an_arm_that_names_another_model():
    path = study_file({"a": {"model": "highresnet"}}, scales={"cpu": {"base": {"model.width": 3}}})
    model = skipbench.load_study(path).arms[0].candidates[0].model
    assert (model.family, model.width) == ("highresnet", 3)


def test_a_changed_track_does_not_keep_its_name():
    assert skipbench.load_entry("resnet20", "cifar10").track.name == "cifar10"
    assert skipbench.load_entry("resnet20", "cifar10", steps=10).track.name == "cifar10 (changed)"


def test_set_reads_yaml_and_its_mistakes_name_it():
    assert parse_assignments(["a.b=1e-3", "c=off"]) == {"a.b": 0.001, "c": "off"}
    with pytest.raises(SkipbenchError, match=r"--set: model\.widht.*'width'"):
        skipbench.load_entry("resnet20", "shapes", settings={"model.widht": 3})


def test_a_model_file_extends_another_but_not_itself():
    Path("mine.yaml").write_text("extends: resnet56\nmodel: {width: 8}")
    model = skipbench.load_entry("mine.yaml", "shapes").model
    assert (model.depth, model.width) == (56, 8)
    Path("mine.yaml").write_text("extends: mine.yaml")
    with pytest.raises(SkipbenchError, match="extends itself"):
        skipbench.load_entry("mine.yaml", "shapes")


@pytest.mark.parametrize("name", files.bundled("study"))
def test_every_scale_of_a_bundled_study_resolves(name):
    scales = files.read(files.bundled("study")[name])["scales"]
    assert "quick" in scales
    for scale in scales:
        study = skipbench.load_study(name, scale)
        generated = {arm.candidates[0].track.data.generated for arm in study.arms}
        assert study.claims and all(each.source for each in study.claims)
        assert generated == {scale == "quick" or not study.train}
