"""The widths of a two-column journal page, in inches."""

COLUMN_WIDTH = 3.3
PAGE_WIDTH = 6.75
