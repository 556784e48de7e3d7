# Which flags make nbody.c fastest? Run from this folder: tunewright run experiment.yaml
dir: results
command: ./build-and-time {level} {unroll} {math} {vectorize} -DBLOCK={block}
params:
  level: choice(-O1, -O2, -O3, -Os)
  unroll: choice(-funroll-loops, -fno-unroll-loops)
  math: choice(-ffast-math, -fno-math-errno, -fmath-errno)
  vectorize: choice(-ftree-vectorize, -fno-tree-vectorize)
  block: choice(16, 64, 256, 1024)
# The program times itself, which leaves the compiler's time out.
parse:
  seconds: 'took (\S+) s'
metric: seconds
mode: min
samples: 25
max_concurrent: 1  # trials that share a machine disturb each other's timings
