"""Limits on input, far above real files. Past one, a reader refuses at once."""

MAX_LINE_CHARACTERS = 32_000_000
MAX_CELL_CHARACTERS = 2**20  # of a row with a line break in a quoted cell
MAX_COLUMNS = 2_000_000
MAX_CLINICAL_COLUMNS = 5_000
MAX_GENES = 500_000
MAX_LINES_ABOVE_TABLE = 10_000

# A compressed file may expand to the larger of these two.
EXPANDED_BYTES_ALWAYS_ALLOWED = 256 * 2**20
MAX_EXPANSION = 400
MAX_HDF5_EXPANSION = 2_000

# These are parsed whole.
MAX_WORKBOOK_BYTES = 512 * 2**20
MAX_JSON_BYTES = 2**30
