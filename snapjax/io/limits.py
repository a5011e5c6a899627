"""The largest input that snapjax accepts. docs/files.md states the same figures."""

MAX_POINTS = 4_000_000_000  # in one file
MAX_COORDINATE = 1e8  # metres from the origin in plan; eastings with a zone prefix reach 6e7
NO_DATA = 1e30  # a coordinate past this, such as the largest float32, stands for none
MAX_CLASSES = 128  # in one set of labels
MAX_CODE = 65_535
MAX_LAS_CODE = 255
MAX_LEGACY_CODE = 31  # in LAS point formats 0 to 5
MAX_LABELLED_POINTS = 100_000_000  # in one label file; they are held in memory, at 32 bytes each
MAX_LINE = 65_536  # characters in a line of a text file or of a text header
