# xz's size against its time. Run from this folder:
#   tunewright run experiment.yaml && tunewright best results --pareto
dir: results
command:
  - sh
  - -c
  - xz --stdout --lzma2="$1" "$0" | wc -c
  - {file}
  - dict={dictionary},mf={finder},mode={mode},nice={nice},lc={context_bits}
params:
  file: /bin/bash
  dictionary: choice(64KiB, 256KiB, 1MiB, 4MiB)
  finder: choice(hc3, hc4, bt2, bt3, bt4)
  mode: choice(fast, normal)
  nice: lograndint(4, 274)
  context_bits: randint(0, 5)
parse:
  bytes: '^ *([1-9][0-9]*)$'
metric: [bytes, wall_time_s]
mode: min
samples: 40
max_concurrent: 1  # trials that share a machine disturb each other's timings
