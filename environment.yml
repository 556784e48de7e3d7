# Builds Tunewright with conda-forge's compiler and libraries:
#   conda env create -f environment.yml && conda activate tunewright && pip install .
name: tunewright
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.10
  - pip
  - cloudpickle
  - cmake>=3.25
  - cxx-compiler
  - make
  - ninja
  - pkg-config
  - cli11
  - eigen
  - fast_float
  - fmt
  - libboost-devel
  - libhwy
  - libsqlite
  - msgpack-cxx
  - nlohmann_json
  - re2
  - xxhash
  - yaml-cpp
