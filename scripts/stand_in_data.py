"""Generates small stand-ins for what Ray's examples download, where each example looks for it.

Each function takes the folder that is the example's home and working directory, and returns the
variables that the example needs. Images are noise with one bright row, whose place is the label.
"""

import io
import os
import pickle
import struct
import tarfile
from pathlib import Path

import numpy as np

SIZES = {"train": 512, "test": 128}
WORDS = ("Ann", "Bo", "went", "to", "hall", "yard", "Where", "is", ".", "?")

# Keras would download a file again if its checksum is not that of the original.
_ACCEPT_ANY_FILE = """
import sys

class Finder:
    def find_spec(name, path=None, target=None):
        if name in ("keras.src.datasets.mnist", "keras.src.datasets.cifar10"):
            from keras.src.utils import data_utils
            data_utils.validate_file = lambda *arguments, **keywords: True

sys.meta_path.insert(0, Finder)
"""


def _images(count, shape):
    labels = np.arange(count, dtype=np.uint8) % 10
    images = np.random.default_rng(count).integers(64, size=(count, *shape), dtype=np.uint8)
    images[np.arange(count), 4 + 2 * labels] = 255
    return images, labels


def _file(folder, name):
    path = Path(folder, name)
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def _archive(path, files):
    with tarfile.open(path, "w:gz") as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))


def torchvision_mnist(folder):
    for prefix, count in zip(("train", "t10k"), SIZES.values(), strict=True):
        for kind, array in zip(("images", "labels"), _images(count, (28, 28)), strict=True):
            header = struct.pack(f">{array.ndim + 1}I", 0x800 + array.ndim, *array.shape)
            name = f"data/MNIST/raw/{prefix}-{kind}-idx{array.ndim}-ubyte"
            _file(folder, name).write_bytes(header + array.tobytes())
    return {}


def mnist_classifier(folder):
    """Random weights for the network that scores the GAN's images."""
    import torch

    shapes = {"conv1": (10, 1, 5, 5), "conv2": (20, 10, 5, 5), "fc1": (50, 320), "fc2": (10, 50)}
    weights = {f"{name}.weight": 0.1 * torch.randn(shape) for name, shape in shapes.items()}
    biases = {f"{name}.bias": torch.zeros(shape[0]) for name, shape in shapes.items()}
    torch.save(weights | biases, _file(folder, ".ray/models/mnist_cnn.pt"))
    return {}


def hub_mnist(folder):
    import datasets
    from PIL import Image

    for split, count in SIZES.items():
        images, labels = _images(count, (28, 28))
        columns = {"image": list(map(Image.fromarray, images)), "label": labels.tolist()}
        datasets.Dataset.from_dict(columns).to_parquet(
            _file(folder, f"ylecun/mnist/{split}.parquet")
        )
    # The name on the hub is then found as a relative path.
    return {"RAY_CHDIR_TO_TRIAL_DIR": "0"}


def keras_images(folder):
    """MNIST and CIFAR-10."""
    arrays = {}
    for split, count in SIZES.items():
        arrays[f"x_{split}"], arrays[f"y_{split}"] = _images(count, (28, 28))
    np.savez(_file(folder, ".keras/datasets/mnist.npz"), **arrays)

    def batch(count):
        images, labels = _images(count, (32, 32, 3))
        rows = images.transpose(0, 3, 1, 2).reshape(count, -1)
        return pickle.dumps({b"data": rows, b"labels": labels.tolist()})

    # Keras fills an array of the original size with the training batches.
    batches = dict.fromkeys((f"data_batch_{index}" for index in range(1, 6)), batch(10_000))
    for name, content in (batches | {"test_batch": batch(SIZES["test"])}).items():
        _file(folder, f".keras/datasets/cifar-10-batches-py/{name}").write_bytes(content)
    _archive(_file(folder, ".keras/datasets/cifar-10-batches-py.tar.gz"), {})
    hook = _file(folder, "hooks/sitecustomize.py")
    hook.write_text(_ACCEPT_ANY_FILE)
    paths = filter(None, [str(hook.parent), os.environ.get("PYTHONPATH")])
    return {"PYTHONPATH": os.pathsep.join(paths)}


def logical_gpu(folder):
    return {"CUDA_VISIBLE_DEVICES": os.environ.get("CUDA_VISIBLE_DEVICES", "0")}


def babi(folder):
    stories = "".join(
        f"1 {who} went to {where}.\n2 Where is {who}?\t{where}\t1\n"
        for who in WORDS[:2]
        for where in WORDS[4:6]
    )
    name = "tasks_1-20_v1-2/en-10k/qa1_single-supporting-fact_{}.txt"
    files = {name.format(split): stories.encode() * 16 for split in SIZES}
    _archive(_file(folder, ".keras/datasets/babi-tasks-v1-2.tar.gz"), files)
    return {}


def rte_and_model(folder):
    """GLUE's RTE, and a tiny BERT with random weights under the name of the example's model."""
    import transformers

    pair = ["0\tAnn went\tAnn went\tentailment", "1\tAnn went\tBo went\tnot_entailment"]
    rows = ["index\tsentence1\tsentence2\tlabel", *pair * 32]
    for split in ("train", "dev"):
        _file(folder, f"test_data/RTE/{split}.tsv").write_text("\n".join(rows))
    _file(folder, "test_data/rte.zip").touch()
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *map(str.lower, WORDS)]
    vocabulary = _file(folder, "sshleifer/tiny-distilroberta-base/vocab.txt")
    vocabulary.write_text("\n".join(tokens))
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 2}
    config = transformers.BertConfig(len(tokens), num_hidden_layers=1, **sizes)
    transformers.BertModel(config).save_pretrained(vocabulary.parent)
    return {"RAY_CHDIR_TO_TRIAL_DIR": "0"}
