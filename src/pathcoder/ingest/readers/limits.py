"""How much a file may ask of us. Each bound is far above real use, and `docs/reports.md` states it."""

#: Characters in one report, cell or message.
LONGEST_REPORT = 1 << 24
TOO_LONG = f"has over {LONGEST_REPORT:,} characters; check that it is one report"
#: Characters in one line of a file, which holds a report, its escapes and its other cells.
LONGEST_LINE = 2 * LONGEST_REPORT
#: Elements within elements. NAACCR XML needs four.
DEEPEST_XML = 32
#: A file may unpack to this many bytes, and `MOST_COMPRESSION` more for each of its own.
#: Reports shrink by 3 to 50 times, and a run of one byte by 1,000.
FREELY_UNPACKED = 1 << 26
MOST_COMPRESSION = 500
#: Compressed files within compressed files.
DEEPEST_PACKING = 4
