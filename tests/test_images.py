import hashlib
import http.server
import pickle
import shutil
import socket
import tarfile
import threading
from pathlib import Path

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from helpers import tiny
from hypothesis import given
from hypothesis import strategies as st
from torchvision.datasets import CIFAR10, CIFAR100

import skipbench
from skipbench.configs.errors import SkipbenchError
from skipbench.datamodules.images import MEAN, SPREAD, to_pixels


def loaded(track, batch=16, seed=0, rank=0, world=1, data_dir=None):
    data = skipbench.build_datamodule(track, batch, seed, data_dir)
    data.rank, data.world = rank, world
    data.setup()
    return data


TRACK = tiny().track


@given(step=st.integers(0, 1000), world=st.sampled_from([2, 3, 4]), share=st.integers(1, 40))
def test_ranks_share_out_the_batch_that_one_device_would_see(step, world, share):
    whole = loaded(TRACK, share * world).train_batch(step)
    parts = [loaded(TRACK, share * world, rank=rank, world=world).train_batch(step) for rank in range(world)]
    assert all(torch.equal(torch.cat(part), each) for part, each in zip(zip(*parts, strict=True), whole, strict=True))


def test_an_epoch_shows_each_example_once_in_an_order_of_its_own():
    data = loaded(tiny(track__task__shift=0, track__task__flip=False).track)
    epochs = [torch.cat([data.train_batch(step)[0] for step in steps]).flatten(1) for steps in (range(4), range(4, 8))]
    originals = data.examples("train", 0, 64)[0].flatten(1)
    assert all(torch.equal(epoch.unique(dim=0), originals.unique(dim=0)) for epoch in epochs)
    assert not torch.equal(*epochs)
    assert not torch.equal(loaded(TRACK, seed=1).train_batch(0)[0], loaded(TRACK).train_batch(0)[0])


@given(index=st.integers(0, 63), top=st.integers(0, 4), left=st.integers(0, 4), flip=st.integers(0, 1))
def test_augmentation_is_pad_crop_flip(index, top, left, flip):
    data = loaded(TRACK)
    image, label = data.examples("train", index, index + 1)
    crop = F.pad(image, (2, 2, 2, 2), value=-MEAN / SPREAD)[..., top : top + 8, left : left + 8]
    augmented = data.augmented(torch.tensor([[index, top, left, flip]]))
    torch.testing.assert_close(augmented, (crop.flip(-1) if flip else crop, label))


def test_a_linear_model_cannot_solve_shapes():
    data = loaded(skipbench.load_entry("resnet20", "shapes", settings={"track.data.train": 4000}).track)
    (x, labels), (test, answers) = data.examples("train", 0, 4000), data.examples("test", 0, 1000)
    weights = torch.linalg.lstsq(x.flatten(1), F.one_hot(labels).float()).solution
    assert ((test.flatten(1) @ weights).argmax(1) == answers).float().mean() < 0.2


def test_real_cifar10_is_torchvisions(real_data):
    folder = real_data(CIFAR10.base_folder)
    data = loaded(skipbench.load_entry("resnet20", "cifar10").track, data_dir=folder)
    assert [data.count(split) for split in ("train", "val", "test")] == [45_000, 5000, 10_000]
    reference, (images, labels) = CIFAR10(folder), data.examples("val", 0, 5)
    assert labels.tolist() == reference.targets[45_000:45_005]
    assert np.array_equal((to_pixels(images) * 255).round().permute(0, 2, 3, 1), reference.data[45_000:45_005])


@pytest.fixture
def publisher(tmp_path, monkeypatch):
    """A server on this machine with a small archive in CIFAR-100's format."""
    folder = tmp_path / "served" / CIFAR100.base_folder
    folder.mkdir(parents=True)
    for name, count in (("train", 30), ("test", 7)):
        pixels = np.random.RandomState(count).randint(256, size=(count, 3072), dtype=np.uint8)
        content = pickle.dumps(
            {"data": pixels, "fine_labels": list(range(70, 70 + count)), "coarse_labels": [0] * count}
        )
        (folder / name).write_bytes(content)
        monkeypatch.setattr(CIFAR100, f"{name}_list", [[name, hashlib.md5(content).hexdigest()]])
    archive = folder.parent / "cifar.tar.gz"
    with tarfile.open(archive, "w:gz") as tar:
        tar.add(folder, folder.name)

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests += 1
            self.send_response(200)
            self.send_header("Content-Length", str(archive.stat().st_size))
            self.end_headers()
            self.wfile.write(archive.read_bytes()[: server.cut_at])

    server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
    server.requests, server.cut_at, server.archive = 0, None, archive
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setattr(CIFAR100, "url", f"http://127.0.0.1:{server.server_port}/cifar.tar.gz")
    monkeypatch.setattr(CIFAR100, "tgz_md5", hashlib.md5(archive.read_bytes()).hexdigest())
    yield server
    server.shutdown()
    server.server_close()


def cifar100():
    return loaded(
        skipbench.load_entry("resnet20", "cifar100", settings={"track.data.validation": 10}).track, data_dir="data"
    )


def test_cifar100_is_downloaded_once(publisher):
    assert cifar100().examples("test", 0, 7)[1].tolist() == list(range(70, 77))
    assert cifar100().count("train") == 20
    assert publisher.requests == 1


def test_an_archive_in_the_data_folder_needs_no_download(publisher):
    Path("data").mkdir()
    shutil.copy(publisher.archive, "data")
    assert cifar100().count("val") == 10 and publisher.requests == 0


def test_a_broken_download_leaves_nothing_and_can_be_repeated(publisher):
    publisher.cut_at = 1000
    with pytest.raises(SkipbenchError, match=r"checksum|could not download"):
        cifar100()
    assert not list(Path("data").glob("[!.]*"))
    publisher.cut_at = None
    assert cifar100().count("test") == 7


def test_without_a_network_the_message_says_what_to_put_where(publisher, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setattr(CIFAR100, "url", f"http://127.0.0.1:{closed.getsockname()[1]}/cifar.tar.gz")
        with pytest.raises(SkipbenchError, match=r"could not download.*Put cifar\.tar\.gz .* in data"):
            cifar100()


@pytest.mark.parametrize(
    ("spoil", "word"), [(Path.unlink, "missing"), (lambda path: path.write_bytes(b"x"), "damaged")]
)
def test_a_bad_file_is_named(publisher, spoil, word):
    cifar100()
    spoil(Path("data") / CIFAR100.base_folder / "test")
    with pytest.raises(SkipbenchError, match=f"test is {word}"):
        cifar100()
