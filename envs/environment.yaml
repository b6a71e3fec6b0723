# From the checkout:  conda env create --file envs/environment.yaml
# conda-forge has no Snakemake, so pip installs the pinned packages.
name: robustsweep
channels:
  - conda-forge
dependencies:
  - python=3.11
  - make
  - pip
  - pip:
      - --requirement requirements.txt
      - --editable ..
