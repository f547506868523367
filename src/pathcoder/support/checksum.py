"""The CRC-32 of a large file, read in several places at once."""

import os
import zlib
from concurrent.futures import ThreadPoolExecutor

_BLOCK, _PIECE = 1 << 20, 1 << 26
_THREADS = 4
#: A CRC is a polynomial modulo this one, and its highest bit is the constant term.
_MODULUS, _ONE = 0xEDB88320, 1 << 31


def crc32(handle: int, size: int) -> int:
    """What `zlib.crc32` gives for the first `size` bytes of an open file."""

    def of_piece(piece: range) -> int:
        own = 0
        for start in piece[::_BLOCK]:
            own = zlib.crc32(os.pread(handle, min(_BLOCK, piece.stop - start), start), own)
        return own

    if size <= _PIECE:
        return of_piece(range(size))
    checksum, pieces = 0, [range(size)[start : start + _PIECE] for start in range(0, size, _PIECE)]
    with ThreadPoolExecutor(_THREADS) as pool:
        for piece, own in zip(pieces, pool.map(of_piece, pieces), strict=True):
            checksum = _shifted(checksum, 8 * len(piece)) ^ own
    return checksum


def _shifted(checksum: int, bits: int) -> int:
    """Times x to the power `bits`, as in zlib's `crc32_combine`, which Python does not offer."""
    power = _ONE >> 1
    for place in range(bits.bit_length()):
        if bits >> place & 1:
            checksum = _product(checksum, power)
        power = _product(power, power)
    return checksum


def _product(left: int, right: int) -> int:
    product = 0
    for degree in range(32):
        if left & _ONE >> degree:
            product ^= right
        right = right >> 1 ^ _MODULUS * (right & 1)
    return product
