# The smallest study that still learns something: a quick check of an installation.

seeds: [0, 1]

games:
  kuhn:
    name: kuhn_poker

runs:
  kuhn_rnad:
    game: kuhn
    learner: rnad
    updates: 1000
    learning_rate: 6e-3

gates:
  - {run: kuhn_rnad, metric: nash_conv, max: 0.1}
