import random
import zlib

import pytest

from pathcoder.support import checksum


@pytest.mark.parametrize("size", [0, 1000, 1001, 3000, 4567])
def test_pieces_add_up_to_zlibs_checksum(size, tmp_path, monkeypatch):
    monkeypatch.setattr(checksum, "_BLOCK", 300)
    monkeypatch.setattr(checksum, "_PIECE", 1000)
    data = random.Random(0).randbytes(5000)
    (tmp_path / "file").write_bytes(data)
    with (tmp_path / "file").open("rb") as stream:
        assert checksum.crc32(stream.fileno(), size) == zlib.crc32(data[:size])
