# Three runs of three seeds, so short that they measure what the pipeline adds to training.

seeds: [0, 1, 2]
games:
  leduc: {name: leduc_poker}
runs:
  rnad: {game: leduc, learner: rnad, updates: 300}
  ppo: {game: leduc, learner: ppo, updates: 300}
  mmd: {game: leduc, learner: ppo, magnet: uniform, updates: 300}
