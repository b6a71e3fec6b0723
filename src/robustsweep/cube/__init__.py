"""The netCDF cube that holds a study's trials: its schema, its writer, its reader, and its statistics.

`docs/cube.md` describes the format. Only `reader`, `cells` and `older_cubes` need xarray.
"""
