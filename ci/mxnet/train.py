"""Runs in the bundle, under qemu: trains on three quarters of the digits, and tests on the rest."""

import platform

import keras
import mxnet
import numpy as np
from keras import layers

LEAST_ACCURACY = 0.9

np.random.seed(0)
mxnet.random.seed(0)
digits = np.load("digits.npz")
images, labels = digits["images"][..., None], digits["labels"]
test, train = np.split(np.random.permutation(len(labels)), [len(labels) // 4])

model = keras.Sequential(
    [
        layers.Conv2D(8, 3, activation="relu", input_shape=(8, 8, 1)),
        layers.Flatten(),
        layers.Dense(10, activation="softmax"),
    ]
)
model.compile(keras.optimizers.Adam(0.01), "categorical_crossentropy")
wanted = keras.utils.to_categorical(labels[train])
losses = model.fit(images[train], wanted, batch_size=64, epochs=5, verbose=0).history["loss"]
right = np.sum(model.predict(images[test]).argmax(axis=1) == labels[test])

print(f"{platform.machine()}, mxnet {mxnet.__version__}, numpy {np.__version__}")
print(f"loss {losses[0]:.2f} in the first epoch, {losses[-1]:.2f} in the last")
print(f"{right} of {len(test)} held-out digits are right")
assert right / len(test) > LEAST_ACCURACY
