import zlib

import numpy as np
import pytest

from pathcoder.support import hdf5


@pytest.mark.parametrize("block", [1, 300, 1 << 20])
def test_a_file_ends_in_zlibs_checksum_of_the_rest(block, tmp_path, monkeypatch):
    monkeypatch.setattr(hdf5, "_BLOCK", block)
    with hdf5.Format("test", 1, "").create(path := tmp_path / "a.h5") as file:
        file["numbers"] = np.arange(1000)
    data = bytearray(path.read_bytes())
    assert data[-20:] == b"pathcoder-crc32:" + zlib.crc32(data[:-20]).to_bytes(4)
    assert not hdf5.is_damaged(path)
    data[-21] ^= 1
    path.write_bytes(data)
    assert hdf5.is_damaged(path)
