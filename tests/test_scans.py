import json
import shutil
from dataclasses import replace
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
import torch
from helpers import QUIET, tiny_unet, train_here

import skipbench
from skipbench.bench.data_check import check_data
from skipbench.configs.data import Hippocampus, Phantoms
from skipbench.configs.errors import SkipbenchError
from skipbench.configs.tracks import Segmentation
from skipbench.datamodules.volumes import scans
from skipbench.datamodules.volumes.hippocampus import load_hippocampus
from skipbench.datamodules.volumes.listing import list_cases
from skipbench.datamodules.volumes.nifti import read_scan
from skipbench.datamodules.volumes.patches import draw_view, render
from skipbench.datamodules.volumes.phantoms import generate_phantom

AFFINE = np.array([[1.5, 0, 0, -7], [0, 1, 0, 3], [0, 0, 2.5, 11], [0, 0, 0, 1]])
GRID = (14, 16, 10)
FILES = [(f"patient{n}.nii.gz", f"masks/patient{n}.nii.gz", f"00{n // 2}") for n in range(6)]


def case(number):
    random = np.random.RandomState(number)
    mask = np.zeros(GRID, np.float32)
    mask[2 + number % 3 : 8, 3:9, 2:6], mask[9:12, 10 : 13 + number % 2, 5:8] = 3, 17
    return (random.randint(50, size=GRID) + 20 * mask).astype(np.float32), mask


def write(path, values, affine=AFFINE):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    nib.save(nib.Nifti1Image(values, affine), path)


def write_awkwardly(path, values):
    """Flipped, with permuted axes, big-endian, scaled, NIfTI-2, and with a trailing axis of one."""
    turned = nib.Nifti1Image(values, AFFINE).as_reoriented([[2, -1], [0, 1], [1, -1]])
    image = nib.Nifti2Image(
        (2 * turned.get_fdata()[..., None]).astype(">i2"), turned.affine, nib.Nifti2Header(endianness=">")
    )
    image.set_data_dtype(">i2")
    image.header.set_slope_inter(0.5, 0)
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    nib.save(image, path)


def decathlon(folder="scans", count=6, writer=write, suffix=""):
    for number in range(count):
        image, mask = case(number)
        writer(f"{folder}/imagesTr/patient{number}{suffix}.nii.gz", image)
        writer(f"{folder}/labelsTr/patient{number}.nii.gz", mask)
    return Path(folder)


def listed(rows=FILES, header="image,label,subject"):
    for number, (image, label, _) in enumerate(FILES):
        write(image, case(number)[0])
        write(label, case(number)[1])
    return "\n".join([header, *map(",".join, rows)]) + "\n"


def from_list(content):
    Path("cases.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return scans.load_scans(Path("cases.csv"))


def test_scans_saved_another_way_give_the_same_run_and_masks_in_their_own_geometry():
    clean, awkward = decathlon(), decathlon("awkward", writer=write_awkwardly, suffix="_0000")
    (awkward / "imagesTr" / "._patient0_0000.nii.gz").write_bytes(b"macOS")
    first = train_here(tiny_unet(12, clean), out="first")
    entry = tiny_unet(12, awkward)
    second = skipbench.train(entry, launch=replace(QUIET, save_predictions=True))
    assert (first.run.id, first.metrics, first.weights_sha256) == (second.run.id, second.metrics, second.weights_sha256)
    (path,) = Path("runs/predictions", second.run.id, "test").glob("*.nii.gz")
    predicted, truth = nib.load(path), nib.load(awkward / "labelsTr" / path.name)
    assert np.allclose(predicted.affine, truth.affine) and path.with_suffix("").with_suffix(".png").exists()
    pairs = [(predicted.get_fdata() == value, truth.get_fdata()[..., 0] == value) for value in (3, 17)]
    dice = np.mean([2 * (found & true).sum() / (found.sum() + true.sum()) for found, true in pairs])
    assert dice > 0 and second.metrics["test_dice"] == pytest.approx(dice)
    assert skipbench.probe(second.run.id, ["boundary"], launch=QUIET)[0].values


def test_nothing_of_a_users_scans_enters_the_record_or_wandb():
    record = train_here(tiny_unet(2, decathlon("secret-ward")), wandb="offline")
    assert record.predictions is None and len(record.cases["test_dice"]) == len(record.subjects) == 1
    for path in [*Path("runs/records").iterdir(), *Path("runs/wandb").glob("*/*.wandb")]:
        assert b"patient" not in path.read_bytes() and b"secret-ward" not in path.read_bytes()


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: "sep=;\n" + text.replace(",", ";"),
        lambda text: text.replace(",", "\t"),
        lambda text: "Our cases,,\n,,\n" + text.replace("image,label", " Image , LABEL ") + ",,\n\n",
        lambda text: '"' + text.strip().replace(",", '", "').replace("\n", '"\n"') + '"',
        lambda text: text.replace("masks/", "masks\\").replace(",000\n", ",0\n", 1).replace("\n", ",note,\n"),
        lambda text: "\n".join([text.splitlines()[0], *text.splitlines()[:0:-1]]),
    ],
)
def test_a_list_reads_the_same_however_a_spreadsheet_saved_it(saved):
    text = listed()
    assert from_list(saved(text)).fingerprint == from_list(text).fingerprint


def test_a_subjects_cases_stay_together():
    splits = {(member.subject, member.split) for member in from_list(listed()).members}
    assert len(splits) == len({split for _, split in splits}) == 3


@pytest.mark.parametrize(
    ("header", "extra", "words"),
    [
        (
            "image,label,subject,split",
            ["train", "test", "train", "train", "val", "val"],
            "patient1.*in test here, but in train",
        ),
        ("image,label,subject,split", ["train"] * 5 + ["tset"], "line 7.*Did you mean 'test'"),
        ("image,label,patient_id", [], "'patient_id' would be ignored"),
        ("scan,mask,subject", [], "no header row"),
    ],
)
def test_a_list_that_could_leak_or_is_unclear_is_refused(header, extra, words):
    rows = [(*row, *extra[n : n + 1]) for n, row in enumerate(FILES)]
    with pytest.raises(SkipbenchError, match=words):
        from_list(listed(rows, header))


def test_all_faults_are_reported_together_by_file():
    folder = decathlon(count=11)
    images, labels = folder / "imagesTr", folder / "labelsTr"
    image, mask = case(0)
    write(labels / "patient0.nii.gz", mask[1:])
    write(labels / "patient1.nii.gz", mask, AFFINE + np.eye(4, k=3))
    (images / "patient2.nii.gz").unlink()
    (images / "patient3.nii.gz").write_bytes((images / "patient3.nii.gz").read_bytes()[:900])
    write(labels / "patient4.nii.gz", mask / 2)
    write(images / "patient5.nii.gz", np.where(case(5)[1] == 17, np.nan, image))
    (images / "patient6.nii.gz").unlink()
    header = nib.Nifti1Header()
    header.set_data_shape((30_000,) * 3)
    (images / "patient6.nii").write_bytes(header.binaryblock + bytes(100))
    shutil.copy(images / "patient8.nii.gz", images / "patient7.nii.gz")
    write(images / "patient9.nii.gz", np.stack([image, -image], -1))
    (folder / "dataset.json").write_text(json.dumps({"training": [{"label": "./labelsTr/gone.nii.gz"}]}))
    with pytest.raises(SkipbenchError) as error:
        skipbench.load_entry("unet", folder)
    expected = [
        "0.nii.gz: its shape",
        "1.nii.gz: its affine",
        "2.nii.gz: missing",
        "3.nii.gz: truncated",
        "4.nii.gz: it holds fractional",
    ]
    expected += [
        "NaN or infinite voxels",
        "6.nii: its header",
        "8.nii.gz: it is the same",
        "9.nii.gz: it has 2",
        "gone.nii.gz: missing",
    ]
    assert [words for words in expected if words not in str(error.value)] == []


def test_channels_come_from_a_fourth_axis_or_numbered_files_and_nan_outside_the_labels_is_background():
    stacked, separate = decathlon("stacked"), decathlon("separate", suffix="_0000")
    for number in range(6):
        image = case(number)[0]
        second = np.where(np.arange(10) == 9, np.nan, -image).astype(np.float32)
        write(stacked / f"imagesTr/patient{number}.nii.gz", np.stack([image, second], -1))
        write(separate / f"imagesTr/patient{number}_0001.nii.gz", second)
    found = scans.load_scans(stacked)
    assert found.fingerprint == scans.load_scans(separate).fingerprint and found.values == [0, 3, 17]
    prepared = found.members[0].volume.array("image")
    assert (
        prepared.shape == (2, *GRID)
        and np.allclose(prepared.std((1, 2, 3)), 1)
        and (prepared[1, ..., 9] == prepared[1].min()).all()
    )


def test_scans_are_read_once_and_again_only_when_edited(monkeypatch):
    folder, read = decathlon(), []
    before = scans.load_scans(folder).fingerprint
    monkeypatch.setattr(scans, "read_scan", lambda path: read.append(path.name) or read_scan(path))
    assert scans.load_scans(folder).fingerprint == before and not read
    write(folder / "imagesTr/patient2.nii.gz", case(99)[0])
    assert scans.load_scans(folder).fingerprint != before and read == ["patient2.nii.gz"] * 2


def test_patches_keep_image_and_mask_aligned_at_any_spacing():
    folder = decathlon()
    for number, zoom in ((0, 1), (1, 0.6), (2, 1.7)):
        for kind in ("imagesTr", "labelsTr"):
            write(folder / kind / f"patient{number}.nii.gz", np.sign(case(number)[1]), AFFINE * [zoom, 1, 1, 1])
    volumes, task = scans.load_scans(folder), Segmentation(foreground=1, rotation=30, contrast=0, mirror=(0, 2))
    for member in volumes.members[:3]:
        views = [draw_view(volumes, member.volume, task, (8, 12, 6), seed) for seed in range(20)]
        images, masks = render(volumes, views, (8, 12, 6), torch.device("cpu"))
        bright = images[:, 0] > float(member.volume.array("image").max()) / 2
        assert masks.flatten(1).any(1).all() and (bright == (masks > 0)).float().mean() > 0.95


def test_an_unwarped_patch_is_an_exact_crop():
    volumes = scans.load_scans(decathlon())
    volume, task = volumes.members[0].volume, Segmentation(rotation=0, zoom=0, contrast=0)
    view = draw_view(volumes, volume, task, (8, 12, 6), 3)
    crop = tuple(
        slice(round(c - (n - 1) / 2), round(c + (n + 1) / 2)) for c, n in zip(view.centre, (8, 12, 6), strict=True)
    )
    images, masks = render(volumes, [view], (8, 12, 6), torch.device("cpu"))
    assert np.allclose(images[0, 0], volume.array("image")[0][crop], atol=1e-4) and np.array_equal(
        masks[0], volume.array("mask")[crop]
    )


def test_phantoms_are_seeded_and_no_rule_on_brightness_solves_them():
    spec = Phantoms(contrasts=("t1", "t2"), time_points=2, grid=(40, 48, 36))
    image, mask, _ = generate_phantom(spec, "a")
    assert image.shape == (4, 40, 48, 36) and set(np.unique(mask)) == set(range(6))
    assert np.array_equal(image, generate_phantom(spec, "a")[0]) and not np.array_equal(
        mask, generate_phantom(spec, "b")[1]
    )
    # The best band of brightness for each class, chosen on this very scan.
    edges = np.quantile(image[0], np.linspace(0, 1, 200))
    below = np.cumsum([np.histogram(image[0][mask == label], edges)[0] for label in range(6)], 1)
    inside = below[:, None] - below[:, :, None]
    best = (2 * inside / (np.abs(inside.sum(0)) + below[:, -1, None, None])).max((1, 2))[1:]
    assert best.mean() < 0.5 and best.max() < 0.85


def test_real_hippocampus_splits(real_data):
    folder = real_data("Task04_Hippocampus")
    by_subject = load_hippocampus(Hippocampus(), folder)
    assert len({(member.subject, member.split) for member in by_subject.members}) == 170
    folds = [
        [int(m.name[-3:]) for m in load_hippocampus(Hippocampus(fold=fold), folder).splits["val"]] for fold in range(5)
    ]
    assert folds[0][:10] == [17, 19, 33, 35, 37, 49, 52, 65, 83, 88] and len(set().union(*folds)) == 260
    shutil.copytree(folder / "Task04_Hippocampus", "other/Task04_Hippocampus")
    first = list_cases(Path("other/Task04_Hippocampus"))[0]
    write(first.label, np.zeros(nib.load(first.label).shape, np.uint8), nib.load(first.label).affine)
    with pytest.raises(SkipbenchError, match="not the published set"):
        load_hippocampus(Hippocampus(), Path("other"))


def test_real_nifti_files_load_as_nibabel_orients_them(real_data):
    paths = sorted((real_data("nifti") / "nifti").glob("*.nii*"))
    assert paths
    for path in paths:
        scan, canonical = read_scan(path), nib.as_closest_canonical(nib.load(path))
        expected = np.moveaxis(canonical.get_fdata().reshape(*canonical.shape[:3], -1), -1, 0)
        assert np.allclose(scan.values, expected, equal_nan=True) and np.allclose(scan.affine, canonical.affine)
    assert check_data(paths[0], Path("slices.png"))["channels"] == 1 and Path("slices.png").exists()
