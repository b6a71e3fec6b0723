"""The widths of a two-column page, in inches. They fit LaTeX's `article`, and so most journals."""

COLUMN_WIDTH = 3.15
PAGE_WIDTH = 6.45
