"""The formats that are not read, so that an error can name them."""

import re

from pathcoder.support.errors import InputError

_REPACK, _AS_CSV = "unpack it, or pack it as .gz or .zip", "export it as CSV"
#: How a file starts, and what to say.
_STARTS = {
    rb"\x89HDF": "HDF5; a prepared corpus goes in a job's `corpus`, and needs no reading",
    rb"%PDF-": "a PDF; extract its text first",
    rb"\x89PNG|\xff\xd8\xff|II\*\0|MM\0\*|GIF8[79]a": "a picture; transcribe it first",
    rb".{128}DICM": "DICOM; export the report's text",
    rb"\xfd7zXZ": f"compressed with xz; {_REPACK}",
    rb"\x28\xb5\x2f\xfd": f"compressed with Zstandard; {_REPACK}",
    rb"7z\xbc\xaf": f"a 7-Zip archive; {_REPACK}",
    rb"Rar!\x1a": f"a RAR archive; {_REPACK}",
    rb".{4}1AY&SY": f"compressed with bzip2; {_REPACK}",
    rb".{257}ustar(?:  )?\0": "a tar archive; unpack it, and give the folder",
    rb"\0{12}\xc2\xea\x81\x60": f"a SAS data set; {_AS_CSV}",
    rb"HEADER RECORD\*{7}": f"a SAS transport file; {_AS_CSV}",
    rb"\$FL[23]@": f"an SPSS file; {_AS_CSV}",
    rb"<stata_dta>|[\x71-\x73][\x01\x02]\x01\0": f"a Stata file; {_AS_CSV}",
    rb"RD[AX][23]\n|X\n\0\0\0[\x02\x03]": f"an R data file; {_AS_CSV}",
    rb"ARROW1\0|FEA1\0": "an Arrow or Feather file; export it as Parquet",
    rb"SQLite format 3\0": "a SQLite database; export its table as CSV",
    rb"\0\x01\0\0Standard (?:Jet|ACE) DB": "an Access database; export its table as CSV",
    rb"\x80[\x02-\x05](?:\x95.{4}\0{4}|cpandas)": f"a Python pickle, which could run code; {_AS_CSV}",
    rb"PK\x03\x04.{26}mimetypeapplication/vnd.oasis": "an OpenDocument file; save it as .xlsx, CSV or plain text",
    rb"PK\x03\x04.*?word/(?:_rels/)?document\.xml": "a Word document; save it as plain text, RTF or HTML",
    rb'\W{0,9}\{[^{}]{0,200}"resourceType"\s*:': "FHIR; export the reports as HL7 v2 or a table",
    rb"\W{0,3}<.{0,2000}?<?(?:\w+:)?ClinicalDocument\b": "an HL7 CDA document; export it as HL7 v2 or a table",
    # The record type, and the version in columns 17 to 19. The shortest record has 1,946 characters.
    rb"(?:\xef\xbb\xbf)?[ICAML][ \d][ \w]{14}(?:1[1-8]\d|  [AB])[ \d]{20}[^\r\n]{1900}": (
        "in NAACCR's fixed-width format; convert it to NAACCR XML, as with SEER's File*Pro"
    ),
}
_PATTERNS = [(re.compile(start, re.S), what) for start, what in _STARTS.items()]


def refuse_unread(name: str, start: bytes) -> None:
    for pattern, what in _PATTERNS:
        if pattern.match(start):
            raise InputError(f"{name}: is {what}")
