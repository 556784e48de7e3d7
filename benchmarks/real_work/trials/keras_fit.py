"""One short epoch of Keras on PyTorch."""

import os

import numpy as np

os.environ["KERAS_BACKEND"] = "torch"

import keras


def train(config):
    model = keras.Sequential([keras.Input((8,)), keras.layers.Dense(16), keras.layers.Dense(1)])
    model.compile(keras.optimizers.Adam(config["rate"]), "mse")
    inputs = np.random.default_rng(0).normal(size=(64, 8))
    return model.fit(inputs, inputs.sum(axis=1), verbose=0).history["loss"][-1]
