"""Does the epochs and saves of a finished search again, in two processes and with no tuner."""

import json
import multiprocessing
import sys
import tempfile

import torch
from classifier import Classifier

epochs_and_rates, storage = json.loads(sys.argv[1]), sys.argv[2]


def train(epochs, rate):
    torch.set_num_threads(1)
    model = Classifier(rate)
    for _ in range(epochs):
        model.fit_one_epoch()
        model.save(tempfile.mkdtemp(dir=storage))


with multiprocessing.get_context("fork").Pool(2) as pool:
    pool.starmap(train, epochs_and_rates, chunksize=1)
