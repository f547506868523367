"""What stands before a token, in one byte: the strongest mark among the low four bits, and flags above them.

A corpus stores these numbers. A full stop just after a comma, colon or semicolon is not counted, since some scans end
every line with one.
"""

#: The marks, from the weakest.
NOTHING = 0
HYPHEN = 1  # or an apostrophe, with no space beside it
SLASH = 2
DASH = 3  # a hyphen with a space beside it, a long dash or a bullet
COMMA = 4
CLOSE = 5  # a bracket
OPEN = 6
SEMICOLON = 7  # or a bar
STOP = 8
QUESTION = 9  # as in "lymphoma?"
COLON = 10  # or a row of dots
EMPTY_BOX = 11  # "[ ]" on a form
MINUS = 12  # "(-)"
MARK = 15

LINE = 16
BLANK_LINE = 32
QUERY = 64  # as in "?lymphoma"
#: The token starts with one of A to Z.
CAPITAL = 128
