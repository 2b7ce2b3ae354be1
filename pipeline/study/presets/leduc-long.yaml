# R-NaD on Leduc poker, with half a billion sampled games for each seed.
# The uniform penalty biases the result, and a weak one needs a large batch and a gentle rate.

seeds: [0, 1, 2]

games:
  leduc:
    name: leduc_poker

runs:
  leduc_rnad_longest:
    game: leduc
    learner: rnad
    updates: 30000
    batch_size: 16384
    learning_rate: 0.004
    learning_rate_decay: 0.04
    uniform_penalty: 0.002
    uniform_penalty_decay: 0.28
    gap: 7
    network: {kind: mlp, hidden: [96, 96]}

gates:
  - {run: leduc_rnad_longest, metric: nash_conv, max: 0.04}
