import csv
import io
import os
import re
import shutil
from pathlib import Path

import pytest
from helpers import claim, made_up, save, scored_study, tiny
from markdown_it import MarkdownIt
from playwright.sync_api import sync_playwright

import skipbench
from skipbench.bench.report import exports
from skipbench.bench.report.folds import fold_table
from skipbench.bench.report.markdown import leaderboard_markdown
from skipbench.bench.report.site import charts, reproducing_study, write_site
from skipbench.configs.errors import SkipbenchError

AWKWARD = [
    "<img src=x onerror=alert(1)></td><script>alert(2)</script>",
    "[link](http://127.0.0.1) | **bold** `code` ![i](x) &amp; $x^2$ \\",
    "=1+1",
    "\\input{file} 100% a_b & #1 ~ $\\frac{",
]


def entry(name, **settings):
    return tiny(**settings).replace(name=name)


def rows_from(scores, out="runs"):
    save(
        [
            made_up(each, seed, score, diverged=score is None)
            for each, found in scores
            for seed, score in enumerate(found)
        ],
        out,
    )
    return {row.name: row for row in skipbench.leaderboard(out).tracks[0].rows}


def test_rows_that_cannot_be_told_apart_share_a_rank_and_incomplete_ones_have_none():
    scores = {"a": [80, 82, 81], "b": [81, 80, 82], "c": [70, 72, 71], "lucky": [99, 99], "d": [70, None, 70]}
    rows = rows_from((entry(name, model__width=n + 1), found) for n, (name, found) in enumerate(scores.items()))
    assert {name: row.rank for name, row in rows.items()} == {"a": 1, "b": 1, "c": 3, "d": 1, "lucky": None}
    assert list(rows)[-1] == "lucky" and "3 (1 diverged)" in leaderboard_markdown(skipbench.leaderboard("runs"))


def test_extra_seeds_and_reruns_cannot_lift_a_score():
    first = entry("a")
    rows_from([(first, [50, 50, 50, 99, 99])])
    save([made_up(first, 0, 99, minute=5)], "elsewhere")
    for folders in (("runs", "elsewhere"), ("elsewhere", "runs")):
        assert skipbench.leaderboard(*folders).tracks[0].rows[0].score.mean == 50


def test_rows_show_their_paired_difference_from_their_twin_and_from_the_vit():
    vit = {"model": "vit", "model__width": 12}
    rows = rows_from(
        [
            (entry("vit", **vit), [60, 70, 80]),
            (entry("dense", **vit, model__long="depth-average"), [61, 71, 81]),
            (entry("plain", **vit, model__short="none"), [50, 60, 70]),
            (entry("other recipe", **vit, recipe__momentum=0.5), [60, 70, 80]),
        ]
    )
    assert (rows["vit"].over_twin.mean, rows["dense"].over_twin.mean, rows["dense"].over_vit.mean) == (10, 11, 1)
    assert rows["plain"].over_twin is rows["other recipe"].over_twin is rows["vit"].over_vit is None


def test_the_board_opens_with_every_verdict_and_names_each_arms_studies():
    scores = {"both": [60, 61, 63], "neither": [50, 50, 51]}
    scored_study(scores, [claim({"a": "both", "b": "neither"})], name="first")
    scored_study(scores, [claim({"a": "neither", "b": "both"}, statement="The reverse")], name="second")
    save([made_up(entry("alone", model__width=2), 0, 50)])
    board = skipbench.leaderboard("runs")
    assert "| first | A claim | supported |\n| second | The reverse | contradicted |" in leaderboard_markdown(board)
    studies = {row.name: row.studies for track in board.tracks for row in track.rows}
    assert studies == {"both": "first, second", "neither": "first, second", "alone": ""}


def test_a_row_says_what_was_trained_whatever_its_name():
    gated = {"model__short": {"kind": "gate", "exclusive": False}, "recipe__rate_factor": 0.5}
    resnet = skipbench.load_entry("resnet56", "shapes-tiny")
    own = resnet.replace(name="c", model={"family": "custom", "source": "own.py:net", "short": "none"})
    save(made_up(each, 0, 50) for each in (entry("a", **gated), resnet.replace(name="b", parent=resnet), own))
    said = {row["entry"]: (row["model"], row["optimizer"]) for row in exports.all_rows(skipbench.leaderboard("runs"))}
    assert said == {
        "a": ("resnet 8, short gate (exclusive false), width 4", "sgd 0.05"),
        "b": ("resnet 56", "sgd 0.1, fine-tuning"),
        "c": ("own.py:net, short none", "sgd 0.1"),
    }
    assert "| b | resnet 56 |" in leaderboard_markdown(skipbench.leaderboard("runs"))


def test_five_folds_are_averaged_only_when_one_entry_has_them_all():
    def folds(model, scores):
        entries = (skipbench.load_entry(model, f"hippocampus-fold{fold}") for fold in range(5))
        return [made_up(each, 0, score, diverged=score is None) for each, score in zip(entries, scores, strict=False)]

    save([*folds("unet", [0.9, 0.9, 0.9, 0.8, None]), *folds("unet-add", [0.8] * 5), *folds("unet-plain", [1.0] * 4)])
    board = skipbench.leaderboard("runs")
    assert fold_table(board).columns(["model", "Dice"]).rows == (("unet 4, long add", "0.8000"), ("unet 4", "0.7000"))
    write_site(board, Path("site"))
    assert "0.7000" in leaderboard_markdown(board) and "0.7000" in Path("site/index.html").read_text()


def test_other_tracks_get_other_tables_and_the_reason():
    save([made_up(tiny(steps), 0, 50) for steps in (4, 8)])
    tracks = skipbench.leaderboard("runs").tracks
    assert len(tracks) == 2 and "samples differs" in tracks[0].about


@pytest.mark.parametrize("content", ["", '{"format": 1, "run"', '{"format": 1}', "[]", '{"format": 2}'])
def test_an_unreadable_record_is_named_and_never_skipped(content):
    (save([made_up(tiny(), 0, 50)]).records / "bad.run.json").write_text(content)
    with pytest.raises(SkipbenchError, match=r"bad\.run\.json"):
        skipbench.leaderboard("runs")


def test_the_sites_study_file_reproduces_the_entry():
    child = entry("x", model="vit", model__width=12, model__short="gate", recipe__learning_rate=1e-5)
    for each in (child.replace(parent=child), skipbench.load_entry("unet", "hippocampus-fold2")):
        Path("again.yaml").write_text(reproducing_study(each))
        assert skipbench.load_study("again.yaml").arms[-1].candidates[0].id == each.id


def test_a_chart_labels_the_best_of_the_points_that_crowd_together():
    scores = {"best": 80, "close": 79.9, "closer": 79.8, "far": 50}
    rows_from((entry(name, model__width=n + 1), [score]) for n, (name, score) in enumerate(scores.items()))
    points = charts.score_against_cost(skipbench.leaderboard("runs").tracks[0], "flops", "FLOPs").points
    assert {point.label: point.side for point in points} == {"best": 1, "close": -1, "closer": 0, "far": 1}


def test_an_axis_of_nearly_equal_costs_has_ticks():
    ticks = charts.Axis("FLOPs", [39.4e6, 39.7e6], 0, 100, log=True).ticks()
    assert len(ticks) > 1 and all(0 <= place <= 100 for place, _ in ticks)


@pytest.fixture
def awkward_board():
    scores = {name: [50 + 9 * n, 51 + 9 * n, 53 + 9 * n] for n, name in enumerate(AWKWARD)}
    scored_study(
        scores, [claim({"a": AWKWARD[1], "b": AWKWARD[0]}, statement=AWKWARD[0])], base={"track.name": AWKWARD[1]}
    )
    return skipbench.leaderboard("runs")


def test_names_stay_text_in_markdown_csv_and_latex(awkward_board):
    tokens = MarkdownIt("js-default", {"html": True}).parse(leaderboard_markdown(awkward_board))
    inline = [token.children for token in tokens if token.children]
    assert not {child.type for children in inline for child in children} & {"html_inline", "link_open", "image"}
    assert set(AWKWARD) <= {children[0].content for children in inline if len(children) == 1}
    names = [row["entry"] for row in csv.DictReader(io.StringIO(exports.leaderboard_csv(awkward_board)))]
    assert set(names) == {name.replace("=1", "'=1") for name in AWKWARD}
    latex = exports.leaderboard_latex(awkward_board)
    assert r"\textbackslash{}input\{file\} 100\% a\_b \& \#1 \textasciitilde{} \$" in latex and r"\input" not in latex
    assert len({len(re.findall(r"(?<!\\)&", line)) for line in latex.splitlines() if line.endswith(r" \\")}) == 1


def test_the_site_in_a_browser(awkward_board):
    chromium = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
    if not chromium:
        pytest.skip("Chromium is not installed")
    site, trouble = Path("site").resolve(), []
    write_site(awkward_board, site)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page(viewport={"width": 375, "height": 700})
        for event in ("pageerror", "dialog", "requestfailed", "console"):
            page.on(event, lambda what: trouble.append(what))
        page.on("request", lambda request: request.url.startswith(site.as_uri()) or trouble.append(request.url))
        page.goto((site / "index.html").as_uri())
        names = page.locator(".board tbody tr:visible a")
        assert names.all_inner_texts() == AWKWARD[::-1]
        page.get_by_role("button", name="parameters").press("Enter")
        assert names.all_inner_texts() == AWKWARD
        page.get_by_role("button", name="parameters").click()
        assert names.all_inner_texts() == AWKWARD[::-1]
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
        page.get_by_label("Filter entries").fill("SCRIPT")
        assert names.all_inner_texts() == AWKWARD[:1]
        names.click()
        assert page.locator("h1").inner_text() == AWKWARD[0] and page.locator("polyline").count() == 3
        assert re.fullmatch(r"skipbench run [0-9a-f]{16}\.yaml", page.locator("pre").first.inner_text())
    assert not trouble
