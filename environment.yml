name: pdebench
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  # The solver stack. DOLFINx changes its interface with each minor release.
  - fenics-dolfinx=0.11
  - mpich>=4.3,<6
  - mpi4py=4
  - petsc * *real*
  - petsc4py
  - libblas * *openblas # BLIS, which may be chosen otherwise, is much slower here
  - numba>=0.62,<0.69 # the batched solver uses its low-level extension interface
  - llvmlite>=0.45
  # The rest of pyproject.toml's dependencies, and its extra
  - aiohttp>=3.10,<4
  - arviz-stats-core=1
  - fonttools=4
  - h5py>=3.11,<4
  - jinja2=3
  - matplotlib-base>=3.8,<4
  - meshio>=5.3.5,<6
  - netcdf4=1
  - numpy=2
  - openpyxl=3
  - psutil>=5.9
  - pydantic>=2.7,<3
  - pymetis>=2025.2
  - rich>=13
  - scipy>=1.15,<2
  - threadpoolctl>=3.5,<4
  - typer>=0.16,<1
  # Installing, testing and benchmarking. New releases of the linters bring new findings.
  - arviz=1
  - editables
  - h5netcdf # with which ArviZ opens files
  - hatchling
  - hypothesis
  - mypy=1.20
  - pip
  - pytest>=8
  - pytest-xdist=3
  - ruff=0.16
  - scikit-sparse=0.5
  # The manual
  - myst-parser=5
  - sphinx=9
  - pip:
      - furo>=2025.12 # the manual's theme
      - import-linter>=2.18,<3
      - umbridge>=1.2.10,<2 # the client with which the server is tested
