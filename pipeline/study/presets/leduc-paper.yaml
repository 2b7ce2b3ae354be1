# R-NaD as published, with the defaults of OpenSpiel 1.5, on Leduc poker. DeepMind's curve reaches
# a NashConv of about 0.2 after a million updates.

seeds: [0]

games:
  leduc:
    name: leduc_poker

runs:
  leduc_rnad_published:
    game: leduc
    learner: rnad
    variant: published
    updates: 1000000
    batch_size: 512

gates: []
