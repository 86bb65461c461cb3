import tempfile
from pathlib import Path

import h5py
import numpy as np

table = np.arange(10000).reshape(100, 100)
with tempfile.TemporaryDirectory() as folder:
    path = Path(folder, "data.h5")
    with h5py.File(path, "w") as file:
        file.create_dataset("run/table", data=table, compression="gzip", shuffle=True)
        file["run"].attrs["place"] = "Tromsø"
        file["third"] = np.array([1], np.longdouble) / 3
    assert path.read_bytes().startswith(b"\x89HDF") and path.stat().st_size < table.nbytes / 4

    with h5py.File(path) as file:
        assert file["run/table"][3, 10:13].tolist() == [310, 311, 312]
        assert file["run"].attrs["place"] == "Tromsø"
        # HDF5 converts these itself, by formats that a cross build cannot probe.
        assert file["run/table"].astype(">f4")[99, 99] == 9999
        assert file["third"].astype("f8")[0] == 1 / 3
