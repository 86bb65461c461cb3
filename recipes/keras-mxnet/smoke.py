import tempfile

import keras
import mxnet
import numpy as np
from keras import layers

assert keras.backend.backend() == "mxnet"
np.random.seed(0)
mxnet.random.seed(0)

# Tell points inside a circle from those outside it, which no linear model can.
points = np.random.default_rng(0).uniform(-1, 1, (256, 2)).astype(np.float32)
inside = np.hypot(*points.T) < 0.8
model = keras.Sequential(
    [layers.Dense(32, activation="relu", input_shape=(2,)), layers.Dense(1, activation="sigmoid")]
)
model.compile(keras.optimizers.Adam(0.05), "binary_crossentropy")
stopping = keras.callbacks.EarlyStopping("loss", patience=10)
model.fit(points, inside, batch_size=64, epochs=30, callbacks=[stopping], verbose=0)
predicted = model.predict(points)
assert np.mean((predicted[:, 0] > 0.5) == inside) > 0.9

with tempfile.TemporaryDirectory() as folder:
    model.save(f"{folder}/model.h5")
    loaded = keras.models.load_model(f"{folder}/model.h5")
    np.testing.assert_allclose(loaded.predict(points), predicted, atol=1e-6)

    model.save_weights(f"{folder}/weights.h5")
    rebuilt = keras.models.model_from_yaml(model.to_yaml())
    rebuilt.load_weights(f"{folder}/weights.h5")
    np.testing.assert_allclose(rebuilt.predict(points), predicted, atol=1e-6)
